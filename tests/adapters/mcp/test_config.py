import json

import pytest

from helpkin.adapters.mcp.config import HttpServer, StdioServer, read_servers
from helpkin.core.ports.errors import SetupError


@pytest.fixture
def path(tmp_path):
    return tmp_path / ".mcp.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_both_kinds_are_read_with_their_variables(path, encoding):
    servers = {
        "orders": {"command": "${BIN:-python}", "args": ["café.py", 8080, "$HOME"], "env": {"KEY": "${KEY}"}},
        "crm": {"type": "http", "url": "http://127.0.0.1/${KEY}", "headers": {"X": "Bearer ${KEY}"}, "timeout": 5},
        "old": {"command": "${UNSET}", "disabled": True},
    }
    path.write_text(json.dumps({"mcpServers": servers}, ensure_ascii=False), encoding=encoding)

    configs = read_servers(path, {"KEY": "s3cret", "BIN": ""})

    assert configs == {
        "orders": StdioServer("python", path.parent, ("café.py", "8080", "$HOME"), {"KEY": "s3cret"}),
        "crm": HttpServer("http://127.0.0.1/s3cret", {"X": "Bearer s3cret"}),
    }
    assert "s3cret" not in repr(configs)


def test_without_the_file_there_are_no_servers(path):
    assert read_servers(path, {}) == {}


@pytest.mark.parametrize(
    ("content", "fix"),
    [
        (b'{\n"mcpServers": {},}', "line 2"),
        (b'{"mcpServers": {"\xe9": {}}}', "Save it as UTF-8"),
        (b'{"servers": {}}', 'no "mcpServers"'),
        (b"[]", 'no "mcpServers"'),
        (b'{"mcpServers": {"a": "python"}}', "must be an object"),
        (b'{"mcpServers": {"a": {}}}', 'needs a "command"'),
        (b'{"mcpServers": {"a": {"command": "x", "args": "y z"}}}', "wrong `args`"),
        (b'{"mcpServers": {"a": {"command": "${BIN}"}}}', "Add BIN to .env"),
        (b'{"mcpServers": {"a": {"type": "sse", "url": "http://127.0.0.1"}}}', "Streamable HTTP"),
        (b'{"mcpServers": {"a": {"url": "http://127.0.0.1", "headers": {"Key": "a\\u00a0b"}}}}', "`Key` header"),
        (b'{"mcpServers": {"a": {"url": "127.0.0.1/mcp"}}}', 'full "url"'),
    ],
)
def test_a_mistake_comes_with_its_fix(path, content, fix):
    path.write_bytes(content)
    with pytest.raises(SetupError, match=fix):
        read_servers(path, {})


def test_a_program_is_given_the_proxy_and_the_certificates_and_none_of_the_desks_keys(path):
    network = {"HTTPS_PROXY": "http://127.0.0.1:3128", "no_proxy": "localhost", "NODE_EXTRA_CA_CERTS": "/ca.pem"}
    path.write_text(json.dumps({"mcpServers": {"crm": {"command": "crm", "env": {"SSL_CERT_FILE": "/own.pem"}}}}))

    configs = read_servers(path, network | {"SSL_CERT_FILE": "/ca.pem", "STRIPE_API_KEY": "k", "PROXY_TOKEN": "k"})

    assert configs["crm"].env == network | {"SSL_CERT_FILE": "/own.pem"}


def test_a_programs_own_proxy_wins_in_either_spelling(path):
    path.write_text(json.dumps({"mcpServers": {"crm": {"command": "crm", "env": {"HTTPS_PROXY": ""}}}}))

    assert read_servers(path, {"https_proxy": "http://127.0.0.1:3128"})["crm"].env == {"HTTPS_PROXY": ""}
