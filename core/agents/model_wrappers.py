"""Models that wrap a model: the spending cap and the fallback. The turn loop knows of neither."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from decimal import Decimal

from helpkin.core.agents.guided import is_choice
from helpkin.core.matters.hours import start_of_day
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.ports.model import Model, ModelAnswer, ModelRequest
from helpkin.core.state.base import new_id
from helpkin.core.state.changes import Reservation
from helpkin.core.state.events import NoticeTopic
from helpkin.core.step.services import Services

Notify = Callable[[NoticeTopic, bool, str], Awaitable[None]]
"""Tells staff that a problem began or ended, if they have not been told."""

_MILLIONTHS = 1_000_000
_FAILURES_TO_PAUSE = 3
_PAUSE = timedelta(seconds=30)


class OverBudgetError(UnavailableError):
    pass


class SpendCap:
    """Reserves each call's cost beforehand, outside the step, so that calls under way and abandoned ones count."""

    def __init__(
        self, inner: Model, ceiling: Callable[[ModelRequest], Decimal], services: Services, notify: Notify
    ) -> None:
        self._inner, self._ceiling, self._services, self._notify = inner, ceiling, services, notify

    async def answer(self, request: ModelRequest) -> ModelAnswer:
        store, owner = self._services.store, new_id("S")
        await self._reserve(request, owner)
        try:
            answer = await self._inner.answer(request)
        except UnavailableError:
            await store.settle(owner, 0)
            raise
        await asyncio.shield(store.settle(owner, int(answer.usage.cost * _MILLIONTHS) if answer.usage else 0))
        return answer

    async def _reserve(self, request: ModelRequest, owner: str) -> None:
        store, limits, now = self._services.store, self._services.rules.limits, self._services.clock.now()
        since, amount = start_of_day(self._services.rules, now), int(self._ceiling(request) * _MILLIONTHS)
        most = int(limits.daily_model_spend * _MILLIONTHS)
        # One call may exceed a person's share, so that a small daily cap still allows each person a call.
        share = Reservation(
            f"spend:{request.person}", owner, amount, most * limits.person_spend_percent // 100 + amount, since
        )
        totals = await store.reserve([Reservation("spend", owner, amount, most, since), share], now)
        if totals is None:
            if sum((await store.reserved("spend", since)).values()) + amount > most:
                await self._notify("cap", True, f"{limits.daily_model_spend}")
            raise OverBudgetError
        spent = totals[0] - amount
        if spent >= most * 0.8:
            await self._notify("spend", True, f"{limits.daily_model_spend}")
        elif spent < most * 0.5:
            await self._notify("spend", False, "")
            await self._notify("cap", False, "")


class GuidedFallback:
    """Guided mode answers while the model cannot. After a few failures in a row, the model is skipped for a while."""

    def __init__(self, model: Model, guided: Model, services: Services, notify: Notify) -> None:
        self._model, self._guided, self._clock, self._notify = model, guided, services.clock, notify
        self._failures = 0
        self._paused_until: datetime | None = None

    async def answer(self, request: ModelRequest) -> ModelAnswer:
        paused = self._paused_until is not None and self._clock.now() < self._paused_until
        if paused or is_choice(request.journal) or request.seconds <= 0:
            return await self._guided.answer(request)
        try:
            answer = await self._model.answer(request)
        except OverBudgetError:
            return await self._guided.answer(request)
        except UnavailableError as error:
            self._failures += 1
            self._paused_until = self._clock.now() + _PAUSE if self._failures >= _FAILURES_TO_PAUSE else None
            await self._notify("outage", True, str(error))
            return await self._guided.answer(request)
        self._failures = 0
        await self._notify("outage", False, "")
        return answer
