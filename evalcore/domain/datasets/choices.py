"""The options of a multiple-choice question, and which of them an expected value names."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from evalcore.domain.text import composed

LETTERS = ascii_uppercase

_LABEL = re.compile(r"(?:^|(?<=\s))[-*\s]*(?:\(([A-Za-z])\)|([A-Za-z])\)|([A-Z])[.:])\**\s+(?=\S)")
_LETTER = re.compile(r"\(?([A-Za-z])(?:[).:]?|[).:]\s.*)", re.S)


def listed(choices: Sequence[str]) -> str:
    return "\n".join(f"{letter}) {text}" for letter, text in zip(LETTERS, choices, strict=False))


def options_in(question: str) -> list[str]:
    """The last run of options that a question lists as A, B, C and so on."""
    # Capital and small letters run apart, as an option may have parts: "A. a) 186 V, b) 106 V".
    runs: dict[bool, list[list[re.Match[str]]]] = {True: [[]], False: [[]]}
    for label in _LABEL.finditer(question):
        letter = label[label.lastindex or 0]
        own, at = runs[letter.isupper()], LETTERS.index(letter.upper())
        if at == 0:
            own.append([label])
        elif at == len(own[-1]):
            own[-1].append(label)
    capital, small = (next((run for run in reversed(own) if run[1:]), []) for own in runs.values())
    has_own_line = small and capital and "\n" in question[capital[-1].end() : small[0].end()]
    labels = small if has_own_line else capital or small
    if not labels:
        return []
    ends = [*(label.start() for label in labels[1:]), (question + "\n").index("\n", labels[-1].end())]
    return [question[label.end() : end].strip() for label, end in zip(labels, ends, strict=True)]


def plain_option(text: str) -> str:
    return " ".join(composed(text).casefold().split()).rstrip(".")


def index_of(expected: str, options: Sequence[str]) -> int | None:
    """By its letter or its text. A bare letter is a label first, as in "Vitamin A, B or C?"."""
    label = _LETTER.fullmatch(expected := expected.strip())
    by_letter = LETTERS.index(label[1].upper()) if label else len(options)
    texts = list(map(plain_option, options))
    if by_letter < len(options) and (len(expected) <= 3 or plain_option(expected) not in texts):
        return by_letter
    return texts.index(plain_option(expected)) if plain_option(expected) in texts else None


def is_letter_of(expected: str, options: Sequence[str]) -> bool:
    """Whether it is only a letter, such as B or (B), and there is such an option."""
    label = _LETTER.fullmatch(expected := expected.strip())
    return label is not None and len(expected) <= 3 and LETTERS.index(label[1].upper()) < len(options)
