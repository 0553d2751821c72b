"""What employees ask for: access to a resource, and equipment."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from helpkin import Environment, Rejected
from helpkin.it.settings import ItSettings, Resource
from helpkin.policies import (
    Action,
    ActionRequest,
    AskStaff,
    Done,
    NoRecord,
    Performer,
    Situation,
    Terms,
    Unrecorded,
    Verdict,
    Webhook,
    one_line,
)


def resource_name(text: str) -> str:
    return one_line(text, 80).casefold()


class Access(Unrecorded):
    name = "access"

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        self._resources = {resource_name(name): one for name, one in env.settings(ItSettings).resources.items()}
        self._granters = {
            name: _WebhookGranter(webhook)
            for name, resource in self._resources.items()
            if resource.webhook and (webhook := env.webhook(f"The webhook for {name}", str(resource.webhook)))
        }

    def terms(self, request: ActionRequest, record: NoRecord) -> Terms:
        return Terms(resource_name(request.reference))

    def judge(self, action: Action, record: NoRecord, situation: Situation) -> Verdict:
        denied = any(other.state == "denied" and other.reference == action.reference for other in situation.others)
        listed = "access" if action.reference in self._resources else "unlisted"
        return AskStaff((listed, "after_denial") if denied else (listed,))

    def approvers(self, action: Action) -> Sequence[str]:
        return self._resources.get(action.reference, Resource()).approvers

    def performer_of(self, action: Action) -> Performer | None:
        return self._granters.get(action.reference)


@dataclass(frozen=True)
class _WebhookGranter:
    """Grants approved access by calling the resource's webhook."""

    webhook: Webhook
    idempotent = False

    def performs(self, kind: str) -> bool:
        return kind == Access.name

    async def perform(self, action: Action) -> Done | Rejected:
        approver = action.decided_by
        payload: dict[str, JsonValue] = {
            "id": action.id,
            "resource": action.reference,
            "email": action.customer.email,
            "approver": approver.key if approver else None,
            "approver_name": approver.name if approver else None,
        }
        return await self.webhook.perform(action.id, payload)

    async def look_up(self, action: Action) -> None:
        """Return nothing, since a webhook cannot be asked what it did."""


class Equipment(Unrecorded):
    name = "equipment"

    def terms(self, request: ActionRequest, record: NoRecord) -> Terms:
        return Terms(one_line(request.reference, 120))

    def judge(self, action: Action, record: NoRecord, situation: Situation) -> Verdict:
        return AskStaff(("equipment",))
