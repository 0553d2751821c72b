"""Which chat people, accounts and conversations belong to the person whom an operator names."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import select

from helpkin.core.state.conversation import DESK
from helpkin.core.state.people import Link
from helpkin.storage import entities, tables
from helpkin.storage.columns import folded
from helpkin.storage.transaction import Tx


@dataclass(frozen=True)
class Identity:
    people: set[str]
    accounts: set[str]
    """Customer ids, in every spelling that was seen."""
    conversations: set[str]
    links: set[str]


class _Tie(NamedTuple):
    """A row that says who is who."""

    table: str
    id: str
    person: str | None
    account: str | None
    email: str | None = None
    profile_email: str | None = None


def identify(tx: Tx, name: str) -> Identity:
    """Only proof ties a person to an account, so an address that someone merely typed finds nothing.

    Someone who is reached through an account keeps their conversations about other accounts.
    """
    wanted, ties = folded(name), list(_ties(tx))
    if not wanted:
        return Identity(set(), set(), set(), set())
    named = {tie.person for tie in ties if tie.person and wanted in (folded(tie.person), tie.profile_email)}
    owned = {wanted} | {
        folded(tie.account) for tie in ties if tie.account and (tie.person in named or tie.email == wanted)
    }
    about = [tie for tie in ties if tie.account and folded(tie.account) in owned]
    emails = {wanted, *(tie.email for tie in about if tie.email)}
    # A link that has ended, or a profile, has an address and no account.
    about += [tie for tie in ties if not tie.account and emails & {tie.email, tie.profile_email}]
    people = named | {tie.person for tie in about if tie.person}
    theirs = [*about, *(tie for tie in ties if tie.person in named or (tie.person in people and not tie.account))]
    return Identity(
        people=people,
        accounts={name.strip(), *(tie.account for tie in about if tie.account)},
        conversations={tie.id for tie in theirs if tie.table == "conversations"},
        links={tie.id for tie in theirs if tie.table == "links"},
    )


def _ties(tx: Tx) -> Iterator[_Tie]:
    c, t, r = tables.conversations.c, tables.tickets.c, tables.records.c
    for row in tx.stream(select(c.id, c.person, c.customer_id, c.customer_email, c.profile_email).where(c.id != DESK)):
        yield _Tie("conversations", *row)
    for row in tx.stream(select(t.id, t.person, t.customer_id).where(t.customer_id.is_not(None))):
        yield _Tie("tickets", *row)
    for (data,) in tx.stream(entities.every(Link)):
        link = Link.model_validate_json(data)
        yield _Tie("links", link.id, link.id, link.customer_id, folded(link.email))
    for account, email in tx.stream(select(r.id, r.email).where(r.kind == "customer")):
        yield _Tie("records", account, None, account, email)
