"""Showing text as text. Streamlit reads Markdown nearly everywhere, so users' words go through here."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Literal

import streamlit as st
from markupsafe import Markup

from evalcore.display import parts
from evalcore.display.answers import plain_html
from evalcore.display.labels import Tone
from evalcore.display.markup import html

ASSETS = Path(__file__).parents[1] / "assets"

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Arrows, emoji codes and links are found after escapes are read, so an invisible joiner breaks them up.
_REWRITTEN = re.compile(r"(?<=[-<>~])(?=[-=>])|(?<=[:@])(?=\S)|(?<=www)(?=\.)")


def plain(text: str) -> str:
    """For a widget's label, which cannot be anything but Markdown."""
    return _PUNCTUATION.sub(r"\\\g<0>", _REWRITTEN.sub("\u2060", " ".join(text.split())))


def show(*pieces: Markup) -> None:
    if markup := html(t"{pieces}"):
        # Streamlit takes away the indentation that lines share.
        st.html(f'<div class="ec-stack">{markup}</div>'.replace("\n", "&#10;"))


def heading(title: str, subtitle: str = "", badge: tuple[str, Tone] | None = None) -> None:
    line = html(t'<div class="ec-line"><h1>{title}</h1>{badge and parts.badge(*badge)}</div>')
    show(html(t'<div class="ec-heading">{line}<div class="ec-muted">{subtitle}</div></div>'))


def muted(text: str) -> None:
    show(parts.note(text))


def block(label: str, text: str) -> None:
    show(html(t'<div><div class="ec-label">{label}</div>{_content(text)}</div>'))


def _content(text: str) -> Markup:
    return text if isinstance(text, Markup) else plain_html(text)


def folded(label: str, text: str) -> None:
    show(html(t'<details><summary class="ec-label">{label}</summary>{plain_html(text)}</details>'))


def bubble(speaker: Literal["user", "track"], text: str) -> None:
    show(html(t'<div class="ec-bubble ec-{speaker}" aria-label="{speaker}">{_content(text)}</div>'))


def diff(lines: Sequence[str]) -> None:
    kinds = {"+": "ec-added", "-": "ec-removed"}
    rows = (html(t'<div class="{kinds.get(line[:1])}">{line}</div>') for line in lines)
    show(html(t'<div class="ec-text ec-diff">{rows}</div>'))


def notice(text: str, tone: Tone = "info", *, lead: str = "") -> None:
    show(parts.notice(text, tone, lead))


def empty_state(title: str, explanation: str) -> None:
    lines = html(t'<div class="ec-lead">{title}</div><div class="ec-muted">{explanation}</div>')
    show(html(t'<div class="ec-empty">{lines}</div>'))


def tiles(entries: Sequence[tuple[str, str, str]]) -> None:
    """Each entry is a label, a figure and a line below it."""
    show(parts.tiles(entries))


def moment(when: datetime) -> str:
    """In the browser's time zone."""
    local = when.astimezone(timezone(-timedelta(minutes=st.context.timezone_offset or 0)))
    return f"{local.day} {local:%b %Y, %H:%M}"
