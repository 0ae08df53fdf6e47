"""The small pieces of HTML that pages and reports are made of. parts.css has their looks."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from evalcore.display.labels import Tone
from evalcore.display.markup import html
from evalcore.display.verdicts import Statement

STYLES = Path(__file__).with_name("parts.css")


class Tile(NamedTuple):
    label: str
    figure: str
    detail: str = ""


def badge(words: str, tone: Tone) -> Markup:
    return html(t'<span class="ec-badge ec-{tone}">{words}</span>')


def dot(colour: str) -> Markup:
    return html(t'<span class="ec-dot" style="background:{colour}"></span>')


def note(text: str) -> Markup:
    return html(t'<div class="ec-sub">{text}</div>') if text else Markup()


def caption(text: str) -> Markup:
    return html(t'<div class="ec-caption">{text}</div>')


def notice(text: str, tone: Tone = "info", lead: str = "") -> Markup:
    role = "alert" if tone == "bad" and not lead else "status"
    opening = lead and html(t'<div class="ec-lead">{lead}</div>')
    return html(t'<div class="ec-notice ec-{tone}" role="{role}">{opening}{text}</div>')


def verdict(statement: Statement) -> Markup:
    return html(
        t'<div class="ec-notice ec-verdict ec-{statement.tone}" role="status">'
        t'<span class="ec-lead">{statement.conclusion}</span> <span>{statement.figures}</span> '
        t"{note(' '.join(statement.details))}</div>"
    )


def tiles(entries: Sequence[tuple[str, str, str]]) -> Markup:
    cards = (
        html(
            t'<div class="ec-tile" role="group" aria-label="{label}"><div class="ec-label">{label}</div>'
            t'<div class="ec-figure">{figure}</div><div class="ec-sub ec-clamp">{detail}</div></div>'
        )
        for label, figure, detail in entries
    )
    return html(t'<div class="ec-tiles">{cards}</div>')


def bar(share: float, colour: str = "var(--ec-info)") -> Markup:
    return html(t'<div class="ec-bar"><div style="width:{share:.1%};background:{colour}"></div></div>')


def interval_mark(low: float, middle: float, high: float, colour: str, *, has_zero: bool = False) -> Markup:
    """The places are shares of its width. A zero is in the middle."""
    return html(
        t'<div class="ec-range{has_zero and " ec-around-zero"}" style="color:{colour}">'
        t'<i style="left:{low:.1%};right:{1 - high:.1%}"></i><b style="left:{middle:.1%}"></b></div>'
    )
