import asyncio
from collections.abc import Iterator

import pytest

from helpkin.core.state.action import Done, Rejected
from helpkin.core.state.people import Customer
from helpkin.shop.records import Invoice, Shop
from helpkin.shop.sample import JANE, OMAR
from helpkin.shop.stored import ImportedShop, SampleShop
from helpkin.storage.database import Database
from helpkin.storage.records import SqlRecords
from tests.records import all_records, load_sample, replace_records
from tests.storage.bench import DAY, NOW, action, usd

TODAY = NOW.date()


@pytest.fixture
async def shop(db: Database) -> Shop:
    await load_sample(db, TODAY)
    return SampleShop(SqlRecords(db, sample=True))


def invoice(number: str, cents: int = 500, customer: str = "c1") -> Invoice:
    return Invoice(id=number, customer_id=customer, total=usd(cents), status="paid")


async def test_the_sample_records_are_those_that_the_docs_name(shop: Shop) -> None:
    (jane,) = await shop.with_email(" Jane@Example.COM")
    invoices = [(one.id, one.total.minor, (TODAY - one.dated).days) for one in await shop.invoices(jane.id, 9)]

    assert invoices == [("INV-1002", 49_99, 5), ("INV-1001", 49_99, 5), ("INV-1003", 240_00, 10)]
    assert [(one.id, one.delivered_on) for one in await shop.orders(jane.id, 2)] == [
        *(("ORD-2003", None), ("ORD-2001", TODAY - 5 * DAY))
    ]
    assert (await shop.payment(jane.id, "ord-2002")).id == "ORD-2002"
    assert await shop.payment(OMAR.id, "ORD-2002") is None
    assert await shop.with_email("\0") == []


async def test_a_refund_happens_once_and_never_past_the_total(shop: Shop, db: Database) -> None:
    first = action("A-1", amount=usd(30_00))
    assert await shop.look_up(first) is None
    (done,) = {outcome.model_dump_json() for outcome in await asyncio.gather(*(shop.perform(first) for _ in range(3)))}
    await load_sample(db, TODAY + DAY)

    assert await shop.look_up(first) == Done.model_validate_json(done)
    assert (await shop.payment(JANE.id, "INV-1001")).refunded == usd(30_00)
    euros = usd(1).model_copy(update={"currency": "EUR"})
    for number, wrong in enumerate(
        [{"amount": usd(20_00)}, {"amount": usd(-1)}, {"amount": euros}, {"customer": OMAR}]
    ):
        assert isinstance(await shop.perform(action(f"wrong-{number}", **wrong)), Rejected)
    assert isinstance(await shop.perform(action("A-2", amount=usd(19_99))), Done)
    assert (await shop.payment(JANE.id, "INV-1001")).status == "refunded"


async def test_the_other_kinds_give_their_receipts(shop: Shop) -> None:
    assert (await shop.perform(action("1", kind="return", reference="ORD-2001"))).receipt.keys() == {
        "id",
        "instructions",
    }
    assert isinstance(await shop.perform(action("2", kind="return", reference="ORD-2003")), Rejected)
    assert (await shop.perform(action("3", kind="discount", reference="ORD-2002"))).receipt.keys() == {"code"}
    assert await shop.perform(action("4", kind="cancellation", reference="SUB-3001")) == Done()
    assert [one.ending for one in await shop.subscriptions(JANE.id)] == [True]


async def test_sample_and_imported_rows_never_mix(shop: Shop, db: Database) -> None:
    real = Customer(id=JANE.id, name="Someone Real", email="real@example.com")
    replace_records(db, [real, invoice("INV-1001", customer=JANE.id)])
    imported = ImportedShop(SqlRecords(db, sample=False))

    assert (await shop.customer(JANE.id), await imported.customer(JANE.id)) == (JANE, real)
    assert (await shop.with_email(real.email), await imported.with_email(JANE.email)) == ([], [])
    assert await imported.invoices(JANE.id, 9) == list(all_records(db, Invoice)) == [invoice("INV-1001", 500, JANE.id)]
    assert imported.serves == {"invoices", "orders"}
    assert not imported.performs("refund")
    assert isinstance(await imported.perform(action()), Rejected)
    assert (await shop.payment(JANE.id, "INV-1001")).refunded == usd(0)


async def test_an_import_in_another_letter_case_keeps_the_ids_that_actions_know(db: Database) -> None:
    replace_records(db, [Customer(id="C1", name="Old", email="a@example.com"), invoice("INV-1")])
    replace_records(db, [Customer(id="c1", name="New", email="b@example.com"), invoice("inv-1"), invoice("inv-1", 700)])
    shop = ImportedShop(SqlRecords(db, sample=False))

    assert await shop.with_email("b@example.com") == [Customer(id="C1", name="New", email="b@example.com")]
    assert await shop.payment("C1", "Inv-1") == invoice("INV-1", 700, "C1")


def test_an_import_that_fails_changes_nothing(db: Database) -> None:
    def broken() -> Iterator[Invoice]:
        yield invoice("INV-1")
        raise ValueError("row 2")

    with pytest.raises(ValueError, match="row 2"):
        replace_records(db, broken())
    assert list(all_records(db, Invoice)) == []
