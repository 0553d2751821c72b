"""The conversations that everyone has."""

import itertools
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

DUPLICATE, PERSON = "duplicate charge", "request for a person"


@dataclass(frozen=True)
class Case:
    """One entry of mix.toml, which explains the fields."""

    kind: str
    desk: str = "shop"
    agent: str = ""
    intent: str = ""
    needs: str = ""
    lookup: str = ""
    query: str = ""
    tool: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    answer: str = ""
    card: str = ""
    deed: str = ""
    wordings: list[str] = field(default_factory=list)
    thread: list[str] = field(default_factory=list)

    @property
    def needs_account(self) -> bool:
        return bool(self.agent) and not self.query


@dataclass(frozen=True)
class Visit:
    """One customer's conversation."""

    asks: list[str]
    known: bool
    """The chat platform vouches for their address. Otherwise they must prove it, if the account is needed."""
    thanks: str = ""

    @property
    def case(self) -> Case:
        return cases()[self.asks[0]]


@cache
def _written() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("mix.toml").read_text(encoding="utf-8"))


@cache
def cases() -> dict[str, Case]:
    """By wording."""
    listed = [Case(**case) for case in _written()["cases"]]
    return {text: case for case in listed for text in (*case.wordings, *case.thread)}


def thanks() -> list[str]:
    return list(_written()["thanks"])


def mix() -> list[Visit]:
    """Each wording once, the kinds in turn, and half of each kind from known customers."""
    kinds: dict[str, list[str]] = {}
    for text, case in cases().items():
        if text in case.wordings:
            kinds.setdefault(case.kind, []).append(text)
    endings = itertools.cycle(thanks())
    rounds = enumerate(zip(*kinds.values(), strict=True))
    return [Visit([text], number % 2 == 0, next(endings)) for number, texts in rounds for text in texts]


def thread(turns: int) -> Visit:
    """Plain questions for one specialist, on two articles in turn."""
    subjects = {case.query: case.thread for case in cases().values() if case.thread}
    return Visit([text for texts in zip(*subjects.values(), strict=True) for text in texts][:turns], known=True)
