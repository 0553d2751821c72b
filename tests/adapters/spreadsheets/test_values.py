from datetime import date

import pytest

from tests.adapters.spreadsheets.reader import invoices, usd


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("19,90", "19.90 USD"),
        ("1,234.5", "1234.50 USD"),
        ("1.234,50", "1234.50 USD"),
        ("1\u00a0234,50 €", "1234.50 EUR"),
        ("CHF 1'234.50", "1234.50 CHF"),
        ("Fr. 12.50", "12.50 CHF"),
        ("₹1,23,456.00", "123456.00 INR"),
        ("1,234,567", "1234567.00 USD"),
        ("$.50", "0.50 USD"),
        ("£7", "7.00 GBP"),
        ("12.5 eur", "12.50 EUR"),
        ("1.2199e+03", "1219.90 USD"),
        ("１９.９０", "19.90 USD"),
        ("49.9900", "49.99 USD"),
        ("JPY 1,200", "1200 JPY"),
        ("1.234 KWD", "1.234 KWD"),
    ],
)
def test_an_amount_is_read_as_it_is_meant(read, written, meant):
    assert str(read(invoices(amount=[written]))[0].total) == meant


@pytest.mark.parametrize(
    ("written", "why"),
    [
        ("1,234", "could be 1234 or 1.234"),
        ("49.999", "could be 49999 or 49.999"),
        ("0.125", "have 2 decimals"),
        ("JPY 12.50", "have no decimals"),
        ("-5.00", "negative"),
        ("5.00-", "negative"),
        ("($5.00)", "negative"),
        ("¥500", "does not name one currency"),
        ("", "is empty"),
        *[(text, "not an amount") for text in ("NaN", "inf", "n/a", "#REF!", "about 5", "5k", "5%", "1,2,3", "1 2")],
    ],
)
def test_a_doubtful_amount_is_refused_with_its_place(read, written, why):
    refusal = read.refusal(invoices(amount=[written]))
    assert refusal.startswith("Row 2, column 'amount'") and why in refusal


def test_other_amounts_settle_the_decimal_mark(read):
    assert read(invoices(amount=["1,234", "5.25"]))[0].total == usd("1234")
    assert read(invoices(amount=["1.234", "5,25"]))[0].total == usd("1234")
    assert "have 2 decimals" in read.refusal(invoices(amount=["1.234", "5.25"]))
    assert "could be" in read.refusal(invoices(amount=["1.234", "5.25", "5,25"]))


def test_the_currency_comes_from_the_file_before_the_desk(read):
    def currencies(text, **options):
        return [invoice.total.currency for invoice in read(text, **options)]

    assert currencies(invoices(amount=["5", "€5"])) == ["EUR", "EUR"]
    assert currencies(invoices(amount=["5"]).replace("amount", "Amount (GBP)")) == ["GBP"]
    assert currencies(invoices(amount=["$5"], currency=["cad"])) == ["CAD"]
    assert currencies(invoices(amount=["$5"]), currency="AUD") == ["AUD"]
    assert currencies(invoices(amount=["5"]), currency="EUR") == ["EUR"]


def test_a_doubtful_currency_is_refused(read):
    assert "is not in USD" in read.refusal(invoices(amount=["€5"], currency=["USD"]))
    assert "one currency" in read.refusal(invoices(amount=["$5"]), currency="EUR")
    assert "one currency" in read.refusal(invoices(currency=["dollars"]))
    assert "Row 3, column 'currency'" in read.refusal(invoices(currency=["EUR", ""]))
    assert "Row 4" in read.refusal(invoices(amount=["€5", "£5", "5"]))


@pytest.mark.parametrize(
    "written",
    [
        *("2026-03-14", "2026/3/14", "20260314", "2026-03-14T23:30:00.5Z", "2026-03-14 23:30:00 -0500"),
        *("14.03.2026", "14/3/2026 09:15", "3/14/2026 9:15 PM", "3/14/26", "14 Mar 2026", "14-Mar-26"),
        *("Saturday, March 14th, 2026", "46095", "46095.75", "1773489600", "2026-03-14 09:15 UTC"),
    ],
)
def test_a_date_is_read_as_written(read, written):
    assert read(invoices(date=[written]))[0].dated == date(2026, 3, 14)


@pytest.mark.parametrize("dates", [["01/02/2026"], ["01.02.2026"], ["26/03/14"], ["13/01/2026", "01/13/2026"]])
def test_day_and_month_are_never_guessed(read, dates):
    refusal = read.refusal(invoices(date=dates))
    assert "Row 2, column 'date'" in refusal and "--dates dmy" in refusal


def test_the_column_or_the_option_settles_day_and_month(read):
    assert read(invoices(date=["01/02/2026", "13/02/2026"]))[0].dated == date(2026, 2, 1)
    assert read(invoices(date=["01/02/2026", "02/13/2026"]))[0].dated == date(2026, 1, 2)
    assert read(invoices(date=["01/02/26"]), dates="dmy")[0].dated == date(2026, 2, 1)
    assert "month first" in read.refusal(invoices(date=["13/02/2026"]), dates="mdy")


@pytest.mark.parametrize("written", ["2026-02-30", "soon", "2026", "#####", "#N/A", "14 Foo 2026", "???"])
def test_what_is_no_date_is_refused(read, written):
    assert "Row 2, column 'date'" in read.refusal(invoices(date=[written]))


def test_an_unknown_status_is_never_paid(read):
    assert [each.status for each in read(invoices(status=["PAID", "Past due", "Not paid"]))] == ["paid", "open", "open"]
    for status in ("paid?", "prepaid", "closed", ""):
        assert "Row 2, column 'status'" in read.refusal(invoices(status=[status]))


def test_refunds_are_unknown_without_their_column(read):
    assert read(invoices(status=["paid"]))[0].refunded is None
    found = read(invoices(status=["paid", "paid", "refunded"], refunded=["", "2.00", ""]))
    assert [invoice.refunded for invoice in found] == [usd("0"), usd("2"), usd("5")]


def test_a_refund_that_cannot_be_right_is_refused(read):
    assert "more than the total" in read.refusal(invoices(refunded=["5.01"]))
    assert "how much" in read.refusal(invoices(status=["Partially refunded"]))


@pytest.mark.parametrize("tier", ["Gold", "gold.", "ｇｏｌｄ"])
def test_a_tier_has_one_spelling(read, tier):
    assert read(f"id,name,email,tier\n1,Jane,j@example.com,{tier}", "customers")[0].tier == "gold"


def test_the_more_exact_name_of_a_column_wins(read):
    [order] = read("id,customer_id,status,Total,Order Total,Refunded,Amount Refunded\n1,K-1,paid,4,9,yes,2", "orders")
    assert (order.total, order.refunded) == (usd("9"), usd("2"))
