"""The IT desk as a kind of desk: its intents, its people and its menu in guided mode."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from helpkin import Customer, Customers, DeskKind, Environment, Intent, SampleData, SamplePerson
from helpkin.it.actions import resource_name
from helpkin.it.settings import ItSettings, Resource
from helpkin.it.tools import request_access, request_equipment
from helpkin.menus import CallTool, MenuContext, MenuStep, Screen, to_staff

INTENTS = (
    Intent(name="access-request", meaning="wants access to a system", account=True),
    Intent(name="password-reset", meaning="a password or MFA reset, or a locked account", for_staff=True),
    Intent(name="equipment", meaning="wants hardware", account=True),
    Intent(name="device-problem", meaning="a computer, phone, printer or network misbehaves"),
    Intent(name="software-problem", meaning="an application misbehaves"),
    Intent(name="security", meaning="phishing, malware, a lost or stolen device", priority="urgent", for_staff=True),
    Intent(name="general-inquiry", meaning="policies, how things work", ticket=False),
)
_MOST_RESOURCES = 15
_PEOPLE = (
    SamplePerson(
        "Erin Walsh",
        "erin@example.com",
        "The workspace vouches for Erin, so she needs no code. Access waits for staff, whom you also play.",
        (
            "I need access to Figma for the new website.",
            "The VPN keeps disconnecting.",
            "I clicked a link in a phishing email.",
        ),
    ),
    SamplePerson(
        "Noor Aziz",
        "noor@example.com",
        "Noor started this week.",
        ("Could I get a second monitor?", "How do I join the office Wi-Fi?"),
    ),
)


def _sample_resources(settings: ItSettings) -> dict[str, object]:
    """Return the desk's resources, or two made-up ones, without approvers, since the demo has only staff."""
    return {"resources": dict.fromkeys(settings.resources or ("Figma", "GitHub"), Resource())}


@dataclass(frozen=True)
class Employees:
    """Treats any address at one of the company's domains as an employee, since there is no directory."""

    domains: Collection[str]

    async def customer(self, customer_id: str) -> Customer | None:
        name, _, domain = customer_id.casefold().rpartition("@")
        return Customer(id=f"{name}@{domain}", name=name, email=customer_id) if domain in self.domains else None

    async def with_email(self, email: str) -> Sequence[Customer]:
        return [found] if (found := await self.customer(email)) else []


class ItDesk(DeskKind):
    name, title, customer_word = "it", "IT desk", "Employee"
    intents = INTENTS
    trusts_workspace = True
    sample = SampleData(people=_PEOPLE, settings=_sample_resources)

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        self.settings = env.settings(ItSettings)

    @property
    def customers(self) -> Customers | None:
        domains = self.settings.it.email_domains
        return Employees(domains) if domains else None

    @property
    def instructions(self) -> str:
        names = ", ".join(map(resource_name, self.settings.resources))
        return f"Resources, by the names to use: {names or 'none are listed'}."

    def menu(self, ctx: MenuContext) -> MenuStep | None:
        t = ctx.wording
        options: list[tuple[str, MenuStep]] = []
        if request_access.name in ctx.tools:
            for name in list(self.settings.resources)[:_MOST_RESOURCES]:
                listed = CallTool(tool=request_access.name, arguments={"resource": name}, fills="reason")
                options.append((name.capitalize() if name.islower() else name, _question(t("menu.why"), listed)))
            other = CallTool(tool=request_access.name, arguments={"reason": t("menu.reason")}, fills="resource")
            options.append((t("menu.other_access"), _question(t("menu.what_access"), other)))
            options.append((t("menu.reset"), to_staff(t("menu.reset"))))
        if request_equipment.name in ctx.tools:
            equipment = CallTool(tool=request_equipment.name, fills="item")
            options.append((t("menu.equipment"), _question(t("menu.what_equipment"), equipment)))
        # An agent with staff of its own, such as HR, would escalate it to them.
        if not ctx.has_own_staff:
            options.append((t("menu.security"), to_staff(t("menu.security"), "urgent")))
        return Screen(text=t("menu.pick_or_describe"), options=tuple(options)) if options else None


def _question(text: str, then: CallTool) -> Screen:
    """Build a screen whose answer is typed."""
    return Screen(text=text, options=(("", then),))
