"""Stripe counts some currencies in other units than the desk does: it has 500 for 5 krónur, and we have 5."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from babel.numbers import get_currency_precision

from helpkin.core.state.money import Money

# Stripe lists UGX here too, but its special cases say that UGX, like ISK, is still sent with two decimals.
_DECIMALS = {
    **dict.fromkeys(("BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV"), 0),
    **dict.fromkeys(("XAF", "XOF", "XPF"), 0),
    **dict.fromkeys(("BHD", "JOD", "KWD", "OMR", "TND"), 3),
}


def paid(amount: int, currency: str) -> Money:
    """Convert an amount paid, rounding down where Stripe is finer than the desk, as with fractions of a forint."""
    return _money(amount, currency.upper(), ROUND_FLOOR)


def returned(amount: int, currency: str) -> Money:
    """Convert an amount refunded, rounding up so that what is left to refund is never overstated."""
    return _money(amount, currency.upper(), ROUND_CEILING)


def units(money: Money) -> int:
    """Convert money to the integer that Stripe expects."""
    return int(money.amount.scaleb(_DECIMALS.get(money.currency, 2)))


def _money(amount: int, currency: str, rounding: str) -> Money:
    minor = Decimal(amount).scaleb(get_currency_precision(currency) - _DECIMALS.get(currency, 2))
    return Money(minor=int(minor.to_integral_value(rounding)), currency=currency)
