"""A served tool: its arguments, and its answer as JSON with `ok`."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import structlog
from mcp import types
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from helpkin.core.ports.errors import UnavailableError
from helpkin.core.text.masking import mask

log = structlog.get_logger()
Fields = dict[str, object]
Id = Annotated[str, Field(min_length=1, max_length=320, pattern=r"^[^\x00-\x1f]*$")]
Text = Annotated[str, Field(min_length=1, max_length=40_000), AfterValidator(mask)]


class RefusalError(Exception):
    """Nothing was found or done. The message tells the client why."""


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)


@dataclass(frozen=True)
class ServedTool:
    """A tool that the desk serves. The name and docstring of `run` are the tool's name and description."""

    run: Callable[[Any], Awaitable[Fields]]
    arguments: type[Arguments]
    reads: bool = False

    @property
    def listing(self) -> types.Tool:
        return types.Tool(
            name=self.run.__name__,
            description=" ".join((self.run.__doc__ or "").split()),
            input_schema=self.arguments.model_json_schema(),
            annotations=types.ToolAnnotations(read_only_hint=self.reads),
        )

    async def call(self, arguments: Mapping[str, object]) -> types.CallToolResult:
        """Run the tool. `"ok": false` promises that nothing was done, so any less certain failure is a tool error."""
        try:
            return _answer({"ok": True, **await self.run(self._checked(arguments))})
        except RefusalError as error:
            return refusal(str(error))
        except UnavailableError as error:
            return _result(str(error), failed=True)
        except Exception:
            log.exception("mcp.failed", tool=self.run.__name__)
            return _result("The desk failed. Its log has the error.", failed=True)

    def _checked(self, arguments: Mapping[str, object]) -> Arguments:
        try:
            return self.arguments.model_validate(arguments)
        except ValidationError as error:
            raise RefusalError(" ".join(f"`{one['loc'][0]}`: {one['msg']}." for one in error.errors()[:5])) from None


def refusal(why: str) -> types.CallToolResult:
    return _answer({"ok": False, "error": why})


def _answer(fields: Fields) -> types.CallToolResult:
    return _result(json.dumps(fields, ensure_ascii=False, default=lambda moment: moment.isoformat()))


def _result(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)
