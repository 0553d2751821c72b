"""The servers that `.mcp.json` names."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from helpkin.core.ports.errors import SetupError

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_EXAMPLE = '{"mcpServers": {"orders": {"command": "python", "args": ["orders.py"]}}}'
_HTTP_TYPES = ("http", "streamable-http", "streamableHttp")
_NETWORK_VARIABLES = frozenset(
    {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NODE_USE_ENV_PROXY"}
    | {"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "UV_NATIVE_TLS"}
    | {"NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA", "NPM_CONFIG_CAFILE", "GIT_SSL_CAINFO", "AWS_CA_BUNDLE"}
)
"""Proxy and certificate variables, which the MCP SDK does not pass to a server by itself."""


@dataclass(frozen=True)
class StdioServer:
    command: str
    folder: Path
    args: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class HttpServer:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)


ServerConfig = StdioServer | HttpServer


class _Entry(BaseModel):
    """One server in the file. Unknown keys are allowed, since other clients read the same file."""

    model_config = ConfigDict(defer_build=True)

    type: str | None = None
    command: str | None = None
    args: list[str] | None = None
    env: dict[str, str] | None = None
    url: str | None = None
    headers: dict[str, str] | None = None
    disabled: bool = False


def read_servers(path: Path, environ: Mapping[str, str], *, only: str | None = None) -> dict[str, ServerConfig]:
    """Read the enabled servers, or none if there is no file. With `only`, skip every other entry."""
    try:
        # Numbers stay text, so that a port among the arguments is passed as it was typed.
        document = json.loads(path.read_bytes(), parse_int=str, parse_float=str)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not Unicode text. Save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise SetupError(
            f"{path} is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}. "
            "Use straight double quotes, double each backslash, and remove comments and trailing commas."
        ) from None
    servers = document.get("mcpServers") if isinstance(document, dict) else None
    if not isinstance(servers, dict):
        raise SetupError(f'{path} has no "mcpServers" object. It should look like {_EXAMPLE}.')
    configs = {}
    for name, raw in servers.items():
        if only not in (None, name):
            continue
        where = f"The server `{name}` in {path}"
        entry = _entry(where, raw)
        if not entry.disabled:
            configs[name] = _config(where, entry, path.absolute().parent, environ)
    return configs


def _entry(where: str, raw: object) -> _Entry:
    try:
        return _Entry.model_validate(raw)
    except ValidationError as error:
        first = error.errors()[0]
        if not first["loc"]:
            raise SetupError(f"{where} must be an object, as in {_EXAMPLE}.") from None
        raise SetupError(f"{where} has a wrong `{'.'.join(map(str, first['loc']))}`. {first['msg']}.") from None


def _config(where: str, entry: _Entry, folder: Path, environ: Mapping[str, str]) -> ServerConfig:
    def value_of(match: re.Match[str]) -> str:
        name, default = match.groups()
        value = environ.get(name) if default is None else environ.get(name) or default
        if value is None:
            raise SetupError(f"{where} uses ${{{name}}}, which is not set. Add {name} to .env or the environment.")
        return value

    def expand(text: str) -> str:
        return _VARIABLE.sub(value_of, text)

    def expand_values(texts: Mapping[str, str] | None) -> dict[str, str]:
        return {name: expand(text) for name, text in (texts or {}).items()}

    kind = entry.type or ("stdio" if entry.command else "http")
    if kind != "stdio" and kind not in _HTTP_TYPES:
        raise SetupError(f'{where} has the type "{kind}". Use "stdio", or "http" for a Streamable HTTP server.')
    if kind == "stdio" and entry.command:
        own = expand_values(entry.env)
        # Programs differ on whether https_proxy or HTTPS_PROXY wins, so the entry's own replaces both.
        inherited = _NETWORK_VARIABLES - {name.upper() for name in own}
        network = {name: value for name, value in environ.items() if name.upper() in inherited}
        return StdioServer(expand(entry.command), folder, tuple(map(expand, entry.args or ())), network | own)
    if kind == "stdio" or not entry.url:
        raise SetupError(f'{where} needs a "command" to run (type "stdio") or a "url" to call (type "http").')
    url = expand(entry.url).strip()
    if not re.match(r"https?://[^/\s]", url, re.IGNORECASE):
        raise SetupError(f'{where} needs a full "url", such as https://example.com/mcp.')
    headers = {name: text.strip() for name, text in expand_values(entry.headers).items()}
    for name, text in headers.items():
        if not (text.isascii() and text.isprintable()):
            raise SetupError(f"{where} has a line break or a non-ASCII character in its `{name}` header. Retype it.")
    return HttpServer(url, headers)
