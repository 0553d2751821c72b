"""Work that runs beside its caller: asyncio tasks and daemon threads."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any


class Tasks(set[asyncio.Task[None]]):
    """The tasks that are still running. Unlike in a `TaskGroup`, one that fails does not cancel the others."""

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self.add(task)
        task.add_done_callback(self.discard)

    async def cancel(self) -> None:
        """Cancel every task, and wait until all have ended."""
        for task in self:
            task.cancel()
        await asyncio.gather(*self, return_exceptions=True)


async def in_daemon_thread[T](call: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but the process does not wait for the call when it exits."""
    result: Future[T] = Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(call())
            except Exception as error:
                result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)
