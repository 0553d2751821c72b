from datetime import date
from pathlib import Path

import pytest

from helpkin.core.state.people import Customer
from helpkin.shop.records import Item, Order
from tests.adapters.spreadsheets.reader import JANE, usd

RETAIL = Path(__file__).parents[4] / "shared/data/retail"
SHOPIFY = """\
Name,Email,Financial Status,Fulfillment Status,Currency,Subtotal,Total,Created at,Lineitem quantity,Lineitem name,\
Lineitem price,Lineitem sku,Cancelled at,Refunded Amount,Id
#1001,jane@example.com,partially_refunded,fulfilled,USD,40.00,45.00,2026-03-14 23:10:00 -0500,2,Mug,10.00,M-1,,10.00,581
#1001,jane@example.com,,,,,,2026-03-14 23:10:00 -0500,1,"Tray, oak",20.00,,,,
#1002,jane@example.com,pending,fulfilled,USD,9.00,9.00,2026-03-15 08:00:00 -0500,1,Lid,9.00,L-1,,0.00,582
#1003,jane@example.com,paid,unfulfilled,USD,9.00,9.00,2026-03-15 08:00:00 -0500,1,Lid,9.00,L-1,2026-03-16,0.00,583
#1004,jane@example.com,refunded,restocked,USD,9.00,9.00,2026-03-15 08:00:00 -0500,1,Lid,9.00,L-1,2026-03-16,9.00,584
#1005,,paid,fulfilled,USD,9.00,9.00,2026-03-15 08:00:00 -0500,1,Lid,9.00,L-1,,0.00,585
"""


def test_shopifys_rows_become_orders_of_known_customers(read):
    reading = read.whole(SHOPIFY, "orders")
    assert reading.records[0] == Order(
        id="#1001",
        customer_id="K-1",
        total=usd("45"),
        refunded=usd("10"),
        status="shipped",
        placed_on=date(2026, 3, 14),
        items=(
            Item(sku="M-1", name="Mug", quantity=2, price=usd("10")),
            Item(sku="", name="Tray, oak", price=usd("20")),
        ),
    )
    assert [order.status for order in reading.records[1:]] == ["unpaid", "cancelled", "refunded"]
    assert reading.notes == ["Rows left out because they have no id or no customer: 1 (row 7)."]


def test_an_email_must_name_exactly_one_customer(read):
    twin = Customer(id="K-2", name="J", email="jane@example.com")
    assert "Import customers first" in read.refusal(SHOPIFY, "orders", customers=[])
    assert "several customers" in read.refusal(SHOPIFY, "orders", customers=[JANE, twin])


def test_shopifys_and_stripes_customers(read):
    shopify = (
        "Customer ID,First Name,Last Name,Email,Accepts Email Marketing\n'77,Jane,Doe,j@example.com,no\n'78,O,H,,no"
    )
    stripe = "id,Description,Email,Name,Created (UTC)\ncus_1,,j@example.com,,2026-03-14 10:00"
    assert read(shopify, "customers") == [Customer(id="77", name="Jane Doe", email="j@example.com")]
    assert read(stripe, "customers") == [Customer(id="cus_1", name="j@example.com", email="j@example.com")]


@pytest.mark.parametrize("email", ["", "jane", "a@example.com; b@example.com"])
def test_any_other_file_needs_an_email_for_each_customer(read, email):
    assert "Row 2, column 'email'" in read.refusal(f"id,name,email\n1,Jane,{email}", "customers")


def test_stripes_invoices_go_by_the_number_that_customers_see(read):
    [invoice] = read(
        "id,Amount Due,Currency,Customer,Date (UTC),Number,Paid At (UTC),Total,Customer Email,Status\n"
        'in_1,"15,00",usd,K-1,2026-03-01 10:00,AB-0001,2026-03-14 10:00,"20,00",old@example.com,paid\n'
        'in_2,"20,00",usd,K-1,2026-04-01 10:00,,,"20,00",old@example.com,draft\n'
    )
    assert (invoice.id, invoice.total, invoice.dated) == ("AB-0001", usd("15"), date(2026, 3, 14))


def test_stripes_payments_show_refunds_and_disputes(read):
    found = read(
        "id,Created date (UTC),Amount,Amount Refunded,Currency,Captured,Status,Customer ID,Customer Email,"
        "Dispute Status,Invoice ID\n"
        "ch_1,2026-03-14 10:00:00,20.00,0.00,usd,false,Failed,K-1,,,in_1\n"
        "ch_2,2026-03-14 10:00:00,20.00,5.00,usd,true,Paid,K-1,,,in_1\n"
        "ch_3,2026-03-14 10:00:00,20.00,0.00,usd,true,Paid,,jane@example.com,needs_response,\n"
        "ch_4,2026-03-14 10:00:00,20.00,0.00,usd,false,Paid,K-1,,,\n"
        "ch_5,2026-03-14 10:00:00,20.00,0.00,usd,true,Paid,,guest@example.com,,\n"
    )
    assert [(each.id, each.status, each.refunded.minor, each.disputed) for each in found] == [
        ("ch_1", "failed", 0, False),
        ("ch_2", "paid", 500, False),
        ("ch_3", "paid", 0, True),
        ("ch_4", "open", 0, False),
    ]


def test_the_rows_of_an_order_must_agree(read):
    text = "order_id,customer_id,status,total,item,tracking\n1,K-1,shipped,5,Mug,A\n1,K-1,Shipped,5.00,Mug,B\n"
    [order] = read(text, "orders")
    assert (order.items, order.tracking) == ((Item(sku="", name="Mug", quantity=2),), "A, B")
    assert "Row 3, column 'total'" in read.refusal(text.replace("5.00", "6.00"), "orders")


def test_what_a_file_lacks_is_said(read):
    notes = " ".join(read.whole("id,customer_id,status,total\n1,K-9,delivered,5", "orders").notes)
    assert all(words in notes for words in ("desk's, USD", "No date column", "No refunded column", "'K-9'"))


@pytest.mark.skipif(not RETAIL.is_dir(), reason="the retail data is absent")
def test_the_retail_data_loads_without_dates(read):
    customers = read(RETAIL / "customers.csv", "customers")
    orders = read(RETAIL / "orders.csv", "orders", customers=customers)
    assert (len(customers), len(orders)) == (500, 1000)
    assert sum(item.quantity for order in orders for item in order.items) == 2978
    assert {order.customer_id for order in orders} <= {customer.id for customer in customers}
    assert {(order.placed_on, order.delivered_on) for order in orders} == {(None, None)}
    assert all((order.refunded == order.total) == (order.status == "cancelled") for order in orders)
