"""The base classes of all state, and ids."""

import secrets
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

# No 0, 1, I, L, O or U: people read these ids aloud and type them.
_ALPHABET = "23456789ABCDEFGHJKMNPQRSTVWXYZ"


class Value(BaseModel):
    """Data that never changes once it is made."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Mutable(BaseModel):
    """A part of an entity, which a step changes in place."""

    model_config = ConfigDict(defer_build=True)


class Entity(Mutable):
    """Stored under its id. A commit fails if another step has moved its version."""

    tag: ClassVar[str]
    """Marks this kind's rows in the table that small kinds share. It is stored, so it must never change."""

    id: str
    version: int = 0

    @property
    def is_stored(self) -> bool:
        """False for one that was made in this step, which nobody has seen yet."""
        return self.version > 0


def new_id(prefix: str, length: int = 12) -> str:
    """Return a random id. Unlike a counter, it cannot repeat after a backup is restored."""
    return f"{prefix}-" + "".join(secrets.choice(_ALPHABET) for _ in range(length))
