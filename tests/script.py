"""The scripted model, with what only these tests need."""

import asyncio

from helpkin import testing
from helpkin.testing import ScriptedModel, call

INTENTS = {"billing": "refund", "returns": "order-status", "technical": "technical", "access": "access-request"}


def hand_off(agent, **arguments):
    return testing.hand_off(agent, **{"intent": INTENTS.get(agent, "general-inquiry")} | arguments)


def escalate(reason: str, priority: str = "medium"):
    return call("escalate_to_human", reason=reason, priority=priority)


def refund(reference: str, amount: str, **arguments):
    return call("process_refund", reference=reference, amount=amount, reason="Charged by mistake", **arguments)


class Script(ScriptedModel):
    def __init__(self):
        super().__init__()
        self.otherwise = None
        """Gives the line for a request once the script has run out."""
        self.sorted = []
        self.called = asyncio.Event()
        self.free = asyncio.Event()
        """Clear it to keep calls under way."""
        self.free.set()

    def hold(self):
        self.called.clear()
        self.free.clear()

    async def next_line(self, request):
        self.called.set()
        await self.free.wait()
        return self.otherwise(request) if self.otherwise and not self.lines else await super().next_line(request)

    def classify(self, question, schema):
        self.sorted.append(question)
        return super().classify(question, schema)
