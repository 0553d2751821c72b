"""The IT desk, put together: its people, tools and guided menu."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated

from pydantic import Field

from helpkin.core.agents.agent import Agent
from helpkin.core.agents.menus import CallTool, MenuStep, Screen, to_staff
from helpkin.core.agents.tools import Context, MoreToDo, Proposal, ToolError, tool
from helpkin.core.agents.trade import Trade
from helpkin.core.it.kinds import Access, Equipment, resource_name
from helpkin.core.it.rules import ItRules, Resource
from helpkin.core.ports.actions import ActionRequest, Performer
from helpkin.core.state.journal import ToolResult
from helpkin.core.state.matter import Intent
from helpkin.core.state.people import Customer
from helpkin.core.step.wording import Wording

INTENTS = (
    Intent(name="access-request", meaning="wants access to a system", account=True),
    Intent(name="password-reset", meaning="a password or MFA reset, or a locked account", for_staff=True),
    Intent(name="equipment", meaning="wants hardware", account=True),
    Intent(name="device-problem", meaning="a computer, phone, printer or network misbehaves"),
    Intent(name="software-problem", meaning="an application misbehaves"),
    Intent(name="security", meaning="phishing, malware, a lost or stolen device", priority="urgent", for_staff=True),
    Intent(name="general-inquiry", meaning="policies, how things work", ticket=False),
)
Name = Annotated[str, Field(min_length=1, pattern=r"\S")]


@tool(private=True, acts=True)
async def request_access(
    ctx: Context[None], resource: Name, reason: str, more_to_do: MoreToDo = False
) -> Proposal | ToolError:
    """Ask a resource's approvers to give this employee access. It is never for anyone else."""
    return await ctx.propose(ActionRequest(Access.name, resource, reason=reason), more_to_do)


@tool(private=True, acts=True)
async def request_equipment(
    ctx: Context[None], item: Name, reason: str = "", more_to_do: MoreToDo = False
) -> Proposal | ToolError:
    """Ask staff to approve and hand out a piece of equipment to this employee."""
    return await ctx.propose(ActionRequest(Equipment.name, item, reason=reason), more_to_do)


class Employees:
    """There is no directory: an address at the company's domain is an employee."""

    def __init__(self, domains: Collection[str]) -> None:
        self._domains = domains

    async def customer(self, customer_id: str) -> Customer | None:
        name, _, domain = customer_id.casefold().rpartition("@")
        return Customer(id=f"{name}@{domain}", name=name, email=customer_id) if domain in self._domains else None

    async def with_email(self, email: str) -> Sequence[Customer]:
        return [found] if (found := await self.customer(email)) else []


class ItMenu:
    def __init__(self, resources: Collection[str]) -> None:
        self._resources = resources

    def opening(self, agent: Agent, tools: frozenset[str], t: Wording) -> MenuStep | None:
        options: list[tuple[str, MenuStep]] = []
        if request_access.name in tools:
            options += [
                (name.capitalize() if name.islower() else name, _ask(t("menu.why"), name))
                for name in list(self._resources)[:15]
            ]
            other = CallTool(tool=request_access.name, arguments={"reason": t("menu.reason")}, fills="resource")
            options += [(t("menu.other_access"), _typed(t("menu.what_access"), other))]
            options += [(t("menu.reset"), to_staff(t("menu.reset")))]
        if request_equipment.name in tools:
            options += [
                (
                    t("menu.equipment"),
                    _typed(t("menu.what_equipment"), CallTool(tool=request_equipment.name, fills="item")),
                )
            ]
        # An agent with staff of its own, such as HR, would escalate it to them.
        if not agent.staff_channel:
            options += [(t("menu.security"), to_staff(t("menu.security"), "urgent"))]
        return Screen(text=t("menu.pick_or_describe"), options=tuple(options)) if options else None

    def after(self, used: ToolResult, tools: frozenset[str], t: Wording) -> None:
        return None


def _ask(question: str, resource: str) -> Screen:
    return _typed(question, CallTool(tool=request_access.name, arguments={"resource": resource}, fills="reason"))


def _typed(question: str, then: CallTool) -> Screen:
    return Screen(text=question, options=(("", then),))


def it_trade(rules: ItRules, listed: Mapping[str, Resource], hooks: Performer | None) -> Trade:
    resources = {resource_name(name): resource for name, resource in listed.items()}
    return Trade(
        intents=INTENTS,
        customers=Employees(rules.email_domains),
        kinds=[Access(resources, hooks), Equipment()],
        tools=[request_access, request_equipment],
        menu=ItMenu(listed),
        policy=f"Resources, by the names to use: {', '.join(resources) or 'none are listed'}.",
        for_employees=True,
        has_accounts=bool(rules.email_domains),
    )
