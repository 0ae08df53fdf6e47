"""Whether an answer in another language than English says what an expected one does."""

from collections.abc import Sequence

from rapidfuzz import fuzz

from evalcore.domain.text import excerpt
from evalcore.scorers.answer import Services
from evalcore.scorers.language.evidence import Finding
from evalcore.scorers.language.quantities import quantities_in

_MOST_SENTENCES = 3
_STATEMENT_WORDS = 3
# Without the expected words, the model alone is never taken for sure.
_SUREST_WITHOUT_THE_WORDS = 0.75


async def matched(
    question: str, expected: str, sentences: Sequence[str], language: str, services: Services
) -> Finding:
    closest = sorted(sentences, key=lambda candidate: -fuzz.partial_ratio(expected, candidate))[
        :_MOST_SENTENCES
    ]
    answer = " ".join(sentence for sentence in dict.fromkeys(sentences) if sentence in closest)
    wanted, given, asked = (quantities_in(text, language) for text in (expected, answer, question))
    wanted = [quantity for quantity in wanted if not quantity.may_be_just_a_word]
    missing = [
        quantity for quantity in wanted if not any(other.equals(quantity) for other in (*given, *asked))
    ]
    if missing:
        return Finding(0.0 if given else 0.3, f"The answer does not give '{missing[0].number.written}'.")
    plain, said = (text.casefold().strip(" .。") for text in (expected, answer))
    if plain == said:
        return Finding(1.0, "The answer is the expected one.")
    is_statement = expected.endswith((".", "。")) and len(expected.split()) >= _STATEMENT_WORDS
    pair = (f"{question} {answer}", expected if is_statement else f"{question} {expected}")
    (inference,) = await services.entail([pair], multilingual=True)
    chance = (
        1 - inference.contradiction if plain in said else min(inference.entailment, _SUREST_WITHOUT_THE_WORDS)
    )
    return Finding(
        chance,
        f"A local model finds it {inference.entailment:.0%} likely to say '{excerpt(expected)}', "
        f"and {inference.contradiction:.0%} likely to contradict it.",
    )
