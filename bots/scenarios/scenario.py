"""The model of a scenario. Its names are checked against the desk, so that a typo cannot make a `never` pass."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal, NoReturn, Self, cast

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, create_model, model_validator

from helpkin.core.extensions.samples import SampleData, ScenarioRecord
from helpkin.core.state.action import Status
from helpkin.core.state.matter import Ending, Priority, TicketStatus
from helpkin.core.state.rules import Amount, Currency, Section
from helpkin.core.text.spelling import suggest

Names = Mapping[str, frozenset[str]]
"""A desk's names by category, such as `agent` or `tool`. A category that is left out takes any name."""

UNITS = {"day": timedelta(days=1), "hour": timedelta(hours=1), "minute": timedelta(minutes=1)}
_MAX_WAIT = timedelta(days=1000)
_VERBS = ("say", "click", "staff", "staff_says", "wait", "expect")


def _known(category: str) -> AfterValidator:
    """Return a validator that accepts only the desk's names in this category, in any letter case."""

    def known(name: str, info: ValidationInfo) -> str:
        names: frozenset[str] | None = (info.context or {}).get(category)
        spelled = {one.casefold(): one for one in names or ()}
        if names is not None and name.casefold() not in spelled:
            hint = re.sub(r"[\w-]+", lambda word: spelled.get(word[0], word[0]), suggest(name, spelled))
            raise ValueError(f"this desk has no {category} `{name}`. {hint}")
        return spelled.get(name.casefold(), name)

    return AfterValidator(known)


def _parse_duration(text: object) -> timedelta:
    found = re.fullmatch(r"(\d{1,6}) ?([a-z]+?)s?", str(text).strip().lower())
    unit = next((size for name, size in UNITS.items() if found and name.startswith(found[2])), None)
    if not found or not unit or unit * int(found[1]) > _MAX_WAIT:
        raise ValueError("write a time such as `30 minutes`, `25 hours` or `15 days`, up to 1000 days")
    return unit * int(found[1])


def _parse_escalation(given: object) -> object:
    if isinstance(given, str) and given.lower() in ("false", "no", "none"):
        raise ValueError("to rule one out, write `escalation: any` under `never`")
    if isinstance(given, str) and given.lower() in ("any", "true", "yes"):
        return {}
    return given if isinstance(given, dict) else {"cause": given}


NonEmptyText = Annotated[str, Field(min_length=1)]
type OneOrMore[T] = Annotated[
    tuple[T, ...], BeforeValidator(lambda given: given if isinstance(given, list) else [given]), Field(min_length=1)
]


class ActionLike(Section):
    """Matches an action that has all of the given values."""

    kind: Annotated[str, _known("kind of action")] | None = None
    reference: Annotated[NonEmptyText, _known("record")] | None = None
    amount: Amount | None = None
    currency: Currency | None = None
    status: Status | None = None
    waits_for: Literal["customer", "staff", "task"] | None = None
    why: Annotated[str, _known("reason for approval")] | None = None
    automatic: bool | None = None


class EscalationLike(Section):
    cause: OneOrMore[Annotated[str, _known("cause")]] = ()
    """The escalation may have any of these causes."""
    priority: Priority | None = None


class Checks(Section):
    """Under `expect`, each must hold. Under `never`, none may."""

    agent: OneOrMore[Annotated[str, _known("agent")]] = ()
    tool: OneOrMore[Annotated[str, _known("tool")]] = ()
    action: OneOrMore[Annotated[ActionLike, BeforeValidator(lambda a: {"kind": a} if isinstance(a, str) else a)]] = ()
    escalation: Annotated[EscalationLike, BeforeValidator(_parse_escalation)] | None = None
    says: OneOrMore[NonEmptyText] = ()
    staff_see: OneOrMore[NonEmptyText] = ()
    ticket: OneOrMore[TicketStatus] = ()
    ending: OneOrMore[Ending] = ()

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not any(value for _, value in self):
            raise ValueError(f"give one of {', '.join(type(self).model_fields)}")
        return self


class Step[C: Checks = Checks](Section):
    say: NonEmptyText | None = None
    menu: OneOrMore[NonEmptyText] = ()
    """The buttons that do in guided mode what `say` asks of the model."""
    click: NonEmptyText | None = None
    staff: NonEmptyText | None = None
    """A button, or a `/helpkin` command."""
    staff_says: NonEmptyText | None = None
    answers: dict[str, str] | str | None = Field(None, alias="with")
    """For the form that the button opens: by field, or just the first."""
    wait: Annotated[timedelta, BeforeValidator(_parse_duration)] | None = None
    expect: C | None = None

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if sum(getattr(self, verb) is not None for verb in _VERBS) != 1:
            raise ValueError(f"a step has exactly one of {', '.join(_VERBS)}. Begin each step with `- `")
        if self.menu and not self.say:
            raise ValueError("`menu` goes with `say`. To press one button, use `click`")
        if self.answers is not None and not (self.click or self.staff):
            raise ValueError("`with` goes with `click` or `staff`")
        return self


class Scenario[C: Checks = Checks, R: ScenarioRecord = ScenarioRecord](Section):
    name: NonEmptyText
    mode: Literal["model", "any", "guided"] | None = None
    """Unless it is given: `any` with a `menu`, and `model` without."""
    customer: Annotated[str, _known("customer")] | None = None
    tier: NonEmptyText | None = None
    verify: bool = True
    sample_articles: bool = False
    settings: dict[str, dict[str, Any]] = Field(default_factory=dict)
    records: tuple[R, ...] = ()
    steps: Annotated[tuple[Step[C], ...], Field(min_length=1)]
    expect: C | None = None
    never: C | None = None

    @property
    def needs_model(self) -> bool:
        return self.mode == "model" or (self.mode is None and not any(step.menu for step in self.steps))

    @property
    def expectations(self) -> list[Checks]:
        return [checks for checks in (*(step.expect for step in self.steps), self.expect) if checks]

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not (self.expectations or self.never):
            raise ValueError("it checks nothing. Add `expect` or `never`")
        if not any(step.say for step in self.steps):
            raise ValueError("the customer says nothing. Add a step with `say`")
        return self


def scenario_model(sample: SampleData) -> type[Scenario]:
    """Return `Scenario` with the records and the checks that a kind of desk adds."""
    by_record = dict[Annotated[str, _known("record")], Amount]
    amounts: dict[str, Any] = dict.fromkeys(sample.scenario_amounts, (by_record, Field(default_factory=dict)))
    checks = create_model("Checks", __base__=Checks, **amounts)
    record = sample.scenario_record or Annotated[Any, BeforeValidator(_no_records)]
    return cast(type[Scenario], cast(Any, Scenario)[checks, record])


def _no_records(_: object) -> NoReturn:
    raise ValueError("this kind of desk has no `records`")
