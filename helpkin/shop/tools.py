"""The shop's tools."""

from collections.abc import Callable
from typing import Annotated

from pydantic import BeforeValidator, Field, JsonValue

from helpkin import Context, Environment, ToolError, tool
from helpkin.policies import ActionRequest, Instead, MoreToDo, Proposal
from helpkin.shop.payments import own_invoices, own_orders, own_payments
from helpkin.shop.records import Invoice, Order, Service, Shop, Subscription
from helpkin.shop.settings import Reason, ShopSettings
from helpkin.shop.subscriptions import own_subscriptions

HowMany = Annotated[int, Field(description="How many, newest first.")]
# A model may send a number in spite of the schema. Its shortest spelling is the one that was written.
AmountText = Annotated[str, BeforeValidator(str), Field(description='In the payment\'s currency, such as "49.99".')]
Items = Annotated[list[str], Field(description="SKUs, one entry for each unit. Empty for the whole order.")]
_MOST = 50


def _serves(service: Service) -> Callable[[Environment], bool]:
    return lambda env: service in env.backend.serves


def _gives_discounts(env: Environment) -> bool:
    return "orders" in env.backend.serves and env.settings(ShopSettings).returns.discount_percent > 0


@tool(offered_if=_serves("invoices"))
async def lookup_invoices(ctx: Context[Shop], limit: HowMany = 10) -> list[Invoice]:
    """List this customer's invoices and charges, when the records that you were given do not reach far enough."""
    return await own_invoices(ctx.backend, ctx.person, min(max(limit, 1), _MOST))


@tool(offered_if=_serves("orders"))
async def order_history(ctx: Context[Shop], limit: HowMany = 10) -> list[Order]:
    """List this customer's orders, when the records that you were given do not reach far enough."""
    return await own_orders(ctx.backend, ctx.person, min(max(limit, 1), _MOST))


@tool(offered_if=_serves("orders"))
async def get_order(ctx: Context[Shop], order_id: str) -> Invoice | Order | ToolError:
    """Look up one of this customer's orders: items, status, tracking and dates."""
    found = await own_payments(ctx.backend, ctx.person, f"order {order_id}")
    return found[0] if found else ToolError(ctx.wording("refused.not_found"))


@tool(offered_if=_serves("subscription"))
async def get_subscription(ctx: Context[Shop]) -> list[Subscription]:
    """This customer's subscriptions."""
    return await own_subscriptions(ctx.backend, ctx.person)


@tool(proposes=True)
async def process_refund(
    ctx: Context[Shop],
    reference: Annotated[str, Field(description="An invoice or order id.")],
    amount: AmountText,
    reason: Annotated[str, Field(description="Why, in one line, for staff.")],
    category: Reason = "other",
    items: Annotated[tuple[str, ...], Field(description="SKUs, one for each unit, if not for the whole order.")] = (),
    instead: Instead = False,
    more_to_do: MoreToDo = False,
) -> Proposal | ToolError:
    """Propose a refund with nothing sent back. The desk checks it, then asks the customer or staff."""
    details: dict[str, JsonValue] = {"category": category, "items": [*items]}
    return await ctx.propose(ActionRequest("refund", reference, amount, reason, details, instead), more_to_do)


@tool(proposes=True, offered_if=_serves("orders"))
async def initiate_return(
    ctx: Context[Shop], order_id: str, items: Items, reason: str, instead: Instead = False, more_to_do: MoreToDo = False
) -> Proposal | ToolError:
    """Propose a return of delivered items. Their refund is part of it, and is paid once they are back."""
    return await ctx.propose(
        ActionRequest("return", order_id, reason=reason, details={"items": [*items]}, instead=instead), more_to_do
    )


@tool(proposes=True, offered_if=_serves("orders"))
async def request_exchange(
    ctx: Context[Shop],
    order_id: str,
    items: Items,
    wanted: Annotated[str, Field(description="What they want instead: a replacement, another size.")],
    reason: str,
    instead: Instead = False,
    more_to_do: MoreToDo = False,
) -> Proposal | ToolError:
    """Propose an exchange or a replacement, which staff then carry out."""
    details: dict[str, JsonValue] = {"items": [*items], "wanted": wanted[:300]}
    return await ctx.propose(
        ActionRequest("exchange", order_id, reason=reason, details=details, instead=instead), more_to_do
    )


@tool(proposes=True, offered_if=_gives_discounts)
async def offer_discount(ctx: Context[Shop], order_id: str, more_to_do: MoreToDo = False) -> Proposal | ToolError:
    """Offer a one-use discount code, once for each customer, when it is too late to return an order."""
    return await ctx.propose(ActionRequest("discount", order_id), more_to_do)


@tool(proposes=True, offered_if=_serves("subscription"))
async def cancel_subscription(
    ctx: Context[Shop],
    subscription_id: str = "",
    reason: str = "",
    instead: Instead = False,
    more_to_do: MoreToDo = False,
) -> Proposal | ToolError:
    """Propose cancelling at the end of the paid period. The id is needed only if they have several."""
    return await ctx.propose(ActionRequest("cancellation", subscription_id, reason=reason, instead=instead), more_to_do)


@tool(proposes=True, offered_if=_serves("subscription"))
async def change_subscription(
    ctx: Context[Shop],
    change: Annotated[str, Field(description="The plan or card change that they want. Never a card number.")],
    subscription_id: str = "",
    instead: Instead = False,
) -> dict[str, str] | Proposal | ToolError:
    """For a change of plan or card. Gives a link where they can make it, or else proposes a task for staff."""
    if "portal" in ctx.backend.serves and (link := await ctx.backend.portal_link(ctx.person.id)):
        return {"portal": link}
    request = ActionRequest("plan_change", subscription_id, details={"change": change[:300]}, instead=instead)
    return await ctx.propose(request)


TOOLS = [
    lookup_invoices,
    order_history,
    get_order,
    get_subscription,
    process_refund,
    initiate_return,
    request_exchange,
    offer_discount,
    cancel_subscription,
    change_subscription,
]
