"""The operator's settings that the core obeys. Each docstring here is a line of the settings reference."""

import re
from datetime import time
from decimal import Decimal
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from babel.numbers import is_currency
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt, PositiveInt

from helpkin.core.state.base import Value
from helpkin.core.state.cards import Mention
from helpkin.core.state.matter import Priority
from helpkin.core.state.people import Address, Person


def _currency(code: str) -> str:
    if not is_currency(code.upper()):
        raise ValueError(f"`{code}` is not a currency code such as USD or EUR")
    return code.upper()


class HandleText(str):
    """Marks a validated `Handle`, so that every one in the settings can be found and checked."""


def _handle(handle: str) -> str:
    platform, _, name = (part.strip() for part in handle.partition(":"))
    if not platform or not name:
        raise ValueError(f'write the platform before the id, as in "slack:{handle}" or "discord:{handle}"')
    return HandleText(f"{platform.lower()}:{name}")


def _time_of_day(written: object) -> object:
    """Parse a time such as 9, "9:30" or "5pm". Pydantic alone would read 9 as nine seconds past midnight."""
    if isinstance(written, time):
        return written
    if not (found := re.fullmatch(r"(\d{1,2})(?:[:.](\d\d))?(?::00)?\s*([ap]m)?", str(written).strip().lower())):
        raise ValueError(f'`{written}` is not a time of day such as "09:00"')
    hour = int(found[1]) % 12 + 12 * (found[3] == "pm") if found[3] else int(found[1])
    return time(0 if hour == 24 else hour, int(found[2] or 0))


TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]
Currency = Annotated[str, AfterValidator(_currency)]
Handle = Annotated[str, AfterValidator(_handle)]
Amount = Annotated[Decimal, Field(ge=0, lt=10**12, allow_inf_nan=False)]
Limit = Amount | dict[Currency, Amount]
"""An amount in the desk's currency, or one for each currency."""
Day = Annotated[
    Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"], BeforeValidator(lambda day: str(day).lower()[:3])
]


def limit_in(limit: Limit, currency: str, home_currency: str) -> Decimal | None:
    """Return the limit in this currency, or None if it sets none."""
    return (limit if isinstance(limit, dict) else {home_currency: limit}).get(currency)


class Section(BaseModel):
    """A part of the settings. A name that it does not have is an error."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, str_strip_whitespace=True, defer_build=True
    )


class DeskRules(Section):
    name: str = "Support"
    """How the desk calls itself in mail and to the agents."""
    language: str = "en"
    """The language of staff cards, and of a conversation until the customer writes in another."""
    currency: Currency = "USD"
    """The currency of every limit that names none."""
    timezone: ZoneInfo = ZoneInfo("UTC")
    """For working hours, dates and daily totals, such as "Europe/Berlin"."""
    draft: bool = False
    """Every reply goes to staff first, and every action needs Approve."""


class Approver(Section):
    who: Handle
    """A person, role or group, such as "slack:U0123"."""
    up_to: Limit | None = None
    """The most that they may approve. Without it, any amount."""


class StaffRules(Section):
    channel: Handle = ""
    """Where cards go, such as "slack:C0123". Customers must not be able to read it."""
    approvers: tuple[Approver, ...] = ()
    """Who may approve, each as `{ who = "slack:U0123", up_to = "500.00" }`. Without it, all staff."""
    remind_minutes: dict[Priority, PositiveInt] = Field(default_factory=dict)
    """How long a card may go unanswered, by priority. Unless set: urgent 15, high 60, medium 240, low 1440."""

    def minutes_until_reminder(self, priority: Priority) -> int:
        """Return the minutes that a card of this priority may go unanswered."""
        return self.remind_minutes.get(priority) or {"urgent": 15, "high": 60, "medium": 240, "low": 1440}[priority]


class Hours(Section):
    days: Annotated[tuple[Day, ...], Field(min_length=1)] = ("mon", "tue", "wed", "thu", "fri")
    """The days on which staff start work."""
    start: TimeOfDay = time(9)
    """When they start, in the desk's time zone."""
    end: TimeOfDay = time(17)
    """When they stop. A time before `start` is on the next day."""


class Timers(Section):
    confirm_hours: PositiveInt = 24
    """How long a Confirm button works."""
    approval_days: PositiveInt = 14
    """How long a request waits for approval before it becomes an escalation."""
    nudge_hours: PositiveInt = 24
    """Silence after which a customer with a ticket is nudged, once."""
    close_hours: PositiveInt = 48
    """Silence after which a matter closes."""
    reopen_days: NonNegativeInt = 7
    """How long the same problem reopens its ticket."""


class IdentityRules(Section):
    code_minutes: PositiveInt = 10
    """How long an emailed code works."""
    code_tries: PositiveInt = 5
    """Tries for one code."""
    codes_an_hour: PositiveInt = 5
    """Codes sent for one person, and to one address, in an hour."""
    wrong_tries_a_day: PositiveInt = 10
    """Wrong tries after which an address is closed for a day."""
    link_days: PositiveInt = 90
    """Idle days after which a person must verify again."""


class Survey(Section):
    enabled: bool = True
    """Ask for a rating when a matter is solved."""
    url: str | None = None
    """Mail this link to verified customers instead of asking in the thread. `{ticket}` becomes the ticket's id."""
    every_days: NonNegativeInt = 30
    """One person is asked at most this often."""


class Limits(Section):
    message_characters: PositiveInt = 40_000
    """A longer message is refused."""
    messages_a_minute: PositiveInt = 30
    """From one person. Past it they get one notice, and the rest are not read."""
    tickets_an_hour: PositiveInt = 10
    """From one person. Past it they are asked to add to a ticket that they have, and staff get no new card."""
    file_megabytes: PositiveInt = 10
    """A larger file is not read."""
    files_a_message: PositiveInt = 10
    """Further files are not read."""
    daily_model_spend: Amount = Decimal("25.00")
    """In US dollars. Past it, guided mode answers until the next day."""
    person_spend_percent: Annotated[int, Field(ge=1, le=100)] = 10
    """The share of the daily spend that one person may use."""
    transcript_days: PositiveInt = 180
    """How long a closed conversation's words and files are kept."""
    turn_seconds: PositiveInt = 60
    """After this, guided mode answers."""
    max_handoffs: NonNegativeInt = 4
    """Transfers in one turn."""
    handoff_turns: PositiveInt = 3
    """A matter handed off in more turns than this goes to a person."""
    model_calls: PositiveInt = 10
    """A turn that takes this many without an answer goes to a person."""
    not_yets: PositiveInt = 3
    """The "not yet" at which a matter goes to a person."""


class Rules(Value):
    """The sections above, with what the platforms' sections say of people and places."""

    desk: DeskRules = DeskRules()
    staff: StaffRules
    hours: Hours | None = None
    timers: Timers = Timers()
    identity: IdentityRules = IdentityRules()
    survey: Survey = Survey()
    limits: Limits = Limits()

    members: tuple[Mention, ...]
    """The staff: people, roles and groups."""
    help_channels: frozenset[str] = frozenset()
    private_channels: frozenset[str] = frozenset()
    agent_channels: dict[str, str] = Field(default_factory=dict)
    draft_agents: frozenset[str] = frozenset()
    sample: bool = False
    """The records are samples."""
    allow_self_approval: bool = False
    """No real money can move, so that one person may play both sides."""

    @property
    def staff_channels(self) -> set[str]:
        return {self.staff.channel, *self.agent_channels.values()}

    def channel_of(self, agent: str) -> str:
        """Return the staff channel for this agent's matters."""
        return self.agent_channels.get(agent, self.staff.channel)

    def drafts(self, agent: str) -> bool:
        """Return whether staff must approve this agent's replies."""
        return self.desk.draft or agent in self.draft_agents

    def is_private(self, place: Address) -> bool:
        return place.private or place.direct or place.channel_key in self.private_channels

    def is_staff(self, person: Person) -> bool:
        handles = person.handles
        return any(f"{staff.platform}:{staff.id}" in handles for staff in self.members)
