"""What employees ask for: access to a resource, and equipment."""

from collections.abc import Mapping, Sequence

from helpkin.core.it.rules import Resource
from helpkin.core.ports.actions import (
    ActionRequest,
    AskStaff,
    NoRecord,
    Performer,
    Situation,
    Terms,
    Unrecorded,
    Verdict,
)
from helpkin.core.state.action import Action
from helpkin.core.step.views import first_line


def resource_name(text: str) -> str:
    return first_line(text, 80).casefold()


class Access(Unrecorded):
    name = "access"

    def __init__(self, resources: Mapping[str, Resource], hooks: Performer | None) -> None:
        self._resources, self.performer = resources, hooks

    def terms(self, request: ActionRequest, record: NoRecord) -> Terms:
        return Terms(resource_name(request.reference))

    def judge(self, action: Action, record: NoRecord, situation: Situation) -> Verdict:
        denied = any(other.state == "denied" and other.reference == action.reference for other in situation.others)
        listed = "access" if action.reference in self._resources else "unlisted"
        return AskStaff((listed, "after_denial") if denied else (listed,))

    def approvers(self, action: Action) -> Sequence[str]:
        return self._resources.get(action.reference, Resource()).approvers

    def performer_of(self, action: Action) -> Performer | None:
        return self.performer if self._resources.get(action.reference, Resource()).webhook else None


class Equipment(Unrecorded):
    name = "equipment"

    def terms(self, request: ActionRequest, record: NoRecord) -> Terms:
        return Terms(first_line(request.reference, 120))

    def judge(self, action: Action, record: NoRecord, situation: Situation) -> Verdict:
        return AskStaff(("equipment",))
