"""Work that runs one at a time for each key, and side by side across keys."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

log = structlog.get_logger()


class KeyedWorkers:
    def __init__(self, work: Callable[[str], Awaitable[None]]) -> None:
        self._work = work
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._pending: set[str] = set()
        self._stopping = False

    def __len__(self) -> int:
        return len(self._tasks)

    def wake(self, key: str) -> None:
        """Start the key's worker. If it is running already, it runs once more when it has finished."""
        self._pending.add(key)
        if key not in self._tasks and not self._stopping:
            self._tasks[key] = asyncio.create_task(self._run(key))

    async def idle(self) -> None:
        while self._tasks:
            await asyncio.wait(list(self._tasks.values()))

    async def stop(self, seconds: float) -> None:
        """Start no more workers, and cancel those that are still running after this long."""
        self._stopping = True
        if tasks := list(self._tasks.values()):
            await asyncio.wait(tasks, timeout=seconds)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            # One that was cancelled before it began has not removed itself.
            self._tasks.clear()

    async def _run(self, key: str) -> None:
        try:
            while key in self._pending:
                self._pending.remove(key)
                await self._work(key)
        except Exception:
            # Whatever is left stays stored, and the next tick finds it.
            log.exception("lane.failed", lane=key)
        finally:
            del self._tasks[key]
