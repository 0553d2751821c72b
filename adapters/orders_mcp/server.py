"""The four tools of the `orders` server."""

from typing import Annotated

from pydantic import Field, WithJsonSchema

from helpkin.adapters.mcp.serving.desk_client import DeskClient
from helpkin.adapters.mcp.serving.tools import Arguments, Fields, Id, RefusalError, ServedTool, Text
from helpkin.core.ports.errors import SetupError
from helpkin.core.state.action import Action
from helpkin.core.state.events import ClientRequest
from helpkin.core.state.money import Money
from helpkin.core.state.people import Customer
from helpkin.shop import Order, Shop
from helpkin.shop.payments import own_payments
from helpkin.shop.records import Invoice

_MOST_ORDERS = 200


class Lookup(Arguments):
    email: Id | None = None
    customer_id: Id | None = None


class OneOrder(Arguments):
    order_id: Id


class OneCustomer(Arguments):
    customer_id: Id


class Refund(OneOrder):
    amount: Annotated[str, WithJsonSchema({"type": "number"}), Field(description="In the order's currency.")]
    reason: Annotated[Text, Field(description="Why, for the staff who decide.")]


class Orders:
    def __init__(self, asker: DeskClient) -> None:
        kind = asker.services.kind
        if kind.name != "shop":
            raise SetupError("Only a shop has orders. Serve this desk's tickets with `helpkin mcp tickets`.")
        self._asker, self._records = asker, kind.env.records
        self._shop: Shop = kind.env.backend
        self.tools = (
            ServedTool(self.lookup_customer, Lookup, reads=True),
            ServedTool(self.get_order, OneOrder, reads=True),
            ServedTool(self.order_history, OneCustomer, reads=True),
            ServedTool(self.refund, Refund),
        )

    async def lookup_customer(self, arguments: Lookup) -> Fields:
        """Find a customer by email, by id, or by both."""
        if arguments.customer_id:
            found = [await self._customer(arguments.customer_id)]
            found = [one for one in found if (arguments.email or one.email).casefold() == one.email.casefold()]
        elif arguments.email:
            found = list(await self._shop.with_email(arguments.email))
        else:
            raise RefusalError("Give `email` or `customer_id`.")
        if not found:
            raise RefusalError(
                f"{'That customer does not have' if arguments.customer_id else 'Nobody has'} that `email`."
            )
        if len(found) > 1:
            ids = ", ".join(one.id for one in found)
            raise RefusalError(f"Several accounts share that `email`. Give one as `customer_id`: {ids}.")
        return {"customer": {"customer_id": found[0].id, **found[0].model_dump(exclude={"id"})}}

    async def get_order(self, arguments: OneOrder) -> Fields:
        """One order: whose it is, its status, dates, items and tracking."""
        found = await own_payments(self._shop, await self._owner(arguments.order_id), f"order {arguments.order_id}")
        payment = next(iter(found), None)
        if not isinstance(payment, Order):
            raise RefusalError(f"{arguments.order_id} is an invoice, and not an order.")
        return {"order": _order(payment)}

    async def order_history(self, arguments: OneCustomer) -> Fields:
        """A customer's latest 200 orders, newest first."""
        self._require_orders()
        customer = await self._customer(arguments.customer_id)
        return {"orders": [_order(order) for order in await self._shop.orders(customer.id, _MOST_ORDERS)]}

    async def refund(self, arguments: Refund) -> Fields:
        """Ask staff to approve a refund of an order or an invoice. No money has moved while `status` is "waiting".

        Asking again while it is open gives the same refund.
        """
        # Where an invoice has the order's number, the order is meant.
        request = ClientRequest(
            what="action",
            kind="refund",
            reference=f"order {arguments.order_id}",
            amount=arguments.amount,
            text=arguments.reason,
        )
        action_id = await self._asker.submit_new(await self._owner(arguments.order_id), request)
        action = await self._asker.services.store.get(Action, action_id)
        assert action is not None and action.amount is not None
        refund = {"refund_id": action.id, "order_id": action.reference, "amount": _number(action.amount)}
        return {
            "status": action.status,
            "refund": refund | {"currency": action.amount.currency, "status": action.status},
        }

    async def _customer(self, customer_id: str) -> Customer:
        if customer := await self._shop.customer(customer_id):
            return customer
        raise RefusalError(f"There is no customer {customer_id}.")

    async def _owner(self, order_id: str) -> Customer:
        self._require_orders()
        if payment := await self._records.get(Order, order_id) or await self._records.get(Invoice, order_id):
            return await self._customer(payment.customer_id)
        raise RefusalError(f"There is no order {order_id}.")

    def _require_orders(self) -> None:
        if "orders" not in self._shop.serves:
            raise RefusalError("This desk's back end holds no orders.")


def _order(order: Order) -> Fields:
    return {
        "order_id": order.id,
        "customer_id": order.customer_id,
        "status": order.status,
        "placed_at": order.placed_on,
        "expected_at": order.expected_on,
        "delivered_at": order.delivered_on,
        "total": _number(order.total),
        "currency": order.total.currency,
        "refunded": _number(order.refunded),
        "disputed": order.disputed,
        "items": [
            {"sku": item.sku, "name": item.name, "qty": item.quantity, "price": _number(item.price)}
            for item in order.items
        ],
        "shipping_carrier": order.carrier or None,
        "tracking_number": order.tracking or None,
    }


def _number(money: Money | None) -> float | None:
    """Convert an amount for JSON only. It has at most 15 digits, and a float prints that many back exactly."""
    return None if money is None else float(money.amount)
