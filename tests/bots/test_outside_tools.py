"""MCP servers, lookups and actions, as a desk's folder sets them up."""

import json
import re
import shutil
import tomllib
from pathlib import Path

import pytest

from helpkin.bots.folder import read_folder
from helpkin.bots.read_only import refuse_read_only
from helpkin.bots.wiring import SystemClock, build_agents, open_integrations, open_kind
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.model import ToolSpec
from helpkin.storage.database import Database
from helpkin.storage.store import SqlStore
from tests.adapters.mcp.client import served
from tests.bots.command import SHOP, write
from tests.standins.mcp_desk import Folder
from tests.world import World

DOCS = Path(__file__).parents[2] / "docs"
KEYS = '[lookups.keys]\ndescription = "Keys."\ntool = "crm__keys"\n'
BOUND = KEYS + 'body.email = "{{ person.email }}"\n'
OLD_AGENT = "---\ntools: [crm__whoami]\nread_only: [crm__whoami]\n---"


def servers(folder, *names, **others):
    program = Folder(folder).config()
    entries = {name: {"command": program.command, "args": program.args} for name in names}
    return json.dumps({"mcpServers": entries | others})


async def team_in(path):
    folder = read_folder(path)
    async with open_integrations(folder, chat=False) as integrations:
        with Database.open("sqlite://") as db:
            return build_agents(
                folder, integrations, await open_kind(folder, db, integrations, SystemClock()), SqlStore(db)
            )


@pytest.mark.parametrize(
    ("lines", "fix"),
    [
        (KEYS, "add `public = true`"),
        (KEYS + 'body.email = "{{ email }}"\nfields.email.label = "Whose"', "add `public = true`"),
        (KEYS + 'body."{{ person.email }}" = "x"', "add `public = true`"),
        (BOUND + "public = true", "Remove `public = true`"),
        (BOUND + 'body.q = ["{{ query }}"]', "Add `fields.query = {"),
        (BOUND + 'body.q = "{{ person.name }}"', "cannot use `person.name`"),
        (BOUND + 'body.q = "{{ person.id | upper }}"', "only a name in double braces"),
        (BOUND + 'fields.query.label = "Words"', "nothing sends the field `query`"),
        (BOUND + 'fields.query.lable = "Words"', "Did you mean `label`?"),
        *((BOUND + f'fields.{name}.label = "Who"', "rename this field") for name in ("person", "requester", "result")),
        (BOUND.replace("crm__keys", "keys"), '"crm__find_contact"'),
        (BOUND.replace("lookups.keys", "lookups.crm__keys"), "single _"),
        (BOUND + BOUND.replace("lookups", "actions"), "helpkin.toml: [lookups.keys] and [actions.keys] have the same"),
        (KEYS.replace("lookups", "actions") + "public = true", "belongs under [lookups.NAME]"),
    ],
)
def test_a_declaration_with_a_slip_gets_its_fix(tmp_path, lines, fix):
    with pytest.raises(SetupError, match=re.escape(fix)):
        read_folder(write(tmp_path, {"helpkin.toml": SHOP + lines}))


def test_the_manuals_declarations_are_valid(tmp_path):
    examples = re.findall(r"(?s)```toml\n(.*?)```", (DOCS / "mcp.md").read_text(encoding="utf-8"))

    settings = read_folder(write(tmp_path, {"helpkin.toml": SHOP + "".join(examples)})).settings

    assert list(settings.declared) == ["my_keys", "known_issues", "add_credit"]


async def test_a_lookup_on_a_server_that_is_not_named_stops_the_start(tmp_path):
    with pytest.raises(SetupError, match="Add a server named `crm`"):
        await team_in(write(tmp_path, {"helpkin.toml": SHOP + BOUND}))


async def test_read_only_stops_the_start_and_its_lines_work_once_the_operator_has_chosen(tmp_path):
    write(tmp_path, {"helpkin.toml": SHOP, "agents/billing.md": OLD_AGENT, ".mcp.json": servers(tmp_path, "crm")})
    with pytest.raises(SetupError, match=r"billing\.md.*\n.*write `crm_whoami` in place of `crm__whoami`") as stopped:
        await team_in(tmp_path)
    lines = str(stopped.value).partition("helpkin.toml:")[2]

    write(tmp_path, {"helpkin.toml": SHOP + lines, "agents/billing.md": "---\ntools: [crm_whoami]\n---"})
    with pytest.raises(SetupError, match="say who may see its answers"):
        await team_in(tmp_path)

    write(tmp_path, {"helpkin.toml": SHOP + lines.replace("# public", "public")})
    assert (await team_in(tmp_path))["billing"].tools["crm_whoami"].spec.description == "Runs whoami."


def test_the_lines_for_read_only_follow_the_servers_schema(tmp_path):
    properties = {
        "email": {"type": "string", "description": 'Their "work"\naddress\x1b 🙂'},
        "person": {"anyOf": [{"type": "null"}, {"type": "integer"}]},
        "page.size": {"type": ["null", "number"]},
        "page_size": True,
        "state": {"$ref": "#/$defs/State"},
    }
    schema = {"properties": properties, "required": ["email"], "$defs": {"State": {"enum": ["open", "shut"]}}}
    write(tmp_path, {"agents/billing.md": OLD_AGENT})
    with pytest.raises(SetupError) as stopped:
        refuse_read_only(tmp_path, {"crm__whoami": ToolSpec("crm__whoami", "Finds\nthem.", schema)})
    lines = str(stopped.value).partition("helpkin.toml:")[2]

    folder = read_folder(write(tmp_path, {"helpkin.toml": f"{SHOP}{lines}\npublic = true"}))

    lookup = folder.settings.lookups["crm_whoami"]
    assert list(lookup.body) == list(properties) and "public" not in tomllib.loads(lines)["lookups"]["crm_whoami"]
    assert {name: field.model_dump(exclude_defaults=True) for name, field in lookup.fields.items()} == {
        "email": {"label": 'Their "work" address\\x1b 🙂'},
        "person_": {"label": "The person", "type": "integer", "required": False},
        "page_size": {"label": "The page.size", "type": "number", "required": False},
        "page_size_": {"label": "The page_size", "required": False},
        "state": {"label": "The state", "choices": ("open", "shut"), "required": False},
    }


@pytest.mark.parametrize("desk", [SHOP, '[desk]\nkind = "it"\n'])
async def test_tickets_are_copied_wherever_the_records_are(tmp_path, desk):
    for_another_client = {"type": "sse", "url": "${UNSET}"}
    write(tmp_path, {"helpkin.toml": desk, ".mcp.json": servers(tmp_path, "tickets", other=for_another_client)})

    async with open_integrations(read_folder(tmp_path), chat=False) as integrations:
        [finding] = await integrations.receivers["tickets"].check()

    assert finding.problem is None


@pytest.mark.parametrize(("served_desk", "copies"), [("", False), ("../this", False), ("../other", True)])
async def test_a_desk_does_not_copy_tickets_to_itself(tmp_path, served_desk, copies):
    desk = write(tmp_path / "this", {"helpkin.toml": SHOP, ".env": f"HELPKIN_DESK={served_desk}"})
    shutil.copy(DOCS / "examples/.mcp.json", desk)

    async with open_integrations(read_folder(desk), chat=False) as integrations:
        assert ("tickets" in integrations.receivers) is copies


async def test_a_faulty_tickets_server_is_reported_and_the_desk_starts(tmp_path):
    write(tmp_path, {"helpkin.toml": SHOP, ".mcp.json": servers(tmp_path, tickets={"command": "${UNSET}"})})

    async with open_integrations(read_folder(tmp_path), chat=False) as integrations:
        [[finding]] = [await check() for check in integrations.checks]

    assert "Add UNSET" in finding.problem and not integrations.receivers


async def test_a_ticket_that_a_client_makes_is_copied_too(tmp_path):
    copied = []

    class Mirror:
        async def send(self, key, payload):
            copied.append(payload["ticket"]["subject"])
            return {}

    world = World(write(tmp_path, {".mcp.json": servers(tmp_path, "tickets")}))
    world.integrations.receivers["tickets"] = Mirror()
    async with served(world, "tickets") as tickets:
        await tickets.create_ticket(customer_id="CUS-1001", category="billing", subject="Twice", description="Twice")

    async with world:
        await world.wait(seconds=1)

    assert copied == ["Twice"]
