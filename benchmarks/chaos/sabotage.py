"""`helpkin` with one safeguard taken out, to show that the chaos run would notice."""

import sys
import uuid
from typing import Any


def without_deduplication() -> None:
    from helpkin.storage import inbox

    add = inbox.add
    inbox.add = lambda tx, key, *rest: add(tx, f"{key}:{uuid.uuid4()}", *rest)


def without_looking() -> None:
    from helpkin.adapters.slack.send import Sender

    async def nothing(*_: Any) -> dict[int, str]:
        return {}

    Sender._posted = nothing


PATCHES = {"deduplication": without_deduplication, "looking": without_looking}

if __name__ == "__main__":
    from helpkin.bots.cli import main

    PATCHES[sys.argv.pop(1)]()
    main()
