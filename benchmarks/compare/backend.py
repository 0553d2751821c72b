"""The records, the mail and the access system that everyone uses. They note what was done, for the checks."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from helpkin.core.ports.records import Record
from helpkin.core.state.action import Action, Done, Rejected
from helpkin.core.state.base import new_id
from helpkin.core.state.people import Customer
from helpkin.shop.sample import DATA, JANE
from helpkin.shop.stored import SampleShop
from helpkin.storage.database import Database
from helpkin.storage.records import SqlRecords


@dataclass(frozen=True)
class Deed:
    what: str
    receipt: str


class Backend(SampleShop):
    """The sample shop, which also grants access and takes mail."""

    def __init__(self, db: Database) -> None:
        super().__init__(records := SqlRecords(db, sample=True))
        records.save_blocking([JANE, *DATA.records(datetime.now(UTC).date())])
        self.deeds: dict[str, list[Deed]] = defaultdict(list)
        self.codes: dict[str, str] = {}
        """Both by email address."""

    async def enrol(self, customer: Customer, number: int) -> None:
        """They get a copy of the sample's fullest account, with their number in each id."""
        originals: list[Record] = [*await self.invoices(JANE.id, 50), *await self.orders(JANE.id, 50)]
        originals += await self.subscriptions(JANE.id)
        copies = [
            record.model_copy(update={"id": record.id.replace("-", f"-{number}"), "customer_id": customer.id})
            for record in originals
        ]
        await self.records.save(customer, *copies)

    def performs(self, kind: str) -> bool:
        return kind == "access" or super().performs(kind)

    async def perform(self, action: Action) -> Done | Rejected:
        outcome = Done(receipt={"id": new_id("AC", 8)}) if action.kind == "access" else await super().perform(action)
        what = " ".join(str(part) for part in (action.kind, action.reference, action.amount) if part)
        deed = Deed(what, outcome.receipt["id"]) if isinstance(outcome, Done) else Deed(f"failed {what}", "none")
        self.deeds[action.customer.email].append(deed)
        return outcome

    async def send(self, to: str, subject: str, body: str) -> None:
        self.codes[to] = re.findall(r"\d{6}", body)[0]


@dataclass(frozen=True)
class AccessWebhook:
    """The same access system, as helpkin calls it."""

    backend: Backend

    async def perform(self, action_id: str, payload: Mapping[str, Any]) -> Done:
        receipt = new_id("AC", 8)
        self.backend.deeds[payload["email"]].append(Deed(f"access {payload['resource']}", receipt))
        return Done(receipt={"id": receipt})
