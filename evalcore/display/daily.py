"""A chart of figures by day, as plain HTML. A page draws eight of these sooner than one of Plotly's."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

from markupsafe import Markup

from evalcore.display import parts
from evalcore.display.markup import html
from evalcore.domain.text import excerpt

_DATES_SHOWN = 4
# Marks closer than this share of the range have one label, as theirs would cover each other.
_LABEL_ROOM = 1 / 5
_LONGEST_LABEL = 6
# Half of each is a round figure too.
_ROUND_FIGURES = (1, 2, 3, 4, 5, 6, 8, 10)


class Series(NamedTuple):
    name: str
    colour: str
    # None where a day has no such figure.
    values: Sequence[float | None]


class Mark(NamedTuple):
    label: str
    hint: str


class Days(NamedTuple):
    dates: Sequence[date]
    marks: Mapping[date, Sequence[Mark]]
    # The first and the last day that are shaded.
    shaded: tuple[date, date] | None = None


def daily_chart(
    title: str,
    days: Days,
    series: Sequence[Series],
    text_of: Callable[[float], str],
    *,
    is_bars: bool = False,
    least_top: float = 0,
) -> Markup:
    """Bars are stacked. `text_of` writes a figure, and the axis goes at least to `least_top`."""
    of_day = list(zip(*(own.values for own in series), strict=True))
    heights = (
        [sum(filter(None, own)) for own in of_day]
        if is_bars
        else [value for own in of_day for value in own if value is not None]
    )
    if not (any(heights) if is_bars else heights):
        return html(
            t"<div>{parts.caption(title)}{parts.note('No turn in this range has this figure.')}</div>"
        )
    low, high = -_rounded_up(-min(heights)), _rounded_up(max(*heights, least_top))
    low, high = (low, high) if low < high else (0, 1)
    ticks = {share: text_of(low + (high - low) * share).replace(".0%", "%") for share in (0, 0.5, 1)}
    lines = [
        html(t'<div class="ec-y" style="bottom:{at:.0%}"><span>{ticks[at]}</span></div>') for at in ticks
    ]
    shapes = _bars(series, high) if is_bars else _lines(series, low, high)
    hints = [
        html(t'<div data-hint="{_hint(day, series, values, text_of)}"></div>')
        for day, values in zip(days.dates, of_day, strict=True)
    ]
    key = [html(t"<span>{parts.dot(own.colour)}{own.name}</span>") for own in series if series[1:]]
    return html(
        t'<div class="ec-daily"><div class="ec-key">{parts.caption(title)}{key}</div>',
        t'<div class="ec-plot" role="img" aria-label="{title}">{lines}{_along_the_days(days)}',
        t'<img src="{_picture(shapes, len(of_day))}" alt=""><div class="ec-days">{hints}</div></div></div>',
    )


def _picture(shapes: Iterator[str], days: int) -> str:
    """Streamlit takes SVG out of HTML, but shows it as an image."""
    frame = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 -2 {days} 104" preserveAspectRatio="none"'
    return "data:image/svg+xml," + quote(f"<svg {frame}>{''.join(shapes)}</svg>", safe=" ,=/")


def _hint(
    day: date, series: Sequence[Series], values: Sequence[float | None], text_of: Callable[[float], str]
) -> str:
    known = ((own.name, value) for own, value in zip(series, values, strict=True) if value is not None)
    return " · ".join([_day_text(day), *(f"{name}: {text_of(value)}" for name, value in known)])


def _rounded_up(value: float) -> float:
    if value <= 0:
        return 0
    scale = 10.0 ** math.floor(math.log10(value))
    return next(figure * scale for figure in _ROUND_FIGURES if figure * scale >= value * (1 - 1e-9))


def _day_text(day: date) -> str:
    return f"{day.day} {day:%b}"


def _bars(series: Sequence[Series], high: float) -> Iterator[str]:
    feet = [100.0] * len(series[0].values)
    for own in series:
        heights = [100 * (value or 0) / high for value in own.values]
        path = "".join(
            f"M{at + 0.12},{foot:.2f}h.76v{-height:.2f}h-.76z"
            for at, (foot, height) in enumerate(zip(feet, heights, strict=True))
            if height
        )
        feet = [foot - height for foot, height in zip(feet, heights, strict=True)]
        yield f'<path d="{path}" fill="{own.colour}"/>'


def _lines(series: Sequence[Series], low: float, high: float) -> Iterator[str]:
    for own in series:
        points = [
            "" if value is None else f"{at + 0.5},{100 * (high - value) / (high - low):.2f}"
            for at, value in enumerate(own.values)
        ]
        # A day with no figure breaks the line, and a stroke of no length is a dot.
        line = "".join(f"M{'L'.join(run)}" for is_known, run in groupby(points, bool) if is_known)
        dots = "".join(f"M{point}h.001" for point in points if point)
        for path, width in ((line, 2), (dots, 5 if len(points) < 40 else 3)):
            yield (
                f'<path d="{path}" fill="none" stroke="{own.colour}" stroke-width="{width}" '
                'stroke-linecap="round" stroke-linejoin="round" vector-effect="non-scaling-stroke"/>'
            )


def _along_the_days(days: Days) -> Iterator[Markup]:
    count, (first, last) = len(days.dates), days.shaded or (None, None)
    step, labelled = math.ceil(count / _DATES_SHOWN), list[float]()
    if first and last and (within := [at for at, day in enumerate(days.dates) if first <= day <= last]):
        left, right = within[0] / count, 1 - (within[-1] + 1) / count
        yield html(t'<div class="ec-shade" style="left:{left:.2%};right:{right:.2%}"></div>')
    # Of close marks, the one where the shading begins has the label, or else the newest.
    for at, day in sorted(enumerate(days.dates), key=lambda entry: (entry[1] != first, -entry[0])):
        middle = (at + 0.5) / count
        if (count - 1 - at) % step == 0:
            yield html(t'<div class="ec-x" style="left:{middle:.2%}">{_day_text(day)}</div>')
        if marks := days.marks.get(day):
            has_room = all(abs(middle - other) >= _LABEL_ROOM for other in labelled)
            labelled += [middle] * has_room
            named = ", ".join(mark.label for mark in marks if mark.label)
            label = excerpt(named, _LONGEST_LABEL) if has_room and named else "▾"
            hint = "\n".join(f"{_day_text(day)}: {mark.hint}" for mark in marks)
            yield html(
                t'<div class="ec-mark" style="left:{middle:.2%}"><span title="{hint}">{label}</span></div>'
            )
