"""The shop in guided mode: the customer's own invoices and orders, as buttons."""

import json
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from helpkin.core.agents.menus import Move, Screen, Use, to_staff
from helpkin.core.state.journal import Used
from helpkin.core.state.money import Money
from helpkin.core.step.words import Voice

Record = dict[str, Any]
"""As a tool gave it to the model."""
_MOST_ITEMS = 12


class ShopMenu:
    def opening(self, agent: str, tools: frozenset[str], say: Voice) -> Move | None:
        first = "order_history" if "initiate_return" in tools else "lookup_invoices"
        listing = next((tool for tool in (first, "order_history") if tool in tools), None)
        return Use(tool=listing) if listing else None

    def after(self, used: Used, tools: frozenset[str], say: Voice) -> Move | None:
        match used.call.tool:
            case "lookup_invoices" | "order_history":
                return _listing(used.call.tool, json.loads(used.result), tools, say)
            case "get_subscription":
                return _subscriptions(json.loads(used.result), tools, say)
            case "change_subscription":
                return Screen(text=say("menu.portal", url=json.loads(used.result)["portal"]), solves=True)
        return None


def _listing(tool: str, records: Sequence[Record], tools: frozenset[str], say: Voice) -> Screen:
    options: list[tuple[str, Move]] = [(_label(record, say), _record(record, tools, say)) for record in records]
    if tool == "lookup_invoices":
        others = (("get_subscription", "menu.subscription"), ("order_history", "menu.orders"))
        options += [(say(label), Use(tool=other)) for other, label in others if other in tools]
    return Screen(text=say("menu.which" if records else "menu.none"), options=tuple(options))


def _label(record: Record, say: Voice) -> str:
    return say("menu.label", id=record["id"], total=_money(record["total"]))


def _record(record: Record, tools: frozenset[str], say: Voice) -> Screen:
    dates = {name: _date(record.get(name)) for name in ("dated", "expected_on", "delivered_on")}
    about = record.get("description") or ", ".join(item["name"] for item in record.get("items", ()))
    tracking = " ".join(record.get(name, "") for name in ("carrier", "tracking")).strip()
    facts = {"id": record["id"], "total": _money(record["total"]), "status": say(f"menu.{record['status']}")}
    options = tuple(option for option in _remedies(record, say) if option[1].tool in tools)
    return Screen(
        text=say("menu.record", **facts, **dates, about=about, tracking=tracking), options=options, solves=True
    )


def _remedies(record: Record, say: Voice) -> Iterator[tuple[str, Use]]:
    total, reason = _money(record["total"]), say("menu.reason")
    left = total.of(total.minor - (_money(record["refunded"]).minor if "refunded" in record else 0))
    if record["status"] in ("paid", "delivered", "shipped", "processing") and left.minor > 0:
        arguments = {"reference": f"{record['type']} {record['id']}", "amount": str(left.amount), "reason": reason}
        yield say("menu.refund"), Use(tool="process_refund", arguments=arguments)
    if record["status"] == "delivered":
        order = {"order_id": record["id"]}
        yield say("menu.return"), Use(tool="initiate_return", arguments={**order, "items": [], "reason": reason})
        items = record.get("items", ())
        for item in items[:_MOST_ITEMS] if sum(item["quantity"] for item in items) > 1 else ():
            one = {**order, "items": [item["sku"]], "reason": reason}
            yield say("menu.return_one", name=item["name"]), Use(tool="initiate_return", arguments=one)
        yield say("menu.discount"), Use(tool="offer_discount", arguments={**order})
    if record["status"] == "shipped":
        yield say("menu.lost"), to_staff(f"{say('menu.lost')}: {record['id']}", "high")


def _subscriptions(records: Sequence[Record], tools: frozenset[str], say: Voice) -> Screen:
    lines = []
    options: list[tuple[str, Use]] = []
    for record in records:
        lines.append(
            say("menu.plan", plan=record["plan"], ends=_date(record.get("period_ends")), ending="ending" in record)
        )
        which = {"subscription_id": record["id"]}
        options.append((say("menu.cancel", plan=record["plan"]), Use(tool="cancel_subscription", arguments=which)))
        change = Use(tool="change_subscription", arguments=which | {"change": say("menu.change", plan=record["plan"])})
        options.append((say("menu.change", plan=record["plan"]), change))
    offered = tuple(option for option in options if option[1].tool in tools)
    return Screen(text="\n".join(lines) or say("menu.none"), options=offered, solves=bool(lines))


def _money(text: str) -> Money:
    amount, _, currency = text.partition(" ")
    return Money.parse(amount, currency)


def _date(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None
