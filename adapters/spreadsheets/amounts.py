"""Amounts as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

from babel.numbers import get_currency_precision, list_currencies

from helpkin.adapters.spreadsheets.text import BadCellError, Cell, text_of
from helpkin.core.state.money import BadAmountError, Money

_SIGNS = {
    "$": "USD CAD AUD NZD SGD HKD MXN ARS CLP COP TWD",
    "¥": "JPY CNY",
    "KR": "SEK NOK DKK ISK",
    "FR": "CHF",
    "€": "EUR",
    "£": "GBP",
    "₹": "INR",
    "₩": "KRW",
    "₺": "TRY",
    "₪": "ILS",
    "₽": "RUB",
    "₴": "UAH",
    "₦": "NGN",
    "₱": "PHP",
    "₫": "VND",
    "฿": "THB",
    "円": "JPY",
    "ZŁ": "PLN",
    "KČ": "CZK",
    "US$": "USD",
    "CA$": "CAD",
    "A$": "AUD",
    "AU$": "AUD",
    "NZ$": "NZD",
    "HK$": "HKD",
    "MX$": "MXN",
    "R$": "BRL",
}
_AMOUNT = re.compile(r"([^\d.,]{0,6}?(?:\. )?) *([.,]?\d(?:[\d.,'’ ]{0,30}\d)?(?:E[+-]?\d\d?)?) *(\D{0,6})")
_USUAL = re.compile(r"[0-9]+\.[0-9][0-9]?")
_EXPONENT = re.compile(r"\d(?:[.,]\d+)?E[+-]?\d\d?")
# Thousands come in threes, and lakhs in twos before the last three.
_FORMS = {
    point: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{group}'’ ]\d{{2,3}})*[{group}'’ ]\d{{3}})(?:[{point}](\d+))?")
    for point, group in (".,", ",.")
}
_NOT_AN_AMOUNT = "is not an amount. Write it like 49.99."


@lru_cache(maxsize=256)
def currencies_for(sign: str) -> tuple[str, ...]:
    """Return the currencies that a code or a symbol can stand for."""
    sign = unicodedata.normalize("NFKC", sign).upper().strip(" .")
    return (sign,) if sign in list_currencies() else tuple(_SIGNS.get(sign, "").split())


class Amount:
    """A cell's number under each decimal mark that can read it, and the currency sign beside it."""

    __slots__ = ("readings", "sign")

    def __init__(self, cell: Cell) -> None:
        self.sign = ""
        self.readings: dict[str, str] = {}
        if isinstance(cell, Decimal):
            if abs(cell.adjusted()) < 30:
                self.readings = dict.fromkeys(_FORMS, f"{cell:f}")
        elif _USUAL.fullmatch(cell):
            self.readings["."] = cell
        elif found := _AMOUNT.fullmatch(unicodedata.normalize("NFKC", text_of(cell)).upper()):
            before, number, after = found.groups()
            self.sign = (before + after).strip()
            if _EXPONENT.fullmatch(number):
                self.readings = dict.fromkeys(_FORMS, f"{Decimal(number.replace(',', '.')):f}")
                return
            for point, form in _FORMS.items():
                if parts := form.fullmatch(number):
                    whole = "".join(filter(str.isdigit, parts[1])) or "0"
                    self.readings[point] = f"{whole}.{parts[2] or 0}"

    def money(self, currency: str, point: str | None, negative_hint: str) -> Money:
        """Return the amount, or raise `BadCellError`. `point` is the decimal mark that the rest of the file uses."""
        try:
            money = Money.parse(self._number(currency, point), currency)
        except BadAmountError as error:
            raise BadCellError(f"cannot be used. {error}") from error
        if money.minor < 0 or not set(self.sign).isdisjoint("-−("):
            raise BadCellError(f"is negative. {negative_hint}")
        if self.sign and currency not in currencies_for(self.sign):
            raise BadCellError(f"is not in {currency}." if currencies_for(self.sign) else _NOT_AN_AMOUNT)
        return money

    def _number(self, currency: str, point: str | None) -> str:
        numbers = set(self.readings.values())
        if not numbers:
            raise BadCellError(_NOT_AN_AMOUNT)
        if len(numbers) == 1:
            return numbers.pop()
        if point:
            return self.readings[point]
        # Only the shape 1,234 or 1.234 is left.
        small, large = sorted(numbers, key=Decimal)
        decimals = get_currency_precision(currency)
        if decimals == 0:
            return large
        if decimals == 3 and self.readings["."] == small:
            return small
        raise BadCellError(
            f"could be {Decimal(large):.0f} or {small}, and no other amount in the file settles which. "
            "Save the column with two decimals."
        )


def infer_decimal_mark(amounts: Iterable[Amount]) -> str | None:
    """Return the decimal mark that these amounts prove, or None if they prove neither or both."""
    points = {point for amount in amounts if len(amount.readings) == 1 for point in amount.readings}
    return points.pop() if len(points) == 1 else None
