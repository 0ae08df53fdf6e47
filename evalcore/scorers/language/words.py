"""A text as words, with the spellings of numbers, dates and negation made alike."""

import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import snowballstemmer

from evalcore.parsing.dates import names_of, respell_dates
from evalcore.parsing.numbers import Number, split_at_numbers


def _listed(words: str) -> tuple[str, ...]:
    return tuple(words.split())


_MONTHS = tuple(map(str.lower, names_of("months")))
_WEEKDAYS = tuple(map(str.lower, names_of("days")))
_DAYS = {spelling: day for day in _WEEKDAYS for spelling in (day, f"{day}s")}
_DAYS |= {"mon": "monday", "tue": "tuesday", "thu": "thursday", "fri": "friday"}
_ORDINALS = _listed("first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth")
# These can stand for a number, but are as often just words.
_LOOSE = {word: at for at, word in enumerate(_ORDINALS, 1)} | {"single": 1, "once": 1, "twice": 2, "half": 50}
# Months have no fixed length, so they are counted apart, below zero.
_SPANS = {"second": 1, "minute": 60, "min": 60, "hour": 3600, "hr": 3600, "day": 86400, "week": 604800}
_SPANS |= {"month": -1, "year": -12}
_UNITS = {
    spelling: spellings.partition("/")[0]
    for spellings in _listed(
        "percent dollar/usd euro/eur pound/gbp/lb yen/jpy cent kilogram/kg/kilo gram/g milligram/mg ounce/oz "
        "kilometre/kilometer/km metre/meter centimetre/centimeter/cm "
        "millimetre/millimeter/mm mile foot/feet/ft "
        "inch/inches litre/liter/l millilitre/milliliter/ml "
        "gallon kilobyte/kb megabyte/mb gigabyte/gb terabyte/tb"
    )
    for singular in spellings.split("/")
    for spelling in (singular, f"{singular}s")
}
_ROMAN = {
    text: at for at, text in enumerate(_listed("I II III IV V VI VII VIII IX X XI XII XIII XIV XV XVI"), 1)
}
_PERCENTS = {"quarter": 25, "fifth": 20, "tenth": 10}
_CURRENCIES = {"$": "dollars", "€": "euros", "£": "pounds", "¥": "yen"}
_NEGATIONS = frozenset(_listed("not no never none neither nor nobody nothing without"))
_FUNCTION_WORDS = frozenset(
    _listed(
        "a an the and or but so as of to in on at by for from with into than that this these those there "
        "it its is are was were be been being am do does did has have had will would shall should can could "
        "may might i me my we us our you your he him his she her they them their who whom whose which what "
        "when where how also just any some very well yes unfortunately then about s ll ve re d m longer"
    )
)

_MONTH = re.compile(
    rf"(?<=\d )(?:of )?({'|'.join(month[:3] for month in _MONTHS)})t?\b\.?"
    rf"|\b({'|'.join(month[:3] for month in _MONTHS)})t?\b\.?(?= \d)|(?<=\b(?:in|of|to) )(may)\b",
    re.I,
)
# Either of its first numbers may be the day, so each stands alone.
_UNSETTLED_DATE = re.compile(r"\b(\d\d?)([/.])(\d\d?)\2(\d{4})\b")
_TIME = re.compile(r"\b(\d\d?)(?:[:.](\d\d))? ?([ap])\.?m\b|\b(\d\d?):(\d\d)\b|\b(noon|midnight)\b", re.I)
_RESPELLINGS: list[tuple[re.Pattern[str], Any]] = [
    (re.compile(pattern, re.I), spelling)
    for pattern, spelling in (
        (r"(?<=\d)(st|nd|rd|th)\b", ""),
        (r"([$€£]\d[\d.]*)m\b", r"\1 million"),
        (r"\b(cannot|ca ?n['’]t)\b", "can not"),
        (r"\bwo ?n['’]t\b", "will not"),
        (r"n['’]t\b", " not"),
        (r"\bnot (only|just)\b|\bno (problem|worries)\b|\bno\.(?= ?\d)", ""),
        (r"(\d) (dollars?|euros?) and (\d\d) cents\b", r"\1.\3 \2"),
        (
            r"\b(a|one)[ -](quarter|fifth|tenth) of\b(?! a \w+illion)",
            lambda part: f"{_PERCENTS[part[2].lower()]} percent of",
        ),
        # Joined, as check-in and check-out would otherwise both be read as "check".
        (r"(?<=[a-z])-(in|out|on|off|up)\b", r"\1"),
        (r"\bnon-?(?=[a-z]+[ai]ble\b)|\bnon-", "not "),
        (r"(?<![-=])>(?= ?[$€£]?\d)", " more than "),
        (r"<(?= ?[$€£]?\d)", " less than "),
        (
            r"(?-i:\b(A|B|AB|O)([-+]))(?!\w)",
            lambda kind: f"{kind[1]} {'positive' if kind[2] == '+' else 'negative'}",
        ),
        (
            r"(?-i:(?<=[a-z] )(I{2,3}|I?V|VI{1,3}|I?X|X[IV]{1,4}))\b(?!-)",
            lambda numeral: str(_ROMAN.get(numeral[0], numeral[0])),
        ),
        (r"%|\bper cent\b", " percent "),
        (r"\bminus (?=\d)", "-"),
    )
]
_TOKEN = re.compile(r"\b[a-z](?:\+\+|#)|[^\W_]+|[,;:.!?()—]")

Kind = Literal["content", "function", "negation", "pause", "number", "loose", "month", "weekday", "time"]


class Word(NamedTuple):
    """`key` is equal for two spellings of one word or value."""

    key: str
    kind: Kind
    written: str
    # Of a number that counts time, so that two weeks are 14 days.
    span: Fraction | None = None
    # Of a number of kilograms, dollars and the like.
    unit: str | None = None

    @property
    def is_fact(self) -> bool:
        return self.kind in ("number", "month", "weekday", "time")

    @property
    def has_meaning(self) -> bool:
        return self.kind not in ("function", "negation", "pause")

    def equals(self, other: Word) -> bool:
        if self.span and other.span:
            return self.span == other.span
        return self.key == other.key and (self.unit == other.unit or not (self.unit and other.unit))


Words = tuple[Word, ...]


@lru_cache(maxsize=20_000)
def words_of(text: str) -> Words:
    tokens = list(_tokens(text))
    words: list[Word] = []
    for at, token in enumerate(tokens, 1):
        if token in ("a", "an") and tokens[at : at + 1] and tokens[at] in _SPANS:
            token = Number(Fraction(1), token)
        if isinstance(token, Number):
            span = _span(token.value, tokens[at : at + 2])
            # The "a" of "twice a day" and the "one" of "one of them" are not quantities.
            is_loose = token.written in ("a", "an") or (token.written.lower() == "one" and not span)
            unit = next((token for token in tokens[at : at + 2] if span and _is_time_unit(token)), None)
            unit = unit or next((token for token in tokens[at : at + 1] if token in _UNITS), None)
            written = f"{token.written} {unit}" if unit else token.written
            kind: Kind = "loose" if is_loose else "number"
            words.append(
                Word(str(token.value), kind, written, span, "time" if span else _UNITS.get(str(unit)))
            )
        else:
            words.append(_word(token, tokens[at : at + 1]))
    return tuple(words)


def meaning_of(words: Words) -> list[Word]:
    return [word for word in words if word.has_meaning]


def _tokens(text: str) -> Iterator[str | Number]:
    text = " ".join(text.split())
    for pattern, spelling in _RESPELLINGS:
        text = pattern.sub(spelling, text)
    text = respell_dates(text, lambda day: f"{_MONTHS[day.month - 1]} {day.day} ; {day.year}")
    text = _MONTH.sub(_in_full, _UNSETTLED_DATE.sub(r"\1 ; \3 ; \4", text))
    end = 0
    for time in _TIME.finditer(text):
        yield from _plain_tokens(text[end : time.start()])
        yield _clock(time)
        end = time.end()
    yield from _plain_tokens(text[end:])


def _plain_tokens(text: str) -> Iterator[str | Number]:
    before = ""
    for part in split_at_numbers(text):
        if isinstance(part, Number):
            yield part
            if sign := next((sign for sign in _CURRENCIES if sign in f"{before[-1:]}{part.written}"), None):
                yield _CURRENCIES[sign]
        else:
            before = part
            letters = unicodedata.normalize("NFKD", part.casefold())
            yield from _TOKEN.findall(
                "".join(letter for letter in letters if not unicodedata.combining(letter))
            )


def _in_full(match: re.Match[str]) -> str:
    start = (match[1] or match[2] or match[3]).lower()
    # The month gets a key of its own, so that it does not match the verb "may".
    return "maymonth" if start == "may" else next(month for month in _MONTHS if month.startswith(start))


def _clock(time: re.Match[str]) -> str:
    if time[6]:
        return f"{12 * (time[6].lower() == 'noon')}:00"
    if time[3]:
        return f"{int(time[1]) % 12 + 12 * (time[3].lower() == 'p')}:{time[2] or '00'}"
    return f"{int(time[4]) % 24}:{time[5]}"


def _is_time_unit(token: str | Number) -> bool:
    return isinstance(token, str) and token.removesuffix("s") in _SPANS


def _span(count: Fraction, following: list[str | Number]) -> Fraction | None:
    for token in following:
        if _is_time_unit(token):
            return count * _SPANS[str(token).removesuffix("s")]
        if token not in ("business", "working", "calendar", "full"):
            break
    return None


def _word(token: str, following: list[str | Number]) -> Word:
    if token[0].isdigit() and ":" in token:
        return Word(token, "time", token)
    if not token[0].isalnum():
        return Word(token, "pause", token)
    # "No, you can't" has one negation, not two.
    if token in _NEGATIONS and not (token == "no" and following in ([], [","], ["."], ["!"], ["—"])):
        return Word("not", "negation", token)
    if token in _FUNCTION_WORDS or token == "no":
        return Word(token, "function", token)
    if token in _MONTHS or token == "maymonth":
        return Word(token, "month", token.removesuffix("month").capitalize())
    if token in _DAYS:
        return Word(_DAYS[token], "weekday", token.capitalize())
    if token in _LOOSE:
        return Word(str(_LOOSE[token]), "loose", token)
    return Word(_stem(_UNITS.get(token, token)), "content", token)


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A stemmer keeps state while it works, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))
