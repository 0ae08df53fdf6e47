"""Splitting a text into sentences, none longer than a model reads well."""

import re
import textwrap
from itertools import zip_longest

_LONGEST = 500
# These never end a sentence, in English, German, Spanish, French, Italian, Portuguese or Dutch.
_ABBREVIATIONS = (
    "mr mrs ms dr prof st jr sr vs inc ltd approx bzw inkl exkl zzgl ggf evtl vgl bspw "
    "sra srta dra aprox ee mme mlle dott sig bijv dhr mevr"
)
_BEFORE_A_NUMBER = re.compile(r"\b(?:ca|mind|No|Nr|Núm|Fig|Art|Abs|Vol|Tel|pp|pág|max|min|MwSt)\.$")
# German writes an ordinal with a dot, as in "am 18. Januar" and "der 2. Liga".
_ORDINAL = re.compile(
    r"(?<!\bI )\b(?:[ai]m|vom|zu[mr]|beim|de[mnrs]|die|das|(?:sein|ihr|jed)e[mnrs]?) \d{1,3}\.$", re.I
)
_DAY = re.compile(
    r"(?<![\d.,:])\d\d?\. (?:(?:Januar|Februar|März|Mai|Juni|Juli|Oktober|Dezember|Jahrhunderts?)\b"
    r"|(?:April|August|September|November)(?: \d{4}|[,.]| bis\b|$))"
)
_END = re.compile(r"(?<=[.!?])\s+|(?<=[.!?][\"'”’)])\s+|(?<=[。！？])")
_GOES_ON = re.compile(rf"(?:(?<![\w'’°])[^\W\d]|\b(?:{_ABBREVIATIONS.replace(' ', '|')}))\.$", re.I)
# A line break inside a sentence, as PDF files and e-mails have them.
_WRAPPED = re.compile(r"(?<=[\w,]) ?\n(?= ?[a-z(])|(?<=[a-z,]) ?\n(?=[$€£]?\d+(?![\d.)]|\s*:))")
_LIST_MARK = re.compile(r"^\s*(?:[-*•>]|#+|\d{1,2}[.)])\s+(?=\S)")
_TABLE = re.compile(r"^(?P<head> *\|.*)\n *\|[-:| ]+(?P<rows>(?:\n *\|.*)+)", re.M)
_DECORATION = re.compile(r"\[\^?\d{1,2}(?:, ?\d{1,2})*\^?\]|\*\*|`")


def sentences_of(text: str) -> list[str]:
    """Without list marks, emphasis and citation marks such as [1]."""
    found: list[str] = []
    plain = _DECORATION.sub("", text).replace("\r\n", "\n")
    for line in _WRAPPED.sub(" ", _TABLE.sub(_as_lines, plain) if "|" in plain else plain).splitlines():
        parts: list[str] = []
        for part in _END.split((line if _DAY.match(line) else _LIST_MARK.sub("", line)).strip()):
            if parts and len(parts[-1]) < _LONGEST and _goes_on(parts[-1], part):
                parts[-1] += f" {part}"
            else:
                parts.append(part)
        for part in parts:
            found += [part] if len(part) <= _LONGEST else textwrap.wrap(part, _LONGEST)
    return [sentence for sentence in found if any(map(str.isalnum, sentence))]


def _as_lines(table: re.Match[str]) -> str:
    """Each row of a Markdown table with its headings, as in "Option: Express, Price: €9.90."."""
    titles, *rows = (
        [cell.strip() for cell in line.strip().removeprefix("|").removesuffix("|").split("|")]
        for line in (table["head"], *table["rows"].splitlines()[1:])
    )
    named = (zip_longest(titles[: len(row)], row, fillvalue="") for row in rows)
    return "\n".join(
        ", ".join(": ".join(filter(None, cell)) for cell in row if cell[1]) + "." for row in named
    )


def _goes_on(before: str, after: str) -> bool:
    """Whether the dot between them belongs to an abbreviation or an ordinal."""
    if not before.endswith("."):
        return False
    end = before[-16:]
    return bool(
        _GOES_ON.search(end)
        or _ORDINAL.search(end)
        or _DAY.match(f"{end.rpartition(' ')[2]} {after[:20]}")
        or (after[:1].isdigit() and _BEFORE_A_NUMBER.search(end))
        # Unless the writer uses no capitals, or the word has one further in, as "iPhone" does.
        or (after[:1].islower() and after.split()[0].islower() and not before.islower())
    )
