"""Splitting a text into sentences, none longer than a model reads well."""

import re
import textwrap

_LONGEST = 500
_ABBREVIATIONS = ("mr", "mrs", "ms", "dr", "prof", "st", "jr", "sr", "vs", "inc", "ltd", "approx")
_END = re.compile(r"(?<=[.!?])\s+|(?<=[.!?][\"'”’)])\s+|(?<=[。！？])")
_GOES_ON = re.compile(rf"(?:(?<![\w'’°])[^\W\d]|\b(?:{'|'.join(_ABBREVIATIONS)}))\.$", re.I)
# A line break inside a sentence, as PDF files and e-mails have them.
_WRAPPED = re.compile(r"(?<=[\w,]) ?\n(?= ?[a-z(])|(?<=[a-z,]) ?\n(?=[$€£]?\d+(?![\d.)]|\s*:))")
_LIST_MARK = re.compile(r"^\s*(?:[-*•>]|#+|\d{1,2}[.)])\s+(?=\S)")
_DECORATION = re.compile(r"\[\^?\d{1,2}(?:, ?\d{1,2})*\^?\]|\*\*|`")


def sentences_of(text: str) -> list[str]:
    """Without list marks, emphasis and citation marks such as [1]."""
    found: list[str] = []
    for line in _WRAPPED.sub(" ", _DECORATION.sub("", text).replace("\r\n", "\n")).splitlines():
        parts: list[str] = []
        for part in _END.split(_LIST_MARK.sub("", line).strip()):
            if parts and _GOES_ON.search(parts[-1][-10:]) and len(parts[-1]) < _LONGEST:
                parts[-1] += f" {part}"
            else:
                parts.append(part)
        for part in parts:
            found += [part] if len(part) <= _LONGEST else textwrap.wrap(part, _LONGEST)
    return [sentence for sentence in found if any(map(str.isalnum, sentence))]
