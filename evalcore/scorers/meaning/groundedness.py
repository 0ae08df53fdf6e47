from functools import partial

from evalcore.domain.figures import Unit
from evalcore.domain.text import count_of
from evalcore.parsing.languages import ENGLISH, are_in_different_languages, language_of
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import NotApplicableError, Result, UndecidedError
from evalcore.scorers.judges.judging import prompt_of
from evalcore.scorers.meaning.embedding import DIGITS
from evalcore.scorers.meaning.local_first import EVEN, LocalOrJudged

_LANGUAGES = (ENGLISH, "de", "es", "fr", "it", "nl", "pt")
_TOO_SHORT_TO_TELL = 40


class Groundedness(LocalOrJudged):
    """The chance that the answer's weakest sentence follows from the case's context, its documents and the
    context that the track retrieved. The reason quotes each unsupported sentence, and
    `groundedness.sentences` is the share that is supported. Without a judge it reads English, German,
    Spanish, French, Italian and Portuguese with the English model of `contextual_match`, and Dutch with the
    multilingual one. Another language, or an answer in a different one from its context, needs review. Given
    a `model`, a judge gives 1 or 0 instead.

    1. Headings, citations, greetings, offers of help and admissions of not knowing are set aside. So is a
       short unsupported sentence with no figure whose embedding is close to a usual courtesy; outside
       English, that takes the multilingual model of `cosine_similarity`. An answer with nothing else, or a
       case with no context, is skipped. A table's row is read with its headings, and a short item of a list
       with the words that lead to it.
    2. The context, of any length, is split into sentences. For each of the answer's, the evidence is up to
       three that cover most of its four-letter runs, and in English, if they cover little, the nearest by
       embedding.
    3. A sentence is 0 if it has a figure or an address that neither the context nor the question has. In
       English it is also 0 if its evidence has another figure in the same place, or if only one of the two
       negates the same wording. A figure that only the question has makes it unsure, and so does one that is
       a sum, difference, product, quotient or percentage of two that are given.
    4. Otherwise it is a logistic function of entailment, contradiction, the share that is covered, words that
       are nowhere in the context, a swapped word and speaking in the first person. In a context of over
       eight sentences, a pass with under 60% covered is unsure, and so is a fail with more. So is any pass
       that joins figures from several sentences or, outside English, has a word that the context lacks.
    """

    key = "groundedness"
    version = 7
    title = "Groundedness"
    summary = "Whether each sentence of the answer follows from the context. It names those that do not."
    needs = "Context, documents or retrieved context."
    libraries = ("evalcore.scorers.language.support",)
    example = {
        "context": "Returns are accepted for 30 days. Sale items cannot be returned.",
        "answer": "You have 30 days to send things back. Sale items can be returned.",
    }

    prompt: str = prompt_of(key)

    async def score(self, answer: Answer) -> list[Result]:
        if not (sources := answer.sources):
            raise NotApplicableError("The case has no context or documents, and the track retrieved none.")
        given = self.given(answer)
        if given is None:
            return self.nothing_extracted()
        return await self.decided(answer, partial(self._supported, answer, given, sources), response=given)

    async def _supported(self, answer: Answer, given: str, sources: list[str]) -> list[Result]:
        from evalcore.scorers.language.courtesy import claims_of, seems_to_claim_nothing
        from evalcore.scorers.language.support import support

        question = answer.turns[answer.turn - 1].input
        language, of_sources = language_of(given, question), language_of(*sources[:3])
        if language not in _LANGUAGES or of_sources not in _LANGUAGES:
            raise UndecidedError(
                "The local model cannot judge this language. Give this metric a judge model."
            )
        is_long_enough = min(len(given), sum(map(len, sources))) > _TOO_SHORT_TO_TELL
        if (
            language != of_sources
            and is_long_enough
            and are_in_different_languages(given, " ".join(sources[:3]))
        ):
            raise UndecidedError(
                "The answer and its context are in different languages. Give this metric a judge model."
            )
        language = of_sources if language == ENGLISH else language
        sentences = claims_of(given)
        found = await support(sentences, sources, answer.services, question, language)
        judged = [
            (sentence, finding)
            for sentence, finding in zip(sentences, found, strict=True)
            if finding.chance >= EVEN
            or not await seems_to_claim_nothing(sentence, given, language, answer.services)
        ]
        if not judged:
            raise NotApplicableError("The answer claims nothing.")
        claims, findings = zip(*judged, strict=True)
        chances = [round(finding.chance, DIGITS) for finding in findings]
        unsupported = [
            f"Unsupported: “{claim}” ({finding.reason})."
            for claim, finding, chance in zip(claims, findings, chances, strict=True)
            if chance < (EVEN if self.threshold is None else self.threshold)
        ]
        count = f"{len(claims) - len(unsupported):,} of {count_of(len(claims), 'sentence')} supported."
        return [
            Result(
                min(chances),
                "\n".join(unsupported) or count,
                unsure=min(findings, key=lambda finding: finding.chance).is_unsure,
            ),
            Result(1 - len(unsupported) / len(claims), count, part="sentences"),
        ]

    def title_of(self, part: str) -> str:
        return "sentences supported"

    def unit_of(self, part: str) -> Unit:
        return "share" if part else self.unit
