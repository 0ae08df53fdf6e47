"""Whether an answer says yes or no."""

import re
from collections.abc import Sequence

from evalcore.scorers.answer import Services
from evalcore.scorers.language.words import meaning_of, words_of

_OPENING = re.compile(
    r"\W*(?:(?:unfortunately|sadly|sorry|leider|lamentablemente|malheureusement|purtroppo|helaas),? )?"
    r"(?:(?P<yes>yes|yep|sure|certainly|of course|absolutely|definitely|correct|ja|oui|s[íì]|sim)"
    r"|(?P<no>no|nope|nein|nicht|non|não|nee|niet|(?:afraid |absolutely )?not))\s*(?:$|[,.!;:—–]|- )",
    re.I,
)
_CLAUSE_END = re.compile(r"[,;:]| (?:and|but|however|because|so|although) ", re.I)
_UNSURE = re.compile(
    r"(not|n['’]t) (know|sure|certain|say|tell|specify|mention|state)\b|\bwhether\b|\bdepends\b", re.I
)
_LONGEST_PREMISE = 3


def opening(text: str) -> str | None:
    return found.lastgroup if (found := _OPENING.match(text)) else None


def after_opening(text: str) -> str:
    return text[found.end() :] if (found := _OPENING.match(text)) else text


async def taken(question: str, sentences: Sequence[str], services: Services) -> str | None:
    asked = words_of(question)
    keys = {word.key for word in meaning_of(asked)}
    stated = opening(sentences[0])
    # The last clause that repeats the question's words answers it, unless the question is itself negative.
    clauses = (words_of(clause) for sentence in sentences for clause in _CLAUSE_END.split(sentence))
    echoes = [words for words in clauses if keys and keys <= {word.key for word in words}]
    is_plain = not any(word.kind == "negation" for word in asked)
    is_denied = is_plain and bool(echoes) and any(word.kind == "negation" for word in echoes[-1])
    # In "Yes, but it is not allowed on Sundays" the yes stands. It falls if the denial adds no condition.
    if stated and not (
        is_denied and len({word.key for word in meaning_of(echoes[-1])} - keys - {"case"}) == 0
    ):
        return stated
    if _UNSURE.search(sentences[0]):
        return None
    if is_denied:
        return "no"
    (said,) = await services.entail(
        [(f"{question} {' '.join(sentences[:_LONGEST_PREMISE])}", f"{question} Yes.")]
    )
    if said.contradiction > 0.5:
        return "no"
    return "yes" if said.entailment > (said.contradiction if echoes else 0.5) else None
