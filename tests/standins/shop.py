"""The sample shop, with the ways in which a back end goes wrong."""

from collections import deque

from helpkin.core.ports.errors import UnavailableError
from helpkin.core.state.action import Action, Done, Rejected
from helpkin.shop.stored import SampleShop
from helpkin.storage.records import SqlRecords
from tests.world import World


class ShakyShop(SampleShop):
    idempotent = True
    finds = True
    down = False
    manual = False
    """It performs nothing, like imported records."""

    def __init__(self, world: World) -> None:
        super().__init__(SqlRecords(world.db, sample=True))
        self.mishaps: deque[str | Done | Rejected] = deque()
        """For the next calls: "lost" after taking effect, "dropped" before, or an outcome to give."""
        self.sent: list[str] = []
        self.later: Done | Rejected | None = None
        self.changes: dict[str, object] = {}
        """Laid over every payment."""

    @classmethod
    async def of(cls, world: World) -> ShakyShop:
        shop = world.integrations.backend = cls(world)
        await world.start()
        return shop

    def performs(self, kind: str) -> bool:
        return not self.manual

    async def payment(self, customer_id, reference):
        if self.down:
            raise UnavailableError("The records are down.")
        payment = await super().payment(customer_id, reference)
        return payment and payment.model_copy(update=self.changes)

    async def perform(self, action: Action) -> Done | Rejected:
        self.sent.append(action.id)
        mishap = self.mishaps.popleft() if self.mishaps else None
        if isinstance(mishap, Done | Rejected):
            return mishap
        outcome = None if mishap == "dropped" else await super().perform(action)
        if mishap or outcome is None:
            raise TimeoutError
        return outcome

    async def look_up(self, action: Action) -> Done | Rejected | None:
        return self.later or (await super().look_up(action) if self.finds else None)
