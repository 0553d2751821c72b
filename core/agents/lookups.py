"""Tools that every kind of desk has: articles, error codes and service status."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from helpkin.core.agents.briefing import search_and_move_if_internal, shown
from helpkin.core.agents.tools import Context, ToolError, tool
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.ports.knowledge import Knowledge
from helpkin.core.ports.services import StatusPage
from helpkin.core.step.views import clip
from helpkin.core.text.masking import mask


@tool()
async def search_knowledge(ctx: Context[Knowledge], query: str) -> object:
    """Search the team's help articles, when those that you were given do not answer the question."""
    found = await search_and_move_if_internal(ctx.step, ctx.backend, query)
    return [shown(article) for article in found] or ToolError(ctx.step.wording("lookup.no_article"))


@tool()
async def lookup_error_code(ctx: Context[tuple[Mapping[str, str], Knowledge | None]], error_code: str) -> object:
    """What one of the product's error codes means, and how to fix it."""
    (codes, knowledge), wanted = ctx.backend, error_code.strip().casefold()
    if known := {code: meaning for code, meaning in codes.items() if code.casefold() == wanted}:
        return known
    found = await search_and_move_if_internal(ctx.step, knowledge, error_code) if knowledge and wanted else ()
    naming = [shown(article) for article in found if wanted in f"{article.title} {article.text}".casefold()]
    return naming or ToolError(ctx.step.wording("lookup.no_error_code"))


@tool()
async def check_service_status(
    ctx: Context[StatusPage | None], service: Annotated[str, Field(description="A service's name, or `all`.")] = "all"
) -> dict[str, str]:
    """Whether a service is having trouble. "unknown" means that nobody knows, not that all is well."""
    statuses: dict[str, str] = {}
    if ctx.backend:
        with suppress(UnavailableError):
            statuses = {name.casefold(): status for name, status in (await ctx.backend.components()).items()}
    for incident in (await ctx.step.desk_state()).open_incidents:
        statuses |= dict.fromkeys(incident.keywords, f"incident: {clip(mask(incident.updates[-1]), 500)}")
    wanted = service.strip().casefold()
    return {name: status for name, status in statuses.items() if wanted == "all" or wanted in name} or {
        "status": "unknown"
    }
