"""For a kind of action with a policy of its own, such as limits on money, and for the back end that performs it."""

from helpkin.core.extensions.tools import Instead, MoreToDo, Proposal
from helpkin.core.ports.actions import (
    ActionKind,
    ActionRequest,
    AskCustomer,
    AskStaff,
    Blocked,
    ExampleAction,
    FollowUp,
    NoRecord,
    Performer,
    Refuse,
    Relation,
    Situation,
    Terms,
    Unrecorded,
    Verdict,
    parse_amount,
)
from helpkin.core.ports.environment import Webhook
from helpkin.core.state.action import Action, Done, Unknown
from helpkin.core.state.base import Value, new_id
from helpkin.core.state.changes import Reservation
from helpkin.core.state.rules import Amount, Currency, Limit, limit_in
from helpkin.core.step.views import one_line

__all__ = [
    "Action",
    "ActionKind",
    "ActionRequest",
    "Amount",
    "AskCustomer",
    "AskStaff",
    "Blocked",
    "Currency",
    "Done",
    "ExampleAction",
    "FollowUp",
    "Instead",
    "Limit",
    "MoreToDo",
    "NoRecord",
    "Performer",
    "Proposal",
    "Refuse",
    "Relation",
    "Reservation",
    "Situation",
    "Terms",
    "Unknown",
    "Unrecorded",
    "Value",
    "Verdict",
    "Webhook",
    "limit_in",
    "new_id",
    "one_line",
    "parse_amount",
]
