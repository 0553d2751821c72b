"""A kind of desk: what its matters are about, who its customers are, and its menu in guided mode."""

from collections.abc import Collection, Sequence
from typing import Any, ClassVar, cast

from helpkin.core.extensions.menus import MenuContext, MenuStep
from helpkin.core.extensions.samples import SampleData
from helpkin.core.ports.environment import Environment
from helpkin.core.ports.services import Customers
from helpkin.core.state.matter import GENERAL_INQUIRY, Intent, Priority
from helpkin.core.state.people import Customer


class DeskKind:
    """Subclass it, and give the class to `Extension(kind=...)`. Only `name` is needed."""

    name: ClassVar[str]
    """What `kind` under `[desk]` is set to."""
    title: ClassVar[str] = "desk"
    """As in "The sample desk"."""
    customer_word: ClassVar[str] = "Customer"
    intents: ClassVar[Sequence[Intent]] = ()
    """What triage sorts matters into. `general-inquiry` is added if it is missing."""
    trusts_workspace: ClassVar[bool] = False
    """Each full member of the Slack workspace is a customer, needs no code, and may read internal articles."""
    sample: ClassVar[SampleData] = SampleData()

    def __init__(self, env: Environment) -> None:
        self.env = env

    @classmethod
    def all_intents(cls) -> list[Intent]:
        is_listed = any(intent.name == GENERAL_INQUIRY.name for intent in cls.intents)
        return [*cls.intents] if is_listed else [*cls.intents, GENERAL_INQUIRY]

    @property
    def customers(self) -> Customers | None:
        """Where an email address leads to an account. With None, nobody is sent a code."""
        return cast(Customers | None, self.env.backend)

    @property
    def instructions(self) -> str:
        """What every agent is told, such as the rules in the settings."""
        return ""

    def priority_of(self, customer: Customer) -> Priority:
        """The least priority of this customer's tickets."""
        return "low"

    async def recent_records(self, customer: Customer, tools: Collection[str], question: str) -> object:
        """What an agent with these tools is shown at once, so that it need not spend a model call on a lookup."""
        return None

    async def records_show(self, customer: Customer, kind: str, ids: Collection[str]) -> bool:
        """Whether the records show that this kind of action happened to these ids, so that a reply may say so."""
        return False

    async def find_record(self, customer: Customer, reference: str) -> tuple[str, Priority] | None:
        """For a ticket that an MCP client opens: the record's own id and least priority. None if it is not theirs."""
        return reference, "low"

    def menu(self, ctx: MenuContext) -> MenuStep | None:
        """What guided mode offers first to a customer who has reached an agent."""
        return None

    def menu_after(self, ctx: MenuContext, tool: str, result: Any) -> MenuStep | None:
        """How guided mode shows what a tool returned."""
        return None
