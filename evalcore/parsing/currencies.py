"""The signs and codes of currencies, as they stand beside an amount."""

import re

# What each sign can stand for.
SIGNS = {
    "€": "EUR",
    "£": "GBP",
    "$": "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP",
    "US$": "USD",
    "A$": "AUD",
    "AU$": "AUD",
    "C$": "CAD",
    "CA$": "CAD",
    "HK$": "HKD",
    "MX$": "MXN",
    "NT$": "TWD",
    "NZ$": "NZD",
    "R$": "BRL",
    "S$": "SGD",
    "SG$": "SGD",
    "¥": "JPY CNY",
    "円": "JPY",
    "元": "CNY TWD",
    "₩": "KRW",
    "원": "KRW",
    "₹": "INR",
    "Rs": "INR PKR LKR NPR",
    "Rp": "IDR",
    "RM": "MYR",
    "Fr": "CHF",
    "kr": "SEK NOK DKK ISK",
    "zł": "PLN",
    "Kč": "CZK",
    "Ft": "HUF",
    "₺": "TRY",
    "₽": "RUB",
    "฿": "THB",
    "₱": "PHP",
    "₫": "VND",
    "₪": "ILS",
}
# Not every code, as some are words or open an article's number.
_CODES = {"ZAR", "AED", "SAR", *" ".join(SIGNS.values()).split()} - {"TRY", "PHP", "COP", "RUB", "ARS"}
SIGN = "|".join(map(re.escape, sorted(SIGNS, key=len, reverse=True)))
SIGN_OR_CODE = f"{'|'.join(sorted(_CODES))}|{SIGN}"
