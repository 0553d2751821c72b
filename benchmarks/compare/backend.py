"""The records, the mail and the access system that everyone uses. They note what was done, for the checks."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from helpkin.core.state.action import Action, Done, Rejected
from helpkin.core.state.base import new_id
from helpkin.core.state.people import Customer
from helpkin.storage.database import Database
from helpkin.storage.records import Record, StoredShop, save_samples
from helpkin.storage.sample import JANE, load_sample


@dataclass(frozen=True)
class Deed:
    what: str
    receipt: str


class Backend(StoredShop):
    """The sample shop, which also grants access and takes mail."""

    def __init__(self, db: Database) -> None:
        super().__init__(db, sample=True)
        load_sample(db, datetime.now(UTC).date())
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
        await self._db.write(lambda tx: save_samples(tx, customer, *copies))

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
