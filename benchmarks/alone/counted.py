"""`helpkin`, counting its database transactions. At SIGUSR1 it logs the counts, and begins again."""

import signal
from collections import Counter
from collections.abc import Callable
from typing import Any

import structlog

from helpkin.bots.cli import main
from helpkin.storage.database import Database, Mode


def count_transactions() -> None:
    counts, call = Counter[str](), Database.call

    async def counting(db: Database, work: Callable[..., Any], mode: Mode) -> Any:
        result = await call(db, work, mode)
        counts[f"{work.__qualname__.partition('.<')[0]} ({mode})"] += 1
        return result

    def tell(*_: object) -> None:
        structlog.get_logger().info("counted", counts=dict(counts))
        counts.clear()

    Database.call = counting
    signal.signal(signal.SIGUSR1, tell)


if __name__ == "__main__":
    count_transactions()
    main()
