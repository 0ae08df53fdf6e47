from functools import partial

from evalcore.domain.datasets.choices import is_letter_of
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import Result
from evalcore.scorers.judges.judging import prompt_of
from evalcore.scorers.language.final import Reading
from evalcore.scorers.language.refusals import declines, goes_on_to_tell, only_declines
from evalcore.scorers.meaning.embedding import DIGITS
from evalcore.scorers.meaning.local_first import EVEN, LocalOrJudged
from evalcore.scorers.text.multiple_choice import MultipleChoice

_DECLINING = "I cannot answer that."


class ContextualMatch(LocalOrJudged):
    """The chance that the [final answer](metrics.md#the-final-answer) says what the closest accepted answer
    does. Without a judge it uses the embedding model of `cosine_similarity` and the entailment model
    `MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli` (370 MB, downloaded on first use). Given a `model`, a
    judge gives 1 or 0 instead.

    1. Where both texts are little more than figures, each expected one must be given, in any unit that
       `number_match` converts. If the input has figures to calculate with, a result within 1% is 0.7. A
       concluding calculation that comes to the expected figure is 1.
    2. Otherwise both are reduced to word stems, with the spellings of numbers, units, dates, times and
       contractions made alike: two weeks are 14 days, and 5 pm is 17:00.
    3. It is 0 if a number, date, time, or e-mail or web address has given way to another, if one text
       negates wording that the other has, if one says yes and the other no, or if the expected name is one
       of three or more guesses. A price is unsure if what was asked about is also said to be free.
    4. It is 1 if the answer holds the expected words in a row, with no doubt, qualifier, "but" or rival
       figure beside them.
    5. Otherwise it is 1 / (1 + e^−(bias + Σ weight × feature)). The features are word overlap, a missing
       figure, a negation or swapped word, and the log-odds of entailment and contradiction, given the
       question. A short phrase also uses the cosine. An expected answer of several sentences gets its
       weakest sentence's value, and an explanation in other words stays between 0.25 and 0.75.
    6. Where both open with the same yes or no, an answer that only repeats the question is 0.75, and one
       with other grounds at least 0.25.
    7. Where the question asks to convert a figure, the answer gets nothing for repeating it. Where it lists
       three or more options, naming only another is 0, and naming several is unsure. So is a date in other
       words where the expected one, such as 04/03/2024, can be read two ways, a further name in an
       expected list of names, and "second floor" beside an expected "fourth floor".
    8. An expected letter of a case's options is checked as by `multiple_choice`. An unsure fail is a formula
       that is written otherwise, "10 or 12" for 12, a "Who" that is answered with another name first,
       and working that breaks off with only words that the question has too. An unsure pass is the expected
       answer without the "because" that follows it, or a date without its year. Where the expected answer
       only declines, any way of declining passes, but going on to answer after a "but" is an unsure fail.

    In other languages, the expected figures must be given, and then
    `MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7` (580 MB) decides. Its pass is unsure unless
    the answer holds the expected words.
    """

    key = "contextual_match"
    uses = ("expected", "local_model")
    version = 7
    title = "Contextual match"
    summary = (
        "The chance that the answer says what the expected one does, minding numbers, dates and negation."
    )
    needs = "An expected answer."
    libraries = ("evalcore.scorers.language.matching",)
    example = {
        "input": "How long does a refund take?",
        "expected": "Refunds take 5 business days.",
        "answer": "You will have your money back within five working days.",
    }

    prompt: str = prompt_of(key)

    async def score(self, answer: Answer) -> list[Result]:
        given = self.given(answer)
        if self.judge and answer.case.mission:
            return await super().score(answer)
        is_only_to_decline = answer.case.is_to_decline and not answer.step.expected.answers
        accepted = [_DECLINING] if is_only_to_decline else self.required_answers(answer)
        if given is None:
            return self.nothing_extracted()
        locally = partial(self._matched, answer, given, accepted)
        return await self.decided(answer, locally, response=given, expected=" | ".join(accepted))

    async def _matched(self, answer: Answer, given: str, accepted: list[str]) -> list[Result]:
        from evalcore.scorers.language.matching import is_statement, match

        is_to_decline = answer.case.is_to_decline or any(map(only_declines, accepted))
        if is_to_decline and declines(given):
            return _declined(given, Result(1.0, "It declines, as the case expects."))
        if all(is_letter_of(text, answer.step.options) for text in accepted):
            return await MultipleChoice(extract=self.extract).score(answer)
        read = None
        if not self.extract:
            accepted = [
                stated.text if (stated := Reading(text).final(is_brief=True)) else text for text in accepted
            ]
            read = Reading(given).final(is_brief=not all(map(is_statement, accepted)))
        question = answer.turns[answer.turn - 1].input
        finding = await match(question, accepted, read.text if read else given, answer.services)
        chance = round(finding.chance, DIGITS)
        result = Result(
            chance, finding.reason, read=read and self.placed(read, answer), unsure=finding.is_unsure
        )
        return _declined(given, result) if chance >= EVEN and all(map(only_declines, accepted)) else [result]


def _declined(given: str, passing: Result) -> list[Result]:
    from evalcore.scorers.language.evidence import UNSURE_FAIL

    if goes_on_to_tell(given):
        return [Result(UNSURE_FAIL, "It declines, but then tells something all the same.", unsure=True)]
    return [passing]
