from datetime import timedelta
from decimal import Decimal

from helpkin.core.state.matter import Escalation
from helpkin.core.state.money import Money
from helpkin.core.state.people import Person
from helpkin.storage import entities
from helpkin.storage.reports import SqlReportData, Wait, figures
from helpkin.storage.retention import expire
from tests.records import forget
from tests.storage.bench import DAY, HOUR, JANE, NOW, action, conversation, matter, usd

SAM = Person(platform="slack", id="U9", name="Sam")
PERIOD = [NOW, NOW + DAY, NOW + 2 * DAY]
SECOND = timedelta(seconds=1)


def save(db, *some):
    with db.transaction() as tx:
        for one in some:
            entities.save(tx, one)


def test_matters_are_counted_where_they_began(db):
    waiting = Escalation(cause="asked", agent="triage", card="", waiting_since=NOW)
    save(
        db,
        matter("M-0", opened_at=NOW - SECOND, ending="solved", cost=Decimal(9)),
        matter("M-1", ending="solved", rating=5, cost=Decimal("0.1"), handoffs=["a->b"], drafts={"sent": 2}),
        matter("M-2", ending="solved", rating=5, cost=Decimal("0.1"), handoffs=["a->b"], drafts={"edited": 1}),
        matter("M-3", ending="solved", escalated_for="agent", cost=Decimal("0.1"), conversation="C-2"),
        matter("M-4", ending="silent", gap="Gift cards?"),
        matter("M-5", opened_at=NOW + DAY, escalation=waiting, escalated_for="asked", escalated_at=NOW + DAY),
        matter("M-6", opened_at=NOW + 2 * DAY, gap="Later"),
    )

    found = figures(db, PERIOD)

    assert found.volume == [{"solved": 3, "silent": 1}, {"with_staff": 1}]
    assert (found.conversations, found.unaided, found.cost) == (2, 2, Decimal("0.3"))
    assert (found.ratings, found.causes, found.paths) == ({5: 2}, {"agent": 1, "asked": 1}, {"a->b": 2, "": 3})
    assert +found.drafts == {"sent": 2, "edited": 1}
    assert (found.questions, found.still_waiting["staff"]) == ([("Gift cards?", "Jane")], 1)


def test_waits_have_a_median_and_a_95th_percentile(db):
    save(db, *(matter(f"M-{n}", replied_at=NOW + n * SECOND) for n in range(1, 41)))
    save(db, matter("M-S", escalated_at=NOW + HOUR, staff_replied_at=NOW + 3 * HOUR))
    save(
        db,
        action("A-1", decided_by=SAM, decided_at=NOW + HOUR),
        action("A-2", decided_by=JANE, decided_at=NOW, automatic=True),
        action("A-3", state="awaiting_staff"),
    )

    found = figures(db, PERIOD)

    assert found.waits == {"reply": Wait(40, 20.5, 38), "staff": Wait(1, 7200, 7200), "approval": Wait(1, 3600, 3600)}
    assert found.still_waiting == {"staff": 0, "approval": 1}


def test_refunds_are_added_up_by_decider_and_never_across_currencies(db):
    yen, automatic = Money(minor=900, currency="JPY"), {"automatic": True, "decided_by": JANE, "state": "done"}
    save(
        db,
        *(action(f"A-{n}", asked_at=NOW + n * HOUR, **automatic) for n in (1, 2)),
        action("A-3", decided_by=SAM, state="done", amount=yen),
        action("A-4", decided_by=SAM, state="done"),
        action("A-5", kind="return", **automatic),
    )

    found = SqlReportData(db, PERIOD[0], PERIOD[-1], None)

    sums = {(some.decider, some.count, some.total) for some in found.totals("refund")}
    assert sums == {(None, 2, usd(2000)), ("Sam (slack:U9)", 1, yen), ("Sam (slack:U9)", 1, usd(1000))}
    assert [one.id for one in found.automatic("refund")] == ["A-2", "A-1"]


def test_erased_words_leave_the_report_and_the_counts_stay(db):
    asked = matter(ending="solved", gap="Gift cards?", drafts={"sent": 1})
    save(db, conversation(closed=True), asked, action(decided_by=JANE, state="done"))

    expire(db, NOW + DAY)
    found = figures(db, PERIOD)
    assert (found.questions, found.outcomes, found.drafts["sent"]) == ([], {"solved": 1}, 1)

    forget(db, JANE.key)
    assert [(some.decider, some.total) for some in SqlReportData(db, PERIOD[0], PERIOD[-1], None).totals("refund")] == [
        (None, usd(1000))
    ]
