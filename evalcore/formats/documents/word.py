"""A Word document's text as its reader sees it, with the numbers of its lists and its footnotes."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from string import ascii_lowercase
from typing import Any

import docx
from docx.oxml import parse_xml

from evalcore.domain import limits
from evalcore.formats.tables.archives import open_archive
from evalcore.formats.tables.reader import refuse_over

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_NOTES = {f"{_WORD}{kind}Reference": kind for kind in ("footnote", "endnote")}
_OF_A_RUN = [*(_WORD + tag for tag in ("t", "tab", "ptab", "br", "cr", "noBreakHyphen")), *_NOTES]
_NOT_SHOWN = ("{*}moveFrom", "{*}Fallback", "{*}del")
_MEDIA = re.compile(r"/(media|embeddings|fonts)/")
_LEVELS = 9
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_HIGHEST_SPELLED = 4000


def word_text(data: bytes) -> str:
    with open_archive(data) as archive:
        parts = (part for part in archive.infolist() if not _MEDIA.search(part.filename))
        # Reading it takes about 17 times its size.
        refuse_over(sum(part.file_size for part in parts), limits.DOCUMENT_BYTES, "Unpacked, its text")
    return "\n".join(_Reader(docx.Document(io.BytesIO(data))).everything())


class _Reader:
    def __init__(self, document: Any) -> None:
        self._document = document
        self._parts = {
            rel.reltype.rpartition("/")[2]: rel.target_part
            for rel in document.part.rels.values()
            if not rel.is_external
        }
        self._lists = _Lists(self._entries("numbering"), self._entries("styles"))
        # Each note's mark, by its kind and id, in the order of the text.
        self._marks: dict[tuple[str, str], str] = {}

    def everything(self) -> Iterator[str]:
        yield from self._lines(self._document.element.body)
        notes = {
            (kind, note.get(f"{_WORD}id")): note
            for kind in _NOTES.values()
            for note in self._entries(f"{kind}s")
        }
        for key, mark in list(self._marks.items()):
            yield f"{mark}: {' '.join(self._lines(notes.get(key, ()))).strip()}"
        for section in self._document.sections:
            for margin in (section.header, section.footer):
                if not margin.is_linked_to_previous:
                    yield from self._lines(margin.part.element)

    def _entries(self, part: str) -> list[Any]:
        return list(parse_xml(self._parts[part].blob)) if part in self._parts else []

    def _lines(self, element: Any) -> Iterator[str]:
        """Walks the XML, because python-docx's own text skips tracked insertions and content controls."""
        for child in element:
            tag = str(child.tag).rpartition("}")[2]
            if tag == "p":
                parts = (part for part in child.iter(*_OF_A_RUN) if part.getparent().tag == f"{_WORD}r")
                shown = (part for part in parts if next(part.iterancestors(*_NOT_SHOWN), None) is None)
                text = "".join(self._mark(part) if part.tag in _NOTES else str(part) for part in shown)
                is_struck = any(_value(child, "pPr", "rPr", mark) for mark in ("del", "moveFrom"))
                if text or not is_struck:
                    yield text if is_struck else f"{self._lists.label(child)}{text}"
            elif tag == "tr":
                yield " | ".join(" ".join(self._lines(cell)) for cell in child.tc_lst)
            else:
                yield from self._lines(child)

    def _mark(self, reference: Any) -> str:
        key = (_NOTES[reference.tag], reference.get(f"{_WORD}id"))
        return self._marks.setdefault(key, f"[^{len(self._marks) + 1}]")


class _Lists:
    """Word stores no number of a list, only how to count."""

    def __init__(self, numbering: list[Any], styles: list[Any]) -> None:
        self._styles = {style.get(f"{_WORD}styleId"): style for style in styles}
        self._lists = {
            element.get(f"{_WORD}numId"): element for element in numbering if element.tag == f"{_WORD}num"
        }
        self._definitions = {element.get(f"{_WORD}abstractNumId"): element for element in numbering}
        # By definition, as the lists that share one count on together.
        self._counts: defaultdict[str | None, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[Any, int]] = set()

    def label(self, paragraph: Any) -> str:
        """What stands before its text, with a space."""
        if (numbered := self._lists.get(self._setting(paragraph, "numId"))) is None:
            return ""
        depth = min(int(self._setting(paragraph, "ilvl") or 0), _LEVELS - 1)
        counts = self._counts[_value(numbered, "abstractNumId")]
        restart = _value(numbered, f"lvlOverride[@{_WORD}ilvl='{depth}']", "startOverride")
        if restart and (numbered, depth) not in self._begun:
            counts[depth] = int(restart)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else self._start(numbered, depth)
        self._begun.add((numbered, depth))
        for deeper in range(depth + 1, _LEVELS):
            counts.pop(deeper, None)

        def number(place: re.Match[str]) -> str:
            level = int(place[1]) - 1
            count = counts.setdefault(level, self._start(numbered, level))
            return _spelled(count, self._of_level(numbered, level, "numFmt") or "")

        if self._of_level(numbered, depth, "numFmt") == "bullet":
            return f"{'  ' * depth}- "
        label = re.sub(r"%([1-9])", number, self._of_level(numbered, depth, "lvlText") or "")
        return label and f"{label} "

    def _setting(self, paragraph: Any, name: str) -> str | None:
        """The paragraph's own, or else that of its style or of one that this is based on."""
        found, style, passed = (
            _value(paragraph, "pPr", "numPr", name),
            _value(paragraph, "pPr", "pStyle"),
            set(),
        )
        while found is None and style and style in self._styles and style not in passed:
            passed.add(style)
            found, style = (
                _value(self._styles[style], "pPr", "numPr", name),
                _value(self._styles[style], "basedOn"),
            )
        return found

    def _start(self, numbered: Any, depth: int) -> int:
        return int(self._of_level(numbered, depth, "start") or 0)

    def _of_level(self, numbered: Any, depth: int, name: str) -> str | None:
        level, definition = (
            f"lvl[@{_WORD}ilvl='{depth}']",
            self._definitions.get(_value(numbered, "abstractNumId")),
        )
        own = _value(numbered, "lvlOverride", level, name)
        return _value(definition, level, name) if own is None and definition is not None else own


def _value(element: Any, *path: str) -> str | None:
    found = element.find("/".join(_WORD + step for step in path))
    return None if found is None else str(found.get(f"{_WORD}val"))


def _spelled(count: int, style: str) -> str:
    if not (style.endswith(("Letter", "Roman")) and 0 < count < _HIGHEST_SPELLED):
        return str(count).zfill(2 if style == "decimalZero" else 1)
    rounds, letter = divmod(count - 1, len(ascii_lowercase))
    text = ascii_lowercase[letter] * (rounds + 1) if style.endswith("Letter") else ""
    for sign, worth in _ROMAN.items() if style.endswith("Roman") else ():
        times, count = divmod(count, worth)
        text += sign * times
    return text.upper() if style.startswith("upper") else text
