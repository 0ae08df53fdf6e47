"""A spreadsheet cell's value as the sheet shows it."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import pairwise

from evalcore.formats.tables.sheet_locales import Spelling, spelling_of
from evalcore.parsing.dates import names_of

_TOKEN = re.compile(
    r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|General|AM/PM|[0#?][0#?,.]*(?:E[+-]0+)?|\.[0#]+|y+|m+|d+|h+|s+|.', re.I
)
_SECTION = re.compile(r'(?:"[^"]*"|\\.|[^;])+')
# Excel shows these built-in formats in the reader's own locale, so the unambiguous form stands in.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_DOUBTFUL = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


def shown(value: object, number_format: str, locale: str | None = None) -> str:
    """`locale` is the workbook's, where it is known."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        is_plain = number_format in ("General", "@")
        return (
            _general(value) if is_plain else _number(value, number_format, spelling_of(number_format, locale))
        )
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (
            f":{seconds:02}" if "s" in number_format.lower() else ""
        )
    if isinstance(value, time):
        value = datetime.combine(date(1900, 1, 1), value)
    if isinstance(value, datetime):
        return _moment(
            value, _LOCAL_DATES.get(number_format, number_format), spelling_of(number_format, locale)
        )
    return "" if value is None else str(value)


def _general(value: float) -> str:
    # A sheet keeps 15 digits, which is why 0.1 + 0.2 shows as 0.3.
    return str(value) if isinstance(value, int) else format(Decimal(f"{value:.15g}"), "f")


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].split("-")[0]
    if token[0] in "[_*" and len(token) > 1:
        return ""
    return token[1:-1] if token[0] == '"' else token.removeprefix("\\")


def _number(value: float, number_format: str, spelling: Spelling) -> str:
    sections = _SECTION.findall(number_format) or ["General"]
    index = 1 if value < 0 and len(sections) > 1 else 2 if value == 0 and len(sections) > 2 else 0
    tokens = _TOKEN.findall(sections[index])
    digits = [token for token in tokens if token[0] in "0#?" or token.startswith((".0", ".#"))]
    if "/" in tokens or re.search(r"\[[<>=]", number_format):
        return _general(value)
    size = Decimal(_general(abs(value))) * 100 ** tokens.count("%")
    text = _digits(size, "".join(digits)) if digits else ""
    text = text if spelling == Spelling() else _respelled(text, spelling)
    parts = []
    # From the right, as a pattern such as 000-0000 is filled.
    for position in reversed(range(len(tokens))):
        token = tokens[position]
        if token in digits:
            is_first = not any(earlier in digits for earlier in tokens[:position])
            text, taken = ("", text) if is_first else (text[: -len(token)], text[-len(token) :])
            parts.append(taken)
        else:
            parts.append(_general(abs(value)) if token.lower() == "general" else _literal(token))
    return ("-" if value < 0 and index == 0 else "") + "".join(reversed(parts)).strip()


def _respelled(number: str, spelling: Spelling) -> str:
    # With one separator before three digits, the text around it would decide what it means.
    if _DOUBTFUL.fullmatch(number):
        number = number.replace(",", "") if "," in number else f"{number}0"
    return number.translate({ord("."): spelling.decimal, ord(","): spelling.group})


def _digits(size: Decimal, pattern: str) -> str:
    pattern, _, exponent = pattern.upper().partition("E")
    size /= 1000 ** (len(pattern) - len(pattern.rstrip(",")))
    whole, _, decimals = pattern.rstrip(",").partition(".")
    if exponent:
        mantissa, _, power = f"{float(size):.{len(decimals)}E}".partition("E")
        return f"{mantissa}E{int(power):+0{len(exponent)}}"
    rounded = size.quantize(Decimal(10) ** -len(decimals), context=_ROUNDING)
    before, _, after = format(rounded, ",f" if "," in whole else "f").partition(".")
    before = before.lstrip("0").zfill(whole.count("0"))
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    return f"{before}.{after}" if after else before


def _moment(moment: datetime, number_format: str, spelling: Spelling) -> str:
    tokens = _TOKEN.findall(_SECTION.findall(number_format)[0])
    codes = [token.lower() for token in tokens]
    hour = (moment.hour - 1) % 12 + 1 if "am/pm" in codes else moment.hour
    units = [(at, code[0]) for at, code in enumerate(codes) if code[0] in "ymdhs"]
    # An m is minutes after hours or before seconds, and months elsewhere.
    minutes = {at for (_, before), (at, unit) in pairwise(units) if (before, unit) == ("h", "m")}
    minutes |= {at for (at, unit), (_, after) in pairwise(units) if (unit, after) == ("m", "s")}

    def text(at: int, code: str) -> str:
        unit, width = code[0], len(code)
        if code == "am/pm":
            return "AM" if moment.hour < 12 else "PM"
        if code.startswith(".0"):
            return f".{moment.microsecond:06}"[:width]
        if unit == "y":
            return str(moment.year)[-2 if width <= 2 else 0 :]
        if unit in "md" and width > 2:
            part, place = ("months", moment.month - 1) if unit == "m" else ("days", moment.weekday())
            return names_of(part, spelling.language, "abbreviated" if width == 3 else "wide")[place].rstrip(
                "."
            )
        if code == "/":
            return spelling.date_mark
        numbers = {
            "m": moment.minute if at in minutes else moment.month,
            "d": moment.day,
            "h": hour,
            "s": moment.second,
        }
        return str(numbers[unit]).zfill(width) if unit in numbers else _literal(tokens[at])

    return "".join(text(at, code) for at, code in enumerate(codes))
