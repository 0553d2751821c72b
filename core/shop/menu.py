"""The shop in guided mode: the customer's own invoices and orders, as buttons."""

import json
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from helpkin.core.agents.agent import Agent
from helpkin.core.agents.menus import CallTool, MenuStep, Screen, to_staff
from helpkin.core.state.journal import ToolResult
from helpkin.core.state.money import Money
from helpkin.core.step.wording import Wording

Record = dict[str, Any]
"""As a tool gave it to the model."""
_MOST_ITEMS = 12


class ShopMenu:
    def opening(self, agent: Agent, tools: frozenset[str], t: Wording) -> MenuStep | None:
        first = "order_history" if "initiate_return" in tools else "lookup_invoices"
        listing = next((tool for tool in (first, "order_history") if tool in tools), None)
        return CallTool(tool=listing) if listing else None

    def after(self, used: ToolResult, tools: frozenset[str], t: Wording) -> MenuStep | None:
        match used.call.tool:
            case "lookup_invoices" | "order_history":
                return _listing(used.call.tool, json.loads(used.result), tools, t)
            case "get_subscription":
                return _subscriptions(json.loads(used.result), tools, t)
            case "change_subscription":
                return Screen(text=t("menu.portal", url=json.loads(used.result)["portal"]), solves=True)
        return None


def _listing(tool: str, records: Sequence[Record], tools: frozenset[str], t: Wording) -> Screen:
    options: list[tuple[str, MenuStep]] = [(_label(record, t), _record(record, tools, t)) for record in records]
    if tool == "lookup_invoices":
        others = (("get_subscription", "menu.subscription"), ("order_history", "menu.orders"))
        options += [(t(label), CallTool(tool=other)) for other, label in others if other in tools]
    return Screen(text=t("menu.which" if records else "menu.none"), options=tuple(options))


def _label(record: Record, t: Wording) -> str:
    return t("menu.label", id=record["id"], total=_money(record["total"]))


def _record(record: Record, tools: frozenset[str], t: Wording) -> Screen:
    dates = {name: _date(record.get(name)) for name in ("dated", "expected_on", "delivered_on")}
    about = record.get("description") or ", ".join(item["name"] for item in record.get("items", ()))
    tracking = " ".join(record.get(name, "") for name in ("carrier", "tracking")).strip()
    facts = {"id": record["id"], "total": _money(record["total"]), "status": t(f"menu.{record['status']}")}
    options = tuple(option for option in _remedies(record, t) if option[1].tool in tools)
    return Screen(text=t("menu.record", **facts, **dates, about=about, tracking=tracking), options=options, solves=True)


def _remedies(record: Record, t: Wording) -> Iterator[tuple[str, CallTool]]:
    total, reason = _money(record["total"]), t("menu.reason")
    left = total.of(total.minor - (_money(record["refunded"]).minor if "refunded" in record else 0))
    if record["status"] in ("paid", "delivered", "shipped", "processing") and left.minor > 0:
        arguments = {"reference": f"{record['type']} {record['id']}", "amount": str(left.amount), "reason": reason}
        yield t("menu.refund"), CallTool(tool="process_refund", arguments=arguments)
    if record["status"] == "delivered":
        order = {"order_id": record["id"]}
        yield t("menu.return"), CallTool(tool="initiate_return", arguments={**order, "items": [], "reason": reason})
        items = record.get("items", ())
        for item in items[:_MOST_ITEMS] if sum(item["quantity"] for item in items) > 1 else ():
            one = {**order, "items": [item["sku"]], "reason": reason}
            yield t("menu.return_one", name=item["name"]), CallTool(tool="initiate_return", arguments=one)
        yield t("menu.discount"), CallTool(tool="offer_discount", arguments={**order})
    if record["status"] == "shipped":
        yield t("menu.lost"), to_staff(f"{t('menu.lost')}: {record['id']}", "high")


def _subscriptions(records: Sequence[Record], tools: frozenset[str], t: Wording) -> Screen:
    lines = []
    options: list[tuple[str, CallTool]] = []
    for record in records:
        lines.append(
            t("menu.plan", plan=record["plan"], ends=_date(record.get("period_ends")), ending="ending" in record)
        )
        which = {"subscription_id": record["id"]}
        options.append((t("menu.cancel", plan=record["plan"]), CallTool(tool="cancel_subscription", arguments=which)))
        change = CallTool(
            tool="change_subscription", arguments=which | {"change": t("menu.change", plan=record["plan"])}
        )
        options.append((t("menu.change", plan=record["plan"]), change))
    offered = tuple(option for option in options if option[1].tool in tools)
    return Screen(text="\n".join(lines) or t("menu.none"), options=offered, solves=bool(lines))


def _money(text: str) -> Money:
    amount, _, currency = text.partition(" ")
    return Money.parse(amount, currency)


def _date(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None
