"""The options of a multiple-choice question, and which of them an expected value names."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from evalcore.domain.text import composed

LETTERS = ascii_uppercase

_LABEL = re.compile(r"(?:^|(?<=\s))[-*\s]*(?:\(([A-Za-z])\)|([A-Za-z])\)|([A-Z])[.:])\**\s+(?=\S)")
# An option whose parts are labelled too, as in "A. a) 186 V, b) 106 V".
_WITH_PARTS = re.compile(r"^([-* (]*[A-Z][).:]\** +)(\(?a\) .*)", re.M)
_LETTER = re.compile(r"\(?([A-Za-z])(?:[).:]?|[).:]\s.*)", re.S)


def listed(choices: Sequence[str]) -> str:
    return "\n".join(f"{letter}) {text}" for letter, text in zip(LETTERS, choices, strict=False))


def options_in(question: str) -> list[str]:
    """The last run of options that a question lists as A, B, C and so on."""
    runs: list[list[re.Match[str]]] = [[]]
    without_parts = _WITH_PARTS.sub(lambda line: line[1] + "_" * len(line[2]), question)
    for label in _LABEL.finditer(without_parts):
        letter = label[label.lastindex or 0].upper()
        if letter == "A":
            runs.append([label])
        elif runs[-1] and LETTERS.index(letter) == len(runs[-1]):
            runs[-1].append(label)
    labels = next((run for run in reversed(runs) if run[1:]), [])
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
