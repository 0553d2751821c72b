"""Readers for the core's unions, each built when it is first needed."""

from functools import cache, lru_cache
from typing import Any, cast

from pydantic import TypeAdapter

from helpkin.core.state.effects import Effect
from helpkin.core.state.events import Event
from helpkin.core.state.journal import Entry


@cache
def _adapter(name: str) -> TypeAdapter[Any]:
    # By name, since hashing a union costs more than reading an entry.
    unions: dict[str, Any] = {"event": Event, "effect": Effect, "entry": Entry}
    return TypeAdapter(unions[name])


def event_from(data: str) -> Event:
    return cast(Event, _adapter("event").validate_json(data))


def effect_from(data: str) -> Effect:
    return cast(Effect, _adapter("effect").validate_json(data))


def entry_from(data: str) -> Entry:
    return _remembered(data) if len(data) < _LONGEST_REMEMBERED else _entry(data)


def _entry(data: str) -> Entry:
    return cast(Entry, _adapter("entry").validate_json(data))


# Every step reads its conversation's journal again, and entries never change.
_remembered = lru_cache(2048)(_entry)
_LONGEST_REMEMBERED = 4000
