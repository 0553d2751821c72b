"""The shop's sections of `helpkin report`."""

from helpkin import Money, ReportData, ReportSection


def refunds(data: ReportData) -> ReportSection:
    rows = []
    # Automatic ones first, then each approver's, then those that nobody has decided.
    for one in sorted(
        data.totals("refund"), key=lambda one: (not one.automatic, not one.decider, one.decider, one.status)
    ):
        who = "Automatic: the customer confirmed" if one.automatic else one.decider or "Not decided"
        rows.append((who, one.status, f"{one.count:,}", _amount(one.total)))
    return ReportSection("Refunds", ("Decided by", "Status", "Refunds", "Amount"), rows, text_columns=2)


def automatic_refunds(data: ReportData) -> ReportSection:
    rows = [
        (f"{one.asked_at:%Y-%m-%d %H:%M}", one.id, one.reference, one.status, _amount(one.amount))
        for one in data.automatic("refund")
    ]
    total = sum(some.count for some in data.totals("refund") if some.automatic)
    heads = ("Asked", "Action", "Record", "Status", "Amount")
    return ReportSection("Automatic refunds", heads, rows, text_columns=4, length=total)


def _amount(money: Money | None) -> str:
    return f"{money.amount:,} {money.currency}" if money else ""
