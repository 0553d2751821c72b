"""The shop's settings."""

from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt

from helpkin import Section
from helpkin.policies import Amount, Limit

Reason = Literal["duplicate", "defective", "not_received", "not_as_described", "billing_error", "changed_mind", "other"]
Tier = Annotated[str, BeforeValidator(lambda tier: str(tier).casefold())]


class RefundRules(Section):
    auto_limit: Limit = Decimal("100.00")
    """The most that a customer may confirm without staff; 0 sends every refund to staff.

    Like every limit, it may be given by currency: `{ USD = "100.00", EUR = "90.00" }`.
    """
    by_reason: dict[Reason, Limit] = Field(default_factory=dict)
    """Other limits by reason, such as `{ defective = "200.00" }`. The reason is the customer's word, unverified."""
    by_tier: dict[Tier, Limit] = Field(default_factory=dict)
    """Other limits by customer tier. Where a reason and a tier both have one, the higher holds, unless one is 0."""
    daily_auto_total: Limit = Decimal("1000.00")
    """The most that the whole desk refunds in a day without staff."""
    window_days: NonNegativeInt = 30
    """Days from payment or delivery within which no staff are needed."""
    repeat_days: Annotated[int, Field(ge=0, le=400)] = 180
    """A customer's second refund within this many days goes to staff."""


class ReturnRules(Section):
    window_days: NonNegativeInt = 30
    """Days from delivery within which items can be returned or exchanged."""
    transit_days: NonNegativeInt = 14
    """Days for a return to arrive. Only then are staff reminded of its card, and `approval_days` counted."""
    discount_percent: Annotated[int, Field(ge=0, le=100)] = 15
    """The one discount that a customer may be offered after that; 0 for none."""


class ShopRules(Section):
    top_tiers: frozenset[Tier] = frozenset({"vip", "premium", "gold", "platinum", "enterprise"})
    """Customers of these tiers get high priority."""
    large_order: Amount = Decimal(300)
    """An order above this, in the desk's currency, gets high priority."""


class ShopSettings(Section):
    refunds: RefundRules = RefundRules()
    returns: ReturnRules = ReturnRules()
    shop: ShopRules = ShopRules()
