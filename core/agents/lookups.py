"""Tools that every kind of desk has: articles, error codes and service status."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from helpkin.core.agents.briefing import article_for_model
from helpkin.core.extensions.tools import Context, Tool, ToolError, tool
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.ports.services import StatusPage
from helpkin.core.state.desk_state import Incident
from helpkin.core.step.views import clip
from helpkin.core.text.masking import mask

ServiceName = Annotated[str, Field(description="A service's name, or `all`.")]


def common_tools(
    error_codes: Mapping[str, str], status_page: StatusPage, incidents: Callable[[], Awaitable[Sequence[Incident]]]
) -> list[Tool]:
    """Build the three lookups. `incidents` returns the incidents that staff have declared and not ended."""

    @tool(public=True)
    async def search_knowledge(ctx: Context, query: str) -> object:
        """Search the team's help articles, when those that you were given do not answer the question."""
        found = await ctx.search_articles(query)
        return [article_for_model(article) for article in found] or ToolError(ctx.wording("lookup.no_article"))

    @tool(public=True)
    async def lookup_error_code(ctx: Context, error_code: str) -> object:
        """What one of the product's error codes means, and how to fix it."""
        wanted = error_code.strip().casefold()
        if known := {code: meaning for code, meaning in error_codes.items() if code.casefold() == wanted}:
            return known
        found = await ctx.search_articles(error_code)
        mentioning = [
            article_for_model(article) for article in found if wanted in f"{article.title} {article.text}".casefold()
        ]
        return mentioning or ToolError(ctx.wording("lookup.no_error_code"))

    @tool(public=True)
    async def check_service_status(ctx: Context, service: ServiceName = "all") -> dict[str, str]:
        """Whether a service is having trouble. "unknown" means that nobody knows, not that all is well."""
        statuses: dict[str, str] = {}
        with suppress(UnavailableError):
            statuses = {name.casefold(): status for name, status in (await status_page.components()).items()}
        for incident in await incidents():
            statuses |= dict.fromkeys(incident.keywords, f"incident: {clip(mask(incident.updates[-1]), 500)}")
        wanted = service.strip().casefold()
        matching = {name: status for name, status in statuses.items() if wanted == "all" or wanted in name}
        return matching or {"status": "unknown"}

    return [search_knowledge, lookup_error_code, check_service_status]
