"""The locale of a workbook's formats. A file stores them in one spelling, and Excel shows them in another."""

import re
from functools import cache
from locale import windows_locale
from typing import NamedTuple

from evalcore.domain.errors import InputError

_STATED = re.compile(r"\[\$[^\]-]*-(?:(?P<code>[0-9A-Fa-f]{3,8})|(?P<tag>[a-z]{2,3}(?:-\w+)*))[\],]")
# What nobody writes in English: a currency sign after the amount, and a slash before a space in a date.
_FOREIGN = re.compile(r'[0#][\\ "\xa0]*(?:\[\$)?(?:[€₽₺]|zł|Kč|kr|Ft)|[dm]/\\? ')


class Spelling(NamedTuple):
    language: str = "en"
    decimal: str = "."
    group: str = ","
    date_mark: str = "/"


@cache
def spelling_of(number_format: str, of_workbook: str | None) -> Spelling:
    """`of_workbook` counts for a format that states no locale and is not English."""
    if stated := _stated(number_format):
        return _spelling(stated[0])
    if not _FOREIGN.search(number_format):
        return Spelling()
    if of_workbook is None:
        raise InputError(
            "The workbook does not say in which language its amounts or dates are written, such as "
            "1.234,50 € or 1,234.50 €. Give its locale, such as de or en.",
            option="locale",
        )
    return _spelling(of_workbook)


def locale_among(styles: str) -> str | None:
    """The only one besides English that a workbook's formats state. English ones occur in any workbook."""
    found = {stated.partition("_")[0]: stated for stated in _stated(styles) if not stated.startswith("en")}
    return found.popitem()[1] if len(found) == 1 else None


def _stated(formats: str) -> list[str]:
    # The low half of a code is the locale; the rest picks a calendar and digits.
    names = (
        found["tag"] or windows_locale.get(int(found["code"], 16) & 0xFFFF)
        for found in _STATED.finditer(formats)
    )
    return [name.replace("-", "_") for name in names if name and _is_known(name)]


def _is_known(name: str) -> bool:
    from babel.localedata import exists

    return exists(name.replace("-", "_"))


@cache
def _spelling(name: str) -> Spelling:
    from babel import Locale, numbers

    if not _is_known(name := name.strip().replace("-", "_")):
        raise InputError(f"'{name}' is no locale. Give one such as de, de-CH or en.", option="locale")
    locale = Locale.parse(name)
    # English formats are shown as they are stored.
    if locale.language == "en":
        return Spelling()
    mark = re.search(r"[./-]", locale.date_formats["short"].pattern)
    signs = numbers.get_decimal_symbol(locale), numbers.get_group_symbol(locale)
    return Spelling(locale.language, *signs, mark[0] if mark else "/")
