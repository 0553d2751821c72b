"""Claude, behind the core's `Model` port."""

import asyncio
import re
from collections.abc import Iterable

import anthropic
import structlog
import tenacity

from helpkin.adapters.claude.prompt import Prompt, native_of, prompt_for
from helpkin.adapters.claude.reply import answer_from
from helpkin.adapters.retrying import error_of
from helpkin.core.ports.checks import Finding
from helpkin.core.ports.errors import SetupError, UnavailableError
from helpkin.core.ports.model import ModelAnswer, ModelRequest
from helpkin.core.state.files import File

log = structlog.get_logger()

_PAUSES = tenacity.wait_exponential(0.375) + tenacity.wait_random(0, 0.125)
_CHECK_SECONDS = 10
_BAD_KEY = "Anthropic does not accept the API key. Set ANTHROPIC_API_KEY to a key from the Claude Console."


class Claude:
    def __init__(self, api_key: str, base_url: str | None = None) -> None:
        self._key = api_key.strip()
        if not re.fullmatch(r"[!-~]+", self._key):
            raise SetupError("ANTHROPIC_API_KEY is empty or holds a character that no key has. Copy the key again.")
        self._client = anthropic.AsyncAnthropic(
            api_key=self._key,
            base_url=base_url,
            http_client=anthropic.DefaultAioHttpClient(),
            # The SDK would wait out any `retry-after`, even one that ends long after the turn.
            max_retries=0,
        )
        self._without_effort: set[str] = set()

    async def answer(self, request: ModelRequest) -> ModelAnswer:
        deadline = asyncio.get_running_loop().time() + request.seconds
        try:
            async with asyncio.timeout_at(deadline):
                prompt, response = await self._send_with_fallbacks(request, deadline)
        except (anthropic.AnthropicError, TimeoutError) as error:
            raise UnavailableError(self._explain(error, request.prompt.model)) from None
        try:
            return answer_from(response, prompt)
        except ValueError, KeyError, TypeError:
            raise UnavailableError("Claude's answer could not be read. Check ANTHROPIC_BASE_URL.") from None

    async def check(self, models: Iterable[str]) -> list[Finding]:
        """Look each model up, which costs nothing. No finding is fatal, since guided mode needs no model."""
        names = list(dict.fromkeys(models))
        problems = await asyncio.gather(*map(self._problem_with, names))
        if _BAD_KEY in problems:
            return [Finding(subject="Anthropic API key", problem=_BAD_KEY)]
        return [Finding(subject=f"Model {name}", problem=p) for name, p in zip(names, problems, strict=True)]

    async def close(self) -> None:
        await self._client.close()

    async def _problem_with(self, model: str) -> str | None:
        if not model.strip(". "):
            return "An agent's model has no name. Set it to one such as `claude-sonnet-5-5`."
        try:
            await self._client.models.retrieve(model, timeout=_CHECK_SECONDS)
        except anthropic.AnthropicError as error:
            return self._explain(error, model)
        return None

    async def _send_with_fallbacks(self, request: ModelRequest, deadline: float) -> tuple[Prompt, bytes]:
        """Send the request. If the API rejects its thinking, effort or files, send it again without them."""
        prompt, afresh, model = prompt_for(request), False, request.prompt.model
        while True:
            with_effort = bool(request.prompt.effort) and model not in self._without_effort
            try:
                return prompt, await self._post(prompt.body(with_effort=with_effort), deadline)
            except (anthropic.BadRequestError, anthropic.ContentTooLargeError) as error:
                message, refused = _error_message(error), prompt.refused_files
                if prompt.replays and re.search("thinking|signature|bound to", message):
                    afresh, left_out = True, "thinking"
                elif with_effort and "effort" in message:
                    self._without_effort.add(model)
                    left_out = "effort"
                elif prompt.files:
                    refused, left_out = refused | _files_to_drop(message, prompt, request), "files"
                else:
                    raise
            log.info("model.retried", model=model, without=left_out)
            prompt = prompt_for(request, refused, afresh=afresh)

    async def _post(self, body: bytes, deadline: float) -> bytes:
        left = deadline - asyncio.get_running_loop().time()
        stop = tenacity.stop_after_attempt(3) | tenacity.stop_before_delay(left)
        retrying = tenacity.retry(
            retry=tenacity.retry_if_exception(_is_transient), wait=_pause, stop=stop, reraise=True
        )
        # `messages.create` would build an object for every block, and the journal keeps them as JSON.
        return await retrying(self._client.post)("/v1/messages", content=body, cast_to=bytes)

    def _explain(self, error: Exception, model: str) -> str:
        match error:
            case TimeoutError() | anthropic.APITimeoutError():
                return "Claude did not answer in time."
            case anthropic.AuthenticationError():
                return _BAD_KEY
            case anthropic.NotFoundError():
                return f"Anthropic has no model `{model}` for this key. Check its name, and ANTHROPIC_BASE_URL if set."
            case anthropic.APIStatusError():
                message = _error_message(error).replace(self._key, "[secret]")[:300]
                return f"Anthropic answered with status {error.status_code}" + (f": {message}" if message else ".")
        return "Claude cannot be reached. Check the network, and ANTHROPIC_BASE_URL if set."


def _error_message(error: anthropic.APIStatusError) -> str:
    """Return the API's own error message, or "" for a proxy's error page."""
    match error.body:
        case {"error": {"message": str(message)}}:
            return message
    return ""


def _is_transient(error: BaseException) -> bool:
    """Return whether sending the same request again can help."""
    if not isinstance(error, anthropic.APIStatusError):
        return isinstance(error, anthropic.APIConnectionError)
    passing = error.status_code >= 500 or error.status_code in (408, 409, 429)
    return passing and error.response.headers.get("x-should-retry") != "false"


def _pause(state: tenacity.RetryCallState) -> float:
    error = error_of(state)
    asked = error.response.headers.get("retry-after", "") if isinstance(error, anthropic.APIStatusError) else ""
    return float(asked) if re.fullmatch(r"\d+(\.\d+)?", asked) else _PAUSES(state)


def _files_to_drop(message: str, prompt: Prompt, request: ModelRequest) -> set[str]:
    """Return the files to drop: the one that the error names, else those since the last reply, else all."""
    place = re.search(r"messages\.(\d+)\.content\.(\d+)", message)
    if place and (named := prompt.files.get((int(place[1]), int(place[2])))):
        return {named}
    sent, recent = set(prompt.files.values()), set()
    for item in reversed(request.history):
        if native_of(item):
            break
        if isinstance(item, File):
            recent.add(item.id)
    return sent & recent or sent
