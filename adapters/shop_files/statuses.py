"""The words that files use for a state. Any other word is an error."""

from collections.abc import Mapping
from typing import Literal

InvoiceStatus = Literal["paid", "open", "failed", "void", "refunded"]
OrderStatus = Literal["unpaid", "processing", "shipped", "delivered", "cancelled", "refunded"]


def _by_word[T](words: Mapping[T, str]) -> dict[str, T]:
    return {word: meaning for meaning, text in words.items() for word in text.split()}


UNKNOWN = "unknown"
"""In the refunded column: the source could not show refunds."""
PARTLY_REFUNDED = ("partiallyrefunded", "partlyrefunded", "partialrefund")
DISPUTED = ("disputed", "chargeback")
_PAID = " ".join(("paid succeeded settled captured", *PARTLY_REFUNDED, *DISPUTED))
_UNPAID = "unpaid notpaid pendingpayment awaitingpayment paymentpending partiallypaid authorized authorised"
_CANCELLED = "cancelled canceled void voided"

_INVOICE: dict[InvoiceStatus, str] = {
    "paid": _PAID,
    "open": f"open {_UNPAID} pending due overdue pastdue sent draft uncaptured incomplete processing "
    "requirespaymentmethod requiresaction requiresconfirmation requirescapture",
    "failed": "failed declined blocked uncollectible",
    "void": f"{_CANCELLED} expired reversed",
    "refunded": "refunded fullyrefunded refundpending",
}
INVOICE = _by_word(_INVOICE)

_ORDER: dict[OrderStatus, str] = {
    "unpaid": f"{_UNPAID} failed",
    "processing": f"processing {_PAID} pending processed confirmed open new unfulfilled unshipped partial "
    "partiallyfulfilled onhold scheduled inprogress",
    # Fulfilled and completed orders have left the shop. Nothing says that they arrived.
    "shipped": "shipped fulfilled completed complete dispatched sent intransit outfordelivery",
    "delivered": "delivered",
    "cancelled": f"{_CANCELLED} restocked",
    "refunded": "refunded fullyrefunded",
}
ORDER = _by_word(_ORDER)

YES_OR_NO = _by_word({True: "true yes y 1", False: "false no n 0"})
DISPUTE = YES_OR_NO | _by_word(
    {True: "needsresponse underreview lost warningneedsresponse warningunderreview", False: "won warningclosed"}
)
