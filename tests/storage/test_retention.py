import asyncio
import random
import subprocess
import sys
from typing import Any

import pytest
from sqlalchemy import select

from helpkin.core.ports.store import ConflictError
from helpkin.core.state.action import Action
from helpkin.core.state.base import Entity
from helpkin.core.state.changes import InboxItem, Reservation
from helpkin.core.state.conversation import DESK, Conversation
from helpkin.core.state.files import File
from helpkin.core.state.journal import CustomerMessage, StaffNote
from helpkin.core.state.matter import Matter, Note, Ticket
from helpkin.core.state.people import Customer, Link, Person
from helpkin.shop.records import Invoice
from helpkin.storage import erasing, reading, tables
from helpkin.storage.database import Database
from helpkin.storage.retention import StillReadingError, UnsettledError, expire
from tests.records import forget, replace_records
from tests.storage.bench import DAY, HELP, NOW, OMAR, Bench, action, everything, matter, post, said, ticket, usd

WORDS = "xylophone"
ZOE = Person(platform="slack", id="UZOE", name="Zoe Quill")
ZOE_ELSEWHERE = Person(platform="discord", id="990099", name="zoequill")
ACCOUNT = Customer(id="CUS-77", name="Zoe Quill", email="Zoe@Example.com")
TRACES = (WORDS, "quill", "uzoe", "990099", "zoe@", "cus-77")
SAM = Person(platform="slack", id="USAM", name="Sam")


class Scrap(Entity):
    tag = "scrap"

    conversation: str
    text: str


async def talk(bench: Bench, name: str, person: Person, account: Customer | None, words: str, **acts: Any) -> None:
    """A conversation that leaves these words wherever words can be."""
    of, owner = {"conversation": name}, account.id if account else None
    await bench.say(words, name, person=person, customer=account, previous=words, closed=True)
    acts = {"state": "done", "decided_by": SAM, "reason": words, "remark": words} | acts
    await bench.commit(
        await bench.begin(name),
        matter(f"M{name}", **of, person=person, subject=words, question=words, ending="solved", rating=4),
        ticket(
            f"T{name}",
            **of | {"person": person.key, "customer_id": owner, "subject": words, "resolution": words},
            notes=[Note(at=NOW, by="Sam", text=words)],
            ended_at=NOW,
        ),
        *([action(f"A{name}", **of, asker=person, customer=account, **acts)] if account else []),
        entries={0: CustomerMessage(at=NOW, text=words)},
        files=[File(id=f"F{name}", name=words, media_type="text/plain", data=words.encode() * 999)],
        effects=[post(words)],
        reservations=[Reservation(f"survey:{person.key}", f"M{name}"), Reservation(f"open:{owner}", f"A{name}:open")],
    )
    await bench.outbox.park(await bench.outbox.next(f"{name}/customer", NOW), NOW, error="gone", event=None)
    await bench.say(words, name, person=person)
    await bench.commit(await bench.begin(name), parked=True)


async def zoe(bench: Bench) -> None:
    replace_records(bench.db, [ACCOUNT, Invoice(id="INV-7", customer_id="cus-77", total=usd(5), status="paid")])
    await talk(bench, "C-Z1", ZOE, ACCOUNT, WORDS, details={"why": WORDS}, record={"name": ACCOUNT.name})
    await talk(bench, "C-Z2", ZOE, None, WORDS)
    await talk(bench, "C-Z3", ZOE_ELSEWHERE, ACCOUNT, WORDS, decided_by=ZOE_ELSEWHERE)
    link = Link(id=ZOE.key, customer_id=ACCOUNT.id, email=ACCOUNT.email, used_at=NOW)
    await bench.step(link, Scrap(id="1", conversation="C-Z1", text=WORDS), of="C-Z1", effects=[post(WORDS)])
    digest = f"TC-Z1: {WORDS}"
    await bench.step(of=DESK, effects=[post(digest)], entries={0: StaffNote(at=NOW, text=digest)})
    await bench.events.admit(InboxItem("command", DESK, said(WORDS, ZOE)), NOW)


def traces(text: str) -> list[str]:
    return [trace for trace in TRACES if trace in text.lower()]


@pytest.mark.parametrize("name", ["slack:UZOE", "cus-77", " zoe@example.COM"])
async def test_any_of_a_persons_names_erases_them_and_nobody_else(bench: Bench, name: str) -> None:
    await talk(bench, "C-O", OMAR, Customer(id="CUS-2", name="Omar", email="omar@example.com"), "mine")
    others = everything(bench.db)
    await zoe(bench)
    assert traces(str(everything(bench.db))) == list(TRACES)
    counts = forget(bench.db, name)

    after = everything(bench.db)
    assert traces(str(after)) == []
    assert [row for table, rows in others.items() for row in rows if row not in after[table] and row[0] != DESK] == []
    assert counts.items() >= {"conversations": 3, "tickets": 3, "actions": 2, "links": 1, "records": 2}.items()
    assert forget(bench.db, name) == forget(bench.db, "") == forget(bench.db, "desk:desk") == {}


async def test_limits_still_hold_and_old_messages_are_not_read_in_again(bench: Bench) -> None:
    await talk(bench, "C-1", ZOE, ACCOUNT, WORDS, ended_at=NOW)
    key = await bench.say(WORDS, person=ZOE)
    forget(bench.db, ZOE.key)

    (kept,) = await bench.store.actions_of(ACCOUNT.id)
    assert (kept.id, kept.kind, kept.status, kept.reference) == ("AC-1", "refund", "done", "INV-1001")
    assert (kept.amount, kept.asked_at, kept.ended_at, kept.decided_by) == (usd(1000), NOW, NOW, SAM)
    assert await bench.store.reserved(f"survey:{ZOE.key}", None) == {"MC-1": 1}
    assert not await bench.events.admit(InboxItem(key, "C-1", said(WORDS, ZOE)), NOW)
    assert await bench.events.conversation_of(key) is None


async def test_a_waiting_action_expires_and_frees_its_record(bench: Bench) -> None:
    await talk(bench, "C-1", ZOE, ACCOUNT, WORDS, state="awaiting_staff")
    forget(bench.db, ZOE.key, NOW + DAY)

    (kept,) = await bench.store.actions_of(ACCOUNT.id)
    assert (kept.status, kept.ended_at) == ("expired", NOW + DAY)
    assert await bench.store.waiting_for_staff() == ([], [])
    assert await bench.store.reserve([Reservation(f"open:{ACCOUNT.id}", "next", most=1)], NOW) == [1]


@pytest.mark.parametrize("status", ["running", "unknown"])
async def test_an_unsettled_action_makes_forget_refuse(bench: Bench, status: str) -> None:
    await talk(bench, "C-1", ZOE, ACCOUNT, WORDS, state=status)
    before = everything(bench.db)
    with pytest.raises(UnsettledError, match=f"refund AC-1 is {status}"):
        forget(bench.db, ZOE.key)
    assert everything(bench.db) == before


async def test_someone_reached_through_an_account_keeps_their_other_accounts(bench: Bench) -> None:
    await talk(bench, "C-1", SAM, ACCOUNT, WORDS)
    await talk(bench, "C-2", SAM, Customer(id="CUS-2", name="Other", email="other@example.com"), "mine")
    forget(bench.db, ACCOUNT.id)
    assert [one.id for one, _ in reading.all_conversations(bench.db)] == ["C-2"]


async def test_an_ended_link_and_a_profile_lead_from_an_account_to_its_people(bench: Bench) -> None:
    replace_records(bench.db, [ACCOUNT])
    await talk(bench, "C-1", ZOE.model_copy(update={"email": "ZOE@example.com"}), None, WORDS)
    await talk(bench, "C-2", ZOE_ELSEWHERE, None, WORDS)
    await bench.step(Link(id=ZOE_ELSEWHERE.key, customer_id=None, email=ACCOUNT.email, used_at=NOW))
    forget(bench.db, ACCOUNT.id)
    assert traces(str(everything(bench.db))) == []


async def test_work_under_way_brings_nothing_back(bench: Bench) -> None:
    await bench.say(person=ZOE)
    await bench.commit(await bench.begin(), effects=[post(WORDS)])
    await bench.say(WORDS, person=ZOE)
    snapshot, delivery = await bench.begin(), await bench.outbox.next("C-1/customer", NOW)
    forget(bench.db, ZOE.key)

    with pytest.raises(ConflictError):
        await bench.commit(snapshot, entries={0: CustomerMessage(at=NOW, text=WORDS)})
    await bench.outbox.finish(delivery, NOW, address=HELP, event=said(WORDS))
    await bench.outbox.park(delivery, NOW, error="gone", event=said(WORDS))
    assert traces(str(everything(bench.db))) == []


async def test_no_byte_is_left_in_the_files_of_a_running_desk(sqlite_url: str) -> None:
    script = "import sys; from helpkin.storage.database import Database as D; from tests.records import forget\n"
    script += "forget(D.open(sys.argv[1]), 'slack:UZOE')"
    # In a process of its own, since closing a file drops this process's locks on it.
    read = "import sys; sys.stdout.buffer.writelines(open(sys.argv[1] + end, 'rb').read() for end in ('', '-wal'))"
    chance = random.Random(1)
    with Database.open(sqlite_url) as db:
        bench = Bench(db)
        await zoe(bench)
        for _ in range(60):
            name, words = chance.choice([("C-Z1", WORDS), ("C-1", "others")])
            notes = {chance.randrange(99): StaffNote(at=NOW, text=words * chance.randrange(1, 60)) for _ in range(9)}
            await bench.step(of=name, entries=notes)
        forgetting = await asyncio.create_subprocess_exec(sys.executable, "-c", script, sqlite_url)
        while forgetting.returncode is None:
            await bench.step()
            await asyncio.wait([asyncio.create_task(forgetting.wait())], timeout=0.02)
        content = await asyncio.to_thread(subprocess.check_output, [sys.executable, "-c", read, str(db.path)])

    assert forgetting.returncode == 0
    assert b"others" in content
    assert traces(content.decode("latin-1")) == []


async def test_forget_says_so_if_a_reader_keeps_old_bytes_alive(
    sqlite_url: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(erasing, "PATIENCE_SECONDS", 0)
    with Database.open(sqlite_url) as db:
        await talk(Bench(db), "C-1", ZOE, None, WORDS)
        with db.transaction("snapshot") as export, pytest.raises(StillReadingError, match="again"):
            export.exec(select(tables.EntryRow)).all()
            forget(db, ZOE.key)
        forget(db, ZOE.key)
        assert db.path.with_name("helpkin.db-wal").stat().st_size == 0


async def test_old_words_expire_and_what_reports_count_stays(bench: Bench) -> None:
    await talk(bench, "C-1", ZOE, ACCOUNT, WORDS)
    await bench.step(sets={"length": 1, "window": 1})
    assert expire(bench.db, NOW, NOW + 180 * DAY) == {}
    counts = expire(bench.db, NOW + DAY, NOW + 181 * DAY)

    assert counts == {"conversations": 1, "journal": 1, "files": 1, "tickets": 1, "parked": 2, "inbox": 3}
    assert WORDS not in str(everything(bench.db))
    kept, conversation = await bench.store.get(Matter, "MC-1"), await bench.store.get(Conversation, "C-1")
    assert (kept.ending, kept.rating, conversation.length, conversation.window) == ("solved", 4, 0, 0)
    assert (await bench.store.get(Ticket, "TC-1")).intent == "refund"
    assert (await bench.store.get(Action, "AC-1")).customer == ACCOUNT
    assert expire(bench.db, NOW + DAY, NOW + 181 * DAY) == {}

    await bench.step(entries={0: CustomerMessage(at=NOW, text=WORDS)})
    assert expire(bench.db, NOW + DAY, NOW + 181 * DAY)["journal"] == 1


async def test_nothing_expires_that_is_still_needed(bench: Bench) -> None:
    note = {0: StaffNote(at=NOW, text="x")}
    await bench.step(ticket(), entries=note, reservations=[Reservation("key", "old", since=NOW)])
    unknown = action(conversation="C-2", state="unknown")
    await bench.step(
        unknown, of="C-2", sets={"closed": True}, entries=note, reservations=[Reservation("key", "A-1:open")]
    )
    await bench.step(of="C-3", sets={"closed": True, "active_at": NOW + 2 * DAY}, entries=note)

    assert expire(bench.db, NOW + DAY, NOW + 400 * DAY) == {}
    assert expire(bench.db, NOW + DAY, NOW + 401 * DAY) == {"ledger": 1}
    assert await bench.store.reserve([Reservation("key", "new")], NOW) == [2]
