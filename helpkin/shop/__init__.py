"""The shop desk: invoices, orders, refunds, returns and subscriptions.

It is an extension like any other. The names in `__all__` are for those who write another back end for it.
"""

from pathlib import Path

from helpkin import Extension
from helpkin.shop import example_facts, report
from helpkin.shop.desk import ShopDesk
from helpkin.shop.records import Invoice, Item, Order, Service, Shop, Subscription
from helpkin.shop.refunds import Refund
from helpkin.shop.returns import Discount, Exchange, Return
from helpkin.shop.settings import ShopSettings
from helpkin.shop.stored import ImportedShop, SampleShop
from helpkin.shop.subscriptions import Cancellation, PlanChange
from helpkin.shop.tools import TOOLS

__all__ = ["Invoice", "Item", "Order", "Service", "Shop", "Subscription", "extension"]

extension = Extension(
    kind=ShopDesk,
    folder=Path(__file__).parent,
    settings=ShopSettings,
    tools=TOOLS,
    action_kinds=(Refund, Return, Exchange, Discount, Cancellation, PlanChange),
    example_facts=example_facts.FOR_TEMPLATES,
    report=(report.refunds, report.automatic_refunds),
)
extension.backend("sample", kind="shop")(lambda env: SampleShop(env.records))
extension.backend("imported", kind="shop")(lambda env: ImportedShop(env.records))
