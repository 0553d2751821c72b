"""Finding the chat users, accounts and conversations of the person whom an operator names."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sqlmodel import col, select

from helpkin.core.state.conversation import DESK
from helpkin.core.state.people import Link
from helpkin.storage import entities
from helpkin.storage.columns import normalized
from helpkin.storage.tables import ConversationRow, RecordRow, TicketRow
from helpkin.storage.transaction import Transaction


@dataclass(frozen=True)
class Identity:
    people: set[str]
    accounts: set[str]
    """Customer ids, in every spelling that was seen."""
    conversations: set[str]
    links: set[str]


class _Tie(NamedTuple):
    """A stored row that ties a chat user, an account or an email address to another."""

    table: str
    id: str
    person: str | None
    account: str | None
    email: str | None = None
    profile_email: str | None = None


def identify(tx: Transaction, name: str) -> Identity:
    """Find everything that belongs to a chat handle, customer id or email address.

    Only proof ties a person to an account, so an address that someone merely typed finds nothing.
    Someone who is reached through an account keeps their conversations about other accounts.
    """
    wanted, ties = normalized(name), list(_ties(tx))
    if not wanted:
        return Identity(set(), set(), set(), set())
    named = {tie.person for tie in ties if tie.person and wanted in (normalized(tie.person), tie.profile_email)}
    owned = {wanted} | {
        normalized(tie.account) for tie in ties if tie.account and (tie.person in named or tie.email == wanted)
    }
    about = [tie for tie in ties if tie.account and normalized(tie.account) in owned]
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


def _ties(tx: Transaction) -> Iterator[_Tie]:
    emails = ConversationRow.customer_email, ConversationRow.profile_email
    conversations = select(ConversationRow.id, ConversationRow.person, ConversationRow.customer_id).add_columns(
        *map(col, emails)
    )
    for row in tx.stream(conversations.where(col(ConversationRow.id) != DESK)):
        yield _Tie("conversations", *row)
    tickets = select(TicketRow.id, TicketRow.person, TicketRow.customer_id)
    for row in tx.stream(tickets.where(col(TicketRow.customer_id).is_not(None))):
        yield _Tie("tickets", *row)
    for link in map(Link.model_validate_json, tx.stream(entities.select_all(Link))):
        yield _Tie("links", link.id, link.id, link.customer_id, normalized(link.email))
    for account, email in tx.stream(select(RecordRow.id, RecordRow.email).where(RecordRow.kind == "customer")):
        yield _Tie("records", account, None, account, email)
