"""The IT desk's tools."""

from typing import Annotated

from pydantic import Field

from helpkin import Context, ToolError, tool
from helpkin.it.actions import Access, Equipment
from helpkin.policies import ActionRequest, MoreToDo, Proposal

Name = Annotated[str, Field(min_length=1, pattern=r"\S")]


@tool(proposes=True)
async def request_access(
    ctx: Context, resource: Name, reason: str, more_to_do: MoreToDo = False
) -> Proposal | ToolError:
    """Ask a resource's approvers to give this employee access. It is never for anyone else."""
    return await ctx.propose(ActionRequest(Access.name, resource, reason=reason), more_to_do)


@tool(proposes=True)
async def request_equipment(
    ctx: Context, item: Name, reason: str = "", more_to_do: MoreToDo = False
) -> Proposal | ToolError:
    """Ask staff to approve and hand out a piece of equipment to this employee."""
    return await ctx.propose(ActionRequest(Equipment.name, item, reason=reason), more_to_do)
