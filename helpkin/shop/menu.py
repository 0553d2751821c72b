"""The shop in guided mode: the customer's own invoices and orders, as buttons."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import JsonValue

from helpkin.menus import CallTool, MenuContext, MenuStep, Screen, to_staff
from helpkin.shop.balance import shown_refunded, units
from helpkin.shop.records import Order, Paid, Subscription

_MOST_ITEMS = 12


def opening(ctx: MenuContext) -> MenuStep | None:
    """Start with the agent's list of invoices, or of orders if it handles returns."""
    first = "order_history" if "initiate_return" in ctx.tools else "lookup_invoices"
    listing = next((tool for tool in (first, "order_history") if tool in ctx.tools), None)
    return CallTool(tool=listing) if listing else None


def after(ctx: MenuContext, tool: str, result: Any) -> MenuStep | None:
    """Show a tool's result as a screen."""
    match tool:
        case "lookup_invoices" | "order_history":
            return _listing(ctx, tool, result)
        case "get_subscription":
            return _subscriptions(ctx, result)
        case "change_subscription":
            return Screen(text=ctx.wording("menu.portal", url=result["portal"]), solves=True)
    return None


def _listing(ctx: MenuContext, tool: str, payments: Sequence[Paid]) -> Screen:
    t = ctx.wording
    options: list[tuple[str, MenuStep]] = [
        (t("menu.label", id=payment.id, total=payment.total), _payment(ctx, payment)) for payment in payments
    ]
    if tool == "lookup_invoices":
        others = (("get_subscription", "menu.subscription"), ("order_history", "menu.orders"))
        options += [(t(label), CallTool(tool=other)) for other, label in others if other in ctx.tools]
    return Screen(text=t("menu.which" if payments else "menu.none"), options=tuple(options))


def _payment(ctx: MenuContext, payment: Paid) -> Screen:
    facts = {name: getattr(payment, name, None) for name in ("id", "total", "dated", "expected_on", "delivered_on")}
    if isinstance(payment, Order):
        about = ", ".join(item.name for item in payment.items)
        tracking = f"{payment.carrier} {payment.tracking}".strip()
    else:
        about, tracking = payment.description, ""
    text = ctx.wording(
        "menu.record", **facts, status=ctx.wording(f"menu.{payment.status}"), about=about, tracking=tracking
    )
    options = tuple(option for option in _remedies(ctx, payment) if option[1].tool in ctx.tools)
    return Screen(text=text, options=options, solves=True)


def _remedies(ctx: MenuContext, payment: Paid) -> Iterator[tuple[str, CallTool]]:
    t = ctx.wording
    left, reason = payment.total.of(payment.total.minor - shown_refunded(payment)), t("menu.reason")
    if payment.status in ("paid", "delivered", "shipped", "processing") and left.minor > 0:
        refund: dict[str, JsonValue] = {"reference": f"{payment.type} {payment.id}", "amount": str(left.amount)}
        yield t("menu.refund"), CallTool(tool="process_refund", arguments=refund | {"reason": reason})
    if isinstance(payment, Order) and payment.status == "delivered":
        order: dict[str, JsonValue] = {"order_id": payment.id, "reason": reason}
        yield t("menu.return"), CallTool(tool="initiate_return", arguments=order | {"items": []})
        for item in payment.items[:_MOST_ITEMS] if units(payment.items).total() > 1 else ():
            one = CallTool(tool="initiate_return", arguments=order | {"items": [item.sku]})
            yield t("menu.return_one", name=item.name), one
        yield t("menu.discount"), CallTool(tool="offer_discount", arguments={"order_id": payment.id})
    if payment.status == "shipped":
        yield t("menu.lost"), to_staff(f"{t('menu.lost')}: {payment.id}", "high")


def _subscriptions(ctx: MenuContext, subscriptions: Sequence[Subscription]) -> Screen:
    t, lines = ctx.wording, []
    options: list[tuple[str, CallTool]] = []
    for one in subscriptions:
        lines.append(t("menu.plan", plan=one.plan, ends=one.period_ends, ending=one.ending))
        cancel, change = t("menu.cancel", plan=one.plan), t("menu.change", plan=one.plan)
        options += [
            (cancel, CallTool(tool="cancel_subscription", arguments={"subscription_id": one.id})),
            (change, CallTool(tool="change_subscription", arguments={"subscription_id": one.id, "change": change})),
        ]
    offered = tuple(option for option in options if option[1].tool in ctx.tools)
    return Screen(text="\n".join(lines) or t("menu.none"), options=offered, solves=bool(lines))
