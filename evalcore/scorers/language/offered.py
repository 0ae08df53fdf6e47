"""Which of the options that a question lists in its text an answer names."""

import re

_WORD = r"[^\W\d_][\w-]*"
_MARKS = "['\"‘’“”*]*"
_LIST = re.compile(rf"(?<![\w-])(?:{_WORD}{_MARKS}, {_MARKS}){{1,12}}{_WORD}{_MARKS},? or {_MARKS}{_WORD}")
_TRUTH = ["true", "false"]
_DENIED = r"\b(?:not|no|nor|neither|than|\w+n['’]t) (?:(?:an?|the|about|as) )?"


def options_with(expected: str, question: str) -> list[str]:
    """True and false, or three or more single words, as in "Billing, Technical or Shipping"."""
    if expected.casefold() in _TRUTH:
        return _TRUTH
    lists = (re.findall(_WORD, found.casefold()) for found in _LIST.findall(question))
    words = next((own for own in lists if expected.casefold() in own), [])
    return [word for word in words if word != "or"]


def options_named(options: list[str], answer: str) -> list[str]:
    """In their order, without those that it denies or only lists again."""
    option = rf"\b(?:{'|'.join(map(re.escape, options))})\b"
    listed = rf"{option}(?:{_MARKS}(?:,|,? (?:or|and|nor)| ?/) ?{_MARKS}{option})+"
    left = re.sub(rf"{listed}|{_DENIED}{_MARKS}(?:{listed}|{option})", " ", answer.casefold())
    return list(dict.fromkeys(re.findall(option, left)))
