"""Times `helpkin report` on 100,000 generated conversations of the last 90 days, from process start to exit.

With a folder as its argument, the desk is kept there. `--url` names an empty PostgreSQL database to fill instead.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

from helpkin.core.state.action import Action
from helpkin.core.state.base import Entity, new_id
from helpkin.core.state.matter import Escalation, Matter
from helpkin.core.state.money import Money
from helpkin.core.state.people import Customer, Person
from helpkin.storage import entities
from helpkin.storage.database import Database

HELPKIN = Path(sys.executable).with_name("helpkin")
DAYS = 90
ROUTES = {"refund": "billing", "billing": "billing", "order-status": "returns", "technical": "technical"}
OPENINGS = ("Do you support", "Is there any support for", "How do I set up", "Where can I find", "What is the price of")
SUBJECTS = ("single sign-on", "gift cards", "a student discount", "VAT invoices", "dark mode", "an Android app")
STAFF = [Person(platform="slack", id=f"U{n}", name=name) for n, name in enumerate(("Sam Rivera", "Ana Costa"))]
chance = random.Random(1)


def after(moment: datetime, usual_seconds: float) -> datetime:
    return moment + timedelta(seconds=usual_seconds * chance.lognormvariate(0, 0.8))


def case(at: datetime) -> Iterator[Entity]:
    person = Person(platform="discord", id=str(chance.getrandbits(60)), name="Zoë Example")
    matter = Matter(id=new_id("M"), conversation=new_id("C"), person=person, opened_at=at, replied_at=after(at, 4))
    matter.intent, matter.subject = chance.choice([*ROUTES, "general-inquiry"]), "A line on what it is about " * 3
    matter.handoffs = [f"triage->{ROUTES[matter.intent]}"] if matter.intent in ROUTES else []
    matter.handoffs += ["returns->billing"] * (matter.intent == "order-status" and chance.random() < 0.2)
    matter.cost, matter.ending = Decimal(chance.randrange(400)) / 10_000, chance.choice(["solved"] * 3 + ["silent"])
    if not matter.handoffs and chance.random() < 0.5:
        matter.gap = f"{chance.choice(OPENINGS)} {chance.choice(SUBJECTS)} for {chance.randrange(10, 500)} people?"
    if chance.random() < 0.2:
        matter.escalated_at, matter.escalated_for = at, chance.choice(["asked", "asked", "agent", "not_solved"])
        matter.staff_replied_at, matter.ending = after(at, 1200), "resolved"
    if datetime.now(UTC) - at < timedelta(days=chance.uniform(0, 3)):
        matter.ending = matter.staff_replied_at = None
        if cause := matter.escalated_for:
            matter.escalation = Escalation(cause=cause, agent="triage", card="", waiting_since=at)
    matter.rating = chance.choice([1, 3, 4, 4, 5, 5, 5]) if matter.ending and chance.random() < 0.3 else None
    matter.drafts = {chance.choice(["sent"] * 8 + ["edited", "discarded"]): 1} if chance.random() < 0.1 else {}
    yield matter
    if matter.intent == "refund" and chance.random() < 0.5:
        yield refund(matter)


def refund(matter: Matter) -> Action:
    amount = Money(minor=chance.randrange(500, 16_000), currency=chance.choice(["USD"] * 9 + ["EUR"]))
    automatic = amount.minor <= 10_000 and amount.currency == "USD"
    denied = not automatic and chance.random() < 0.1
    return Action(
        id=new_id("A"),
        kind="refund",
        conversation=matter.conversation,
        matter=matter.id,
        asker=matter.person,
        customer=Customer(id=new_id("CUS"), name=matter.person.name, email="zoe@example.com"),
        reference=f"INV-{chance.randrange(10**6)}",
        amount=amount,
        asked_at=matter.opened_at,
        decided_at=after(matter.opened_at, 20 if automatic else 3000),
        decided_by=matter.person if automatic else chance.choice(STAFF),
        automatic=automatic,
        state="denied" if denied else "done",
    )


def fill(url: str, count: int) -> None:
    """Only matters and actions, since the report reads no other table."""
    now = datetime.now(UTC)
    with Database.open(url) as db, db.transaction() as tx:
        for days_ago in sorted((chance.uniform(0, DAYS - 1) for _ in range(count)), reverse=True):
            for entity in case(now - timedelta(days=days_ago)):
                entities.save(tx, entity)


def timed(desk: Path, url: str, *words: str) -> None:
    """The best of three."""
    runs = []
    for _ in range(3):
        started, used = time.perf_counter(), sum(os.times()[2:4])
        env = os.environ | {"DATABASE_URL": url}
        subprocess.run([HELPKIN, "report", *words], cwd=desk, env=env, check=True, capture_output=True)
        runs.append((time.perf_counter() - started, sum(os.times()[2:4]) - used))
    print("{:5.2f} s  {:5.2f} s of processor  report".format(*min(runs)), *words, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--url")
    parser.add_argument("--count", type=int, default=100_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        desk = (given.folder or Path(scratch)).resolve()
        desk.mkdir(exist_ok=True)
        with (desk / "helpkin.toml").open("x") as settings:
            settings.write('[desk]\nrecords = "imported"\ntimezone = "Europe/Berlin"\n')
        url = given.url or Database.url_of(desk / "helpkin.db")
        fill(url, given.count)
        timed(desk, url, "--since", "2000-01-01", "--until", "2000-01-01")
        timed(desk, url, "--days", str(DAYS))
        timed(desk, url, "--days", str(DAYS), "--html", "report.html")


if __name__ == "__main__":
    main()
