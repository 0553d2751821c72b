"""Whole minor units with a currency. Amounts never pass through floats."""

import re
from decimal import Decimal

from babel.numbers import format_currency, get_currency_precision

from helpkin.core.state.base import Value

# After a comma, three digits could be thousands.
_PLAIN_NUMBER = re.compile(r"-?\d{1,12}(\.\d{1,12}|,\d{1,2})?", re.ASCII)


class BadAmountError(ValueError):
    """The text is not an amount. The message can be shown to whoever typed it."""


class TooPreciseError(BadAmountError):
    """The amount has more decimals than its currency."""


class Money(Value):
    minor: int
    currency: str

    @classmethod
    def parse(cls, amount: str | Decimal, currency: str) -> Money:
        text = amount.strip() if isinstance(amount, str) else f"{amount:f}"
        if not _PLAIN_NUMBER.fullmatch(text):
            raise BadAmountError("Write the amount as digits with a point for decimals, such as 49.99.")
        decimals = get_currency_precision(currency)
        minor = Decimal(text.replace(",", ".")).scaleb(decimals)
        if minor != int(minor):
            raise TooPreciseError(f"Amounts in {currency} have {decimals or 'no'} decimals.")
        return cls(minor=int(minor), currency=currency)

    @property
    def amount(self) -> Decimal:
        return Decimal(self.minor).scaleb(-get_currency_precision(self.currency))

    def shown(self, locale: str = "en") -> str:
        return format_currency(self.amount, self.currency, locale=locale)

    def of(self, minor: int) -> Money:
        """Return another amount in the same currency."""
        return Money(minor=minor, currency=self.currency)

    def __str__(self) -> str:
        return f"{self.amount} {self.currency}"
