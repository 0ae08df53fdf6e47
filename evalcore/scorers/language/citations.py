"""Where an answer says that it has a statement from, which is no claim of its own."""

import re

_SOURCES = r"(?:sources?|references|citations?|quellen?|fuentes?|referencias|font[ei]s?|bron(?:nen)?)"
_KIND = (
    r"(?:doc|do[ck]ument\w{0,2}|passages?|passagen|pasajes?|chunks?|context\w?|kontext|excerpts?|snippets?"
    rf"|abschnitte?|{_SOURCES})"
)
_NUMBER = r"(?:[#_ -]?(?:\[\d{1,3}\]|\d{1,3}(?![.,]?\d)))"
_FILE = r"""[*`"“']*[\w/.-]{1,100}\.(?:pdf|docx?|md|txt|html?)\b[*`"”']*"""
_PAGE = r"(?:,? (?:pp?\.|pages?|S\.|Seite) ?\d+(?:[-–]\d+)?)?"
_ONE = rf"(?>(?:{_KIND} ?{_NUMBER}|{_FILE}){_PAGE})"
# As in "Documents 1 and 3".
_NAMED = rf"{_ONE}(?:(?:[,;]| and| und| y) (?:{_ONE}|\d{{1,2}}(?=[,;)\]]| and))){{0,9}}"
_BY = (
    r"(?:according to|based on|as per|(?:as )?(?:stated|mentioned|noted|described) in"
    r"|laut|gemäß|según|selon|d['’]après|secondo|segundo|volgens)(?: \w{1,3}\b)?"
)
_CITATION = re.compile(
    rf"""
    (?:^|(?<=[.!?]\ ))[*_#\ ]*{_SOURCES}[*_]*(?:\ ?:|(?=\n))[*_\ ]*    # a heading with its list
        (?:\n\s*(?:[-*•]|\[?\d+[.)\]]).*)+
  | (?:^|(?<=[.!?]\ ))[*_\ ]*{_SOURCES}[*_]*\ ?:(?:(?![.!?]\ ).)*[.!?]?  # to the end of its sentence
  | \ ?[(\[]{_SOURCES}\ ?:(?:[^()\[\]\n]|\([^()\n]{{0,99}}\)){{1,200}}[)\]]
  | \ ?[(\[](?:see\ )?(?-x:{_NAMED})[)\]]
  | 【[^】\n]{{1,60}}】
  | (?-x:(?:, )?\b{_BY} {_NAMED}(?:,(?= ))?)
  | (?-x:\b{_NAMED} (?:states?|says?|mentions?|notes?|indicates?|confirms?) that )
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def without_citations(answer: str) -> str:
    """`sentences_of` drops bare marks such as [1]."""
    return _CITATION.sub("", answer)
