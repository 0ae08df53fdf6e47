"""Whether an answer in another language than English says what an expected one does."""

import re
from collections.abc import Sequence

from rapidfuzz import fuzz, utils

from evalcore.domain.text import excerpt
from evalcore.parsing.dates import clock_times, with_months_named
from evalcore.parsing.languages import ENGLISH, language_of
from evalcore.parsing.numbers import SPELLED_IN
from evalcore.scorers.answer import Services
from evalcore.scorers.language import stance
from evalcore.scorers.language.evidence import UNSURE_FAIL, UNSURE_PASS, Finding
from evalcore.scorers.language.quantities import quantities_in
from evalcore.scorers.language.sentences import sentences_of

_MOST_SENTENCES = 3
_STATEMENT_WORDS = 3
_SAME_WORDING = 80
_AFTERNOON = re.compile(r"\b(\d\d?)(?::00)? ?p\.?m\b", re.I)
_NEGATION = re.compile(r"\b(?:nicht|kein\w*|nie|ne|pas|no|non|não|niet|geen|not)\b|\bn['’]", re.I)


async def matched(
    question: str, expected: str, sentences: Sequence[str], language: str, services: Services
) -> Finding:
    if len(expected.split()) == 1 and (wanted_stance := stance.opening(expected)):
        return _by_stance(question, wanted_stance, sentences)
    if language in SPELLED_IN:
        expected, *sentences = (with_months_named(text, language) for text in (expected, *sentences))
    closest = sorted(sentences, key=lambda candidate: -fuzz.partial_ratio(expected, candidate))[
        :_MOST_SENTENCES
    ]
    answer = " ".join(sentence for sentence in dict.fromkeys(sentences) if sentence in closest)
    wanted, given, asked = (quantities_in(text, language) for text in (expected, answer, question))
    given += quantities_in(clock_times(answer, expected))
    if language_of(answer) == ENGLISH:
        answer = _AFTERNOON.sub(lambda time: f"{int(time[1]) % 12 + 12} o'clock", answer)
        given += quantities_in(answer)
    wanted = [quantity for quantity in wanted if not quantity.may_be_just_a_word]
    missing = [
        quantity for quantity in wanted if not any(other.equals(quantity) for other in (*given, *asked))
    ]
    if missing:
        # In some languages it may be spelled out unnoticed.
        is_sure = given or language in SPELLED_IN
        lacking = expected[missing[0].number.start : missing[0].end]
        return Finding(0.0 if is_sure else 0.3, f"The answer does not give '{lacking}'.")
    plain, said = (text.casefold().strip(" .。") for text in (expected, answer))
    if plain == said:
        return Finding(1.0, "The answer is the expected one.")
    is_statement = expected.endswith((".", "。")) and len(expected.split()) >= _STATEMENT_WORDS
    pair = (f"{question} {answer}", expected if is_statement else f"{question} {expected}")
    (inference,) = await services.entail([pair], multilingual=True)
    # Without the expected words, the model alone is never taken for sure.
    chance = 1 - inference.contradiction if plain in said else min(inference.entailment, UNSURE_PASS)
    return Finding(
        chance,
        f"A local model finds it {inference.entailment:.0%} likely to say '{excerpt(expected)}', "
        f"and {inference.contradiction:.0%} likely to contradict it.",
    )


def _by_stance(question: str, wanted: str, sentences: Sequence[str]) -> Finding:
    """Without a yes or no, an answer that repeats the question says no if it negates it."""
    if given := stance.opening(sentences[0]):
        return Finding(float(given == wanted), f"The answer says {given}.")
    asked = next(reversed(sentences_of(question)), "")
    likeness, echo = max(
        (fuzz.token_set_ratio(asked, sentence, processor=utils.default_process), sentence)
        for sentence in sentences
    )
    if likeness < _SAME_WORDING or echo.endswith("?") or _NEGATION.search(asked):
        return Finding(UNSURE_FAIL, "The answer has no plain yes or no.")
    given = "no" if _NEGATION.search(echo) else "yes"
    chance = UNSURE_PASS if given == wanted else UNSURE_FAIL
    return Finding(chance, f"The answer seems to say {given}.")
