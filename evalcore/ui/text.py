"""Showing text as text. Streamlit reads Markdown nearly everywhere, so users' words go through here."""

import html
import re
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Literal

import streamlit as st

from evalcore.domain.differences import Piece

Tone = Literal["good", "bad", "warn", "info", "neutral"]

ASSETS = Path(__file__).with_name("assets")

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Arrows, emoji codes and links are found after escapes are read, so an invisible joiner breaks them up.
_REWRITTEN = re.compile(r"(?<=[-<>~])(?=[-=>])|(?<=[:@])(?=\S)|(?<=www)(?=\.)")


def plain(text: str) -> str:
    """For a widget's label, which cannot be anything but Markdown."""
    return _PUNCTUATION.sub(r"\\\g<0>", _REWRITTEN.sub("\u2060", " ".join(text.split())))


def escaped(text: str) -> str:
    return html.escape(text).replace("\n", "&#10;")


def badge_html(text: str, tone: Tone) -> str:
    return f'<span class="ec-badge ec-{tone}">{escaped(text)}</span>'


def dot_html(colour: str) -> str:
    return f'<span class="ec-dot" style="background:{colour}"></span>'


def heading(title: str, subtitle: str = "", badge: tuple[str, Tone] | None = None) -> None:
    line = f"<h1>{escaped(title)}</h1>{badge_html(*badge) if badge else ''}"
    st.html(
        f'<div class="ec-heading"><div class="ec-line">{line}</div>'
        f'<div class="ec-muted">{escaped(subtitle)}</div></div>'
    )


def muted(text: str) -> None:
    st.html(f'<div class="ec-sub">{escaped(text)}</div>')


def _content(text: str | Sequence[Piece]) -> str:
    pieces = [(text, False)] if isinstance(text, str) else text
    parts = (f"<mark>{escaped(piece)}</mark>" if is_marked else escaped(piece) for piece, is_marked in pieces)
    return "".join(parts) or '<span class="ec-muted">(empty)</span>'


def block(label: str, text: str | Sequence[Piece]) -> None:
    st.html(f'<div class="ec-label">{escaped(label)}</div><div class="ec-text">{_content(text)}</div>')


def folded(label: str, text: str) -> None:
    st.html(
        f'<details><summary class="ec-label">{escaped(label)}</summary>'
        f'<div class="ec-text">{_content(text)}</div></details>'
    )


def bubble(speaker: Literal["user", "track"], text: str | Sequence[Piece]) -> None:
    st.html(
        f'<div class="ec-bubble ec-{speaker}" aria-label="{speaker}">'
        f'<div class="ec-text">{_content(text)}</div></div>'
    )


def diff(lines: Sequence[str]) -> None:
    kinds = {"+": "ec-added", "-": "ec-removed"}
    rows = "".join(f'<div class="{kinds.get(line[:1], "")}">{escaped(line)}</div>' for line in lines)
    st.html(f'<div class="ec-text ec-diff">{rows}</div>')


def notice(text: str, tone: Tone = "info", *, lead: str = "") -> None:
    role = "alert" if tone == "bad" and not lead else "status"
    opening = f'<div class="ec-lead">{escaped(lead)}</div>' if lead else ""
    st.html(f'<div class="ec-notice ec-{tone}" role="{role}">{opening}{escaped(text)}</div>')


def empty_state(title: str, explanation: str) -> None:
    st.html(
        f'<div class="ec-empty"><div class="ec-lead">{escaped(title)}</div>'
        f'<div class="ec-muted">{escaped(explanation)}</div></div>'
    )


def tiles(entries: Sequence[tuple[str, str, str]], columns: int | None = None) -> None:
    """Each entry is a label, a figure and a line below it."""
    cards = (
        f'<div class="ec-tile" role="group" aria-label="{escaped(label)}">'
        f'<div class="ec-label">{escaped(label)}</div>'
        f'<div class="ec-figure">{escaped(figure)}</div><div class="ec-sub">{escaped(detail)}</div></div>'
        for label, figure, detail in entries
    )
    layout = f' style="grid-template-columns:repeat({columns},1fr)"' if columns else ""
    st.html(f'<div class="ec-tiles"{layout}>{"".join(cards)}</div>')


def moment(when: datetime) -> str:
    """In the browser's time zone."""
    local = when.astimezone(timezone(-timedelta(minutes=st.context.timezone_offset or 0)))
    return f"{local.day} {local:%b %Y, %H:%M}"
