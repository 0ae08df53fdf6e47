from evalcore.scorers.base import Result, pass_at
from evalcore.scorers.text.likeness import Likeness


class Chrf(Likeness):
    """sacreBLEU's sentence chrF against the closest accepted answer, divided by 100: sequences of up to six
    characters, with recall weighing twice as much as precision. Letter case counts, and spaces do not. A
    run's figure is the mean of its cases.
    """

    key = "chrf"
    title = "chrF"
    summary = "How many character sequences the answer shares with a reference translation, from 0 to 1."
    libraries = ("sacrebleu",)
    example = {"expected": "Das Paket kommt am Montag.", "answer": "Die Pakete kommen am Montag."}

    threshold: float | None = pass_at(0.5, "The lowest score that passes.")

    async def likeness(self, given: str, accepted: list[str]) -> Result:
        from sacrebleu import sentence_chrf

        value = round(sentence_chrf(given, accepted).score / 100, 10)
        return Result(value, f"Its character sequences overlap the expected answer's by {value:.0%}.")
