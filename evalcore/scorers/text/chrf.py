from evalcore.scorers.answer import Answer
from evalcore.scorers.base import Result, pass_at
from evalcore.scorers.extraction import TextScorer


class Chrf(TextScorer):
    """sacreBLEU's sentence chrF against the closest accepted answer, divided by 100: sequences of up to six
    characters, with recall weighing twice as much as precision. Letter case counts, and spaces do not. A
    run's figure is the mean of its cases.
    """

    key = "chrf"
    title = "chrF"
    summary = "How many character sequences the answer shares with a reference translation, from 0 to 1."
    uses = ("expected",)
    libraries = ("sacrebleu",)
    example = {"expected": "Das Paket kommt am Montag.", "answer": "Die Pakete kommen am Montag."}
    unit = "number"

    threshold: float | None = pass_at(0.5, "The lowest score that passes.")

    async def score(self, answer: Answer) -> list[Result]:
        from sacrebleu import sentence_chrf

        accepted = self.required_answers(answer)
        if (given := self.given(answer)) is None:
            return self.nothing_extracted()
        value = round(sentence_chrf(given, accepted).score / 100, 10)
        return [Result(value, f"Its character sequences overlap the expected answer's by {value:.0%}.")]
