"""An answer's Markdown as HTML that loads nothing, links nowhere and changes no figure."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup

from evalcore.display import parts
from evalcore.display.differences import Piece
from evalcore.display.markup import html
from evalcore.domain.text import UNSPACED

_LONGEST_FORMATTED = 50_000
_UNSPACED = f"{UNSPACED}\uac00-\ud7af"
# Stricter than Markdown's, which would swallow the signs in 3*4*5, x**2, COUNT(*) and *.py.
_EMPHASIS = re.compile(
    rf"""
    (?<![^\W{_UNSPACED}]) (?<![*)\]}}^\\/])
    (?P<sign> \*{{2,3}} (?=[^\s*/]) | \* (?=[^\W\d_]) )
    .{{1,500}}? (?<![\s*(^/]) (?P=sign) (?![*(]|[^\W{_UNSPACED}])
    """,
    re.VERBOSE,
)
# An image, and brackets that only look like a link, as in a[i](j).
_NO_LINK = re.compile(r"!\[|\[(?![^\]\n]{1,300}\]\((?:https?://|www\.|mailto:))")
_INDENTED = re.compile(r"^(?:  |\t)\s*\S", re.MULTILINE)
_JSON_OBJECT = re.compile(r'\s*\{\s*".{60,}\}\s*')
_JSON_SIGN = re.compile(r'"(?:\\.|[^"\\])*+"?|[][{},]')
_PLAIN_TOKENS = frozenset({"paragraph_open", "paragraph_close", "text", "softbreak"})


def _no_link(state: StateInline, silent: bool) -> bool:
    if not (found := _NO_LINK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def _emphasis(state: StateInline, silent: bool) -> bool:
    if silent or not (found := _EMPHASIS.match(state.src, state.pos, state.posMax)):
        return False
    size, limit = len(found["sign"]), state.posMax
    tag = "em" if size == 1 else "strong"
    state.push(f"{tag}_open", tag, 1)
    state.pos, state.posMax = found.start() + size, found.end() - size
    state.md.inline.tokenize(state)
    state.push(f"{tag}_close", tag, -1)
    state.pos, state.posMax = found.end(), limit
    return True


@cache
def _parser() -> MarkdownIt:
    """Without the rules that would drop characters from formulas, paths and sums."""
    parser = MarkdownIt("zero").enable(
        ["backticks", "fence", "heading", "hr", "link", "list", "newline", "table"]
    )
    # An address is only shown, so it stays as it was written.
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    parser.inline.ruler.before("backticks", "no_link", _no_link)
    parser.inline.ruler.before("backticks", "strict_emphasis", _emphasis)
    return parser


def _tokens(text: str) -> list[Token]:
    """None where it has no formatting, or where that would drop a word, as a table's surplus cell."""
    blocks = _parser().parse(text) if len(text) <= _LONGEST_FORMATTED else []
    tokens = [
        token for block in blocks for token in (block.children or [] if block.type == "inline" else [block])
    ]
    kept = "".join(f"{token.info}{token.content}{token.attrs.get('href', '')}" for token in tokens)
    is_whole = sum(map(str.isalnum, kept)) == sum(map(str.isalnum, text))
    # Code without a fence would lose its indentation and its comments' signs.
    is_code = _INDENTED.search(text) and not any(
        token.type in ("fence", "list_item_open") for token in tokens
    )
    return (
        tokens
        if is_whole and not is_code and any(token.type not in _PLAIN_TOKENS for token in tokens)
        else []
    )


def unformatted(text: str) -> str:
    """For a table's cell: its words without the signs of headings and emphasis."""
    if not any(sign in text for sign in "*#`"):
        return text
    words = []
    for token in _tokens(text):
        sign = token.info + token.markup if token.type == "list_item_open" else ""
        words += [sign, token.content, " " if token.block or token.type.endswith("break") else ""]
    return "".join(words).strip() or text


def plain_html(text: str | Sequence[Piece]) -> Markup:
    pieces = [(text, False)] if isinstance(text, str) else text
    content = _with_marks(pieces) or Markup('<span class="ec-muted">(empty)</span>')
    return html(t'<div class="ec-text">{content}</div>')


def answer_html(pieces: Sequence[Piece]) -> Markup:
    """With the raw text one click away, where that looks different."""
    source = "".join(text for text, _ in pieces)
    if "\n" not in source.strip() and len(source) <= _LONGEST_FORMATTED and _JSON_OBJECT.fullmatch(source):
        return plain_html(_a_line_for_each_field(source, pieces))
    if not (tokens := _tokens(source)):
        return plain_html(pieces)
    return html(
        t'<div class="ec-answer"><div class="ec-text ec-formatted">{_formatted(tokens, source, pieces)}</div>'
        t'<details><summary class="ec-sub">Raw text</summary>{plain_html(pieces)}</details></div>'
    )


def _a_line_for_each_field(source: str, pieces: Sequence[Piece]) -> list[Piece]:
    """And for each line item. Only white space is added, so no figure is spelled anew."""
    breaks, depth = {}, 0
    for sign in _JSON_SIGN.finditer(source):
        depth += (sign[0] in "{[") - (sign[0] in "}]")
        opens_an_item = depth == 2 and source[sign.end() :][:2].lstrip().startswith("{")
        if (sign[0] == "," and depth == 1) or (sign[0] in ",[" and opens_an_item):
            breaks[sign.end() - 1] = "\n" + " " * (2 * depth - 1 - source.startswith(" ", sign.end()))
    starts = accumulate((len(text) for text, _ in pieces), initial=0)
    return [
        ("".join(letter + breaks.get(at, "") for at, letter in enumerate(text, start)), is_marked)
        for (text, is_marked), start in zip(pieces, starts, strict=False)
    ]


def _with_marks(pieces: Sequence[Piece]) -> Markup:
    return html(
        t"{(html(t'<mark>{text}</mark>') if is_marked else text for text, is_marked in pieces if text)}"
    )


def _formatted(tokens: Sequence[Token], source: str, pieces: Sequence[Piece]) -> Iterator[Markup]:
    """Each token's text is found in the source again, so that it keeps its marks."""
    ends = list(accumulate(len(text) for text, _ in pieces))
    cursor, address = 0, ""

    def marked(text: str) -> Markup:
        nonlocal cursor
        if (start := source.find(text, cursor)) < 0:
            return html(t"{text}")
        cursor = start + len(text)
        first, last = bisect_right(ends, start), bisect_left(ends, cursor)
        return _with_marks(
            [
                (source[max(start, ends[at] - len(pieces[at][0])) : min(cursor, ends[at])], pieces[at][1])
                for at in range(first, min(last + 1, len(pieces)))
            ]
        )

    for token in tokens:
        match token.type:
            case "text":
                yield marked(token.content)
            case "code_inline":
                yield html(t"<code>{marked(token.content)}</code>")
            case "fence":
                yield html(t"<pre>{parts.note(token.info)}{marked(token.content)}</pre>")
            case "softbreak" | "hardbreak":
                yield Markup("<br>")
            case "link_open":
                address = str(token.attrs["href"])
                yield Markup("<u>")
            case "link_close":
                yield html(t'</u> <span class="ec-muted">({address})</span>')
            case "list_item_open":
                # As it was written: a browser would count anew, and a minus or plus may be a sign.
                yield html(t'<li data-sign="{token.info}{token.markup.replace("*", "•")}">')
            case "heading_open" | "heading_close":
                yield Markup('<p class="ec-bold">' if token.nesting > 0 else "</p>")
            case _ if not token.hidden:
                yield html(t"<{token.nesting < 0 and '/'}{token.tag}>")
