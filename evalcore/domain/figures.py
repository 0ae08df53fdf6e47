"""How figures are written, the same on pages and in the terminal."""

import math
from typing import Literal

Unit = Literal["share", "number", "count", "milliseconds", "dollars"]

UNKNOWN = "unknown"


def percent(rate: float | None) -> str:
    if rate is None:
        return "–"
    # Rounding must not make a run with failures look perfect, or one with passes look empty.
    return f"{min(max(rate, 0.001), 0.999) if 0 < rate < 1 else rate:.1%}"


def points(difference: float) -> str:
    digits = 2 if 0 < abs(difference) < 0.001 else 1
    return f"{difference * 100:+.{digits}f}".replace("-", "−")


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.4f}" if 0.045 < p < 0.055 else f"p = {p:.3f}"


def dollars(cost: float | None) -> str:
    if cost is None:
        return UNKNOWN
    if 0 < cost < 0.0001:
        return "< $0.0001"
    return f"${cost:,.4f}".removesuffix("00") if 0 < cost < 1 else f"${cost:,.2f}"


def per_thousand(cost: float) -> str:
    """What 1,000 cost, from the cost of one, which is often far below a cent."""
    cost *= 1000
    return f"${cost:.{1 - math.floor(math.log10(cost))}f}" if 1e-9 < cost < 0.1 else f"${cost:,.2f}"


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return UNKNOWN
    return f"{milliseconds / 1000:,.1f} s" if milliseconds >= 1000 else f"{milliseconds:.0f} ms"


def whole(count: int | None) -> str:
    return UNKNOWN if count is None else f"{count:,}"


def short_number(value: float) -> str:
    """To four digits, or all its whole ones."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def in_unit(value: float | None, unit: Unit) -> str:
    if value is None or unit == "share":
        return percent(value)
    if unit == "dollars":
        # What one case costs is often far below a cent.
        return f"${value:.{1 - math.floor(math.log10(value))}f}" if 1e-9 < value < 0.01 else dollars(value)
    if unit == "milliseconds":
        return f"{value:.2g} ms" if 0.001 < value < 9.95 else duration(value)
    if unit == "count":
        return f"{value:,.1f}".removesuffix(".0")
    return f"{value:.2g}" if 1e-9 < abs(value) < 0.001 else f"{value:,.{3 if abs(value) <= 1 else 2}f}"


def change_in_unit(change: float, unit: Unit) -> str:
    if unit == "share":
        return f"{points(change)} points"
    return f"{'−' if change < 0 else '+'}{in_unit(abs(change), unit)}"
