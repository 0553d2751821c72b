"""`helpkin show`: what happened in one conversation, ticket or action."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from decimal import Decimal
from pathlib import Path

from rich.text import Text

from helpkin.bots.commands.export import usages_in
from helpkin.bots.folder import read_folder
from helpkin.bots.terminal import console, fail
from helpkin.core.state.action import Action
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.journal import (
    Briefing,
    CustomerMessage,
    Entry,
    Handoff,
    ModelReply,
    SentMessage,
    StaffNote,
    TurnSummary,
)
from helpkin.core.state.matter import Ticket
from helpkin.core.step.views import transcript
from helpkin.core.text.printable import printable
from helpkin.storage.database import Database
from helpkin.storage.reading import actions_in, find, journal, matters_of


def show(desk: Path, id: str) -> None:
    folder = read_folder(desk)
    with Database.open(folder.database_url) as db:
        found = look_up(db, id)
        if found is None:
            fail(f"No conversation, ticket or action has the id {id!r}.")
        console().print(Text("\n").join(_lines(db, found, folder.settings.desk.timezone)))


def look_up(db: Database, id: str) -> Conversation | Ticket | Action | None:
    for spelling in dict.fromkeys((id.strip(), id.strip().upper(), id.strip().lower())):
        if found := find(db, Conversation, spelling) or find(db, Ticket, spelling) or find(db, Action, spelling):
            return found
    return None


def _lines(db: Database, found: Conversation | Ticket | Action, zone: tzinfo) -> Iterator[Text]:
    """Yield the lines for what was asked for, and then for the conversation around it."""
    if isinstance(found, Conversation):
        conversation: Conversation | None = found
    else:
        yield from _ticket(found, zone) if isinstance(found, Ticket) else _action(found, zone)
        conversation = find(db, Conversation, found.conversation)
    if conversation is None:
        yield Text("Its conversation has been erased.")
        return
    entries = journal(db, conversation.id)
    yield from _conversation(conversation, entries, zone)
    for ticket_id in dict.fromkeys(matter.ticket for matter in matters_of(db, conversation.id)):
        if ticket_id and ticket_id != found.id and (ticket := find(db, Ticket, ticket_id)):
            yield from _ticket(ticket, zone)
    for action in actions_in(db, conversation.id):
        if action.id != found.id:
            yield from _action(action, zone)
    yield Text("Transcript", "bold")
    for entry in entries:
        for label, text in _entry(entry, conversation.person.name):
            yield _line(
                f"{_time(entry.at, zone)}  {label}",
                text,
                "cyan" if isinstance(entry, CustomerMessage | SentMessage) else "dim",
            )


def _conversation(conversation: Conversation, entries: Sequence[Entry], zone: tzinfo) -> Iterator[Text]:
    person, customer = conversation.person, conversation.customer
    usages = usages_in(entries)
    tokens = (
        f"{sum(usage.input for usage in usages):,} in, {sum(usage.output for usage in usages):,} out, "
        f"{sum(usage.cache_read for usage in usages):,} read from the cache, "
        f"{sum(usage.cache_write for usage in usages):,} written to it"
    )
    return _section(
        f"Conversation {conversation.id}",
        ("Status", "closed" if conversation.closed else "open"),
        ("Person", f"{person.name} ({person.key})"),
        ("Customer", f"{customer.name} ({customer.id})" if customer else "not verified"),
        ("Opened", f"{_time(conversation.opened_at, zone)} {zone}"),
        ("Handoffs", ", ".join(f"{e.source} -> {e.target}" for e in entries if isinstance(e, Handoff))),
        ("Tokens", tokens),
        ("Cost", f"${sum((usage.cost for usage in usages), Decimal(0)):.4f}"),
    )


def _ticket(ticket: Ticket, zone: tzinfo) -> Iterator[Text]:
    return _section(
        f"Ticket {ticket.id}",
        ("Status", f"{ticket.status}, {ticket.priority} priority"),
        ("Subject", ticket.subject),
        ("Intent", ticket.intent),
        ("Record", ticket.reference),
        ("Assignee", ticket.assignee),
        ("Opened", _time(ticket.opened_at, zone)),
        ("Ended", _time(ticket.ended_at, zone)),
        ("Resolution", ticket.resolution),
        *((f"{_time(note.at, zone)}  Note by {note.by}", note.text) for note in ticket.notes),
    )


def _action(action: Action, zone: tzinfo) -> Iterator[Text]:
    decider = action.decided_by
    return _section(
        f"Action {action.id}",
        ("Kind", action.kind),
        ("Record", action.reference),
        ("Amount", action.amount),
        ("Asked for", action.asked_amount),
        ("Status", f"{action.status} (pending at the back end)" if action.state == "submitted" else action.status),
        ("Waits for", action.waits_for),
        ("Reason", action.reason),
        ("Sent to staff for", ", ".join(action.why)),
        ("Decided by", "automatic" if action.automatic else decider and f"{decider.name} ({decider.key})"),
        ("Settled by", action.settled_by and action.settled_by.name),
        ("Asked", _time(action.asked_at, zone)),
        ("Decided", _time(action.decided_at, zone)),
        ("Ended", _time(action.ended_at, zone)),
        ("Receipt", action.receipt.get("id")),
        ("Remark", action.remark),
    )


def _entry(entry: Entry, customer: str) -> Iterator[tuple[str, str]]:
    yield from transcript([entry], customer)
    match entry:
        case CustomerMessage():
            yield from (("(file)", file.name) for file in entry.files)
        case StaffNote():
            yield "(note)", entry.text
        case Briefing():
            yield f"(briefing on {entry.topic})", entry.text
        case Handoff():
            yield f"(handoff {entry.source} -> {entry.target})", f"{entry.reason}\n{entry.summary}".strip()
        case ModelReply():
            if usage := entry.usage:
                yield f"(model {usage.model})", f"{entry.agent}, {usage.output:,} tokens out, ${usage.cost:.4f}"
            for result in entry.used:
                arguments = json.dumps(result.call.arguments, ensure_ascii=False)
                yield (
                    f"(tool {result.call.tool})",
                    f"{arguments}\n{'failed' if result.failed else 'gave'}: {result.result}",
                )
        case TurnSummary():
            spans = (f"{span.type} {span.name}, {span.milliseconds} ms {span.detail}".strip() for span in entry.trace)
            yield "(turn)", "\n".join([f"{entry.milliseconds} ms, ${entry.cost:.4f}", *spans])


def _section(title: str, *facts: tuple[str, object]) -> Iterator[Text]:
    yield Text(printable(title), "bold")
    yield from (_line(label, str(value), "dim") for label, value in facts if value)
    yield Text()


def _line(label: str, text: str, style: str) -> Text:
    """Return a labelled line. Further lines stand behind a bar, so that none can pass for an entry of its own."""
    body = printable(text, multiline=True).replace("\n", "\n    | ")
    return Text.assemble((f"  {printable(' '.join(label.split()))}: ", style), body)


def _time(at: datetime | None, zone: tzinfo) -> str:
    return f"{at.astimezone(zone):%Y-%m-%d %H:%M:%S}" if at else ""
