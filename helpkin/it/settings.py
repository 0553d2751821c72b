"""The IT desk's settings."""

from typing import Annotated

from pydantic import AfterValidator, Field, HttpUrl

from helpkin import Handle, Section


class Resource(Section):
    approvers: tuple[Handle, ...] = ()
    """The people who get its cards by DM, such as "slack:U0123". Without any, staff decide."""
    webhook: HttpUrl | None = None
    """Called to grant access. Without it, an approved request becomes a task for staff."""


class ItRules(Section):
    email_domains: tuple[Annotated[str, AfterValidator(lambda domain: domain.lstrip("@").casefold())], ...] = ()
    """Guests and Discord users count as employees once they prove an address at one of these."""


class ItSettings(Section):
    resources: dict[str, Resource] = Field(default_factory=dict)
    """A section for each thing that employees can ask for access to."""
    it: ItRules = ItRules()
