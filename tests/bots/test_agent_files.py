import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from helpkin import shop
from helpkin.bots.agent_files import read_agents
from helpkin.bots.folder import sandbox_folder
from helpkin.bots.integrations import Integrations
from helpkin.bots.wiring import SystemClock, build_agents, open_kind
from helpkin.core.agents.agent import Agent
from helpkin.core.ports.errors import SetupError
from helpkin.core.state.money import Money
from helpkin.storage.database import Database
from helpkin.storage.store import SqlStore
from tests.bots.command import SHOP, write

PAGE = (Path(__file__).parents[2] / "docs/agents.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def db():
    with Database.open("sqlite://") as db:
        yield db


async def assembled(db, folder):
    kind = await open_kind(folder, db, Integrations(), SystemClock())
    return kind, build_agents(folder, Integrations(), kind, SqlStore(db))


async def test_the_manuals_examples_do_what_it_says(db, tmp_path):
    examples = dict(re.findall(r"(?s)\n`([\w/.]+)`\n\n```\w+\n(.*?)```", PAGE))
    folder = sandbox_folder(write(tmp_path, {"helpkin.toml": SHOP, **examples}))

    _, team = await assembled(db, folder)

    assert len(examples) == PAGE.count("```") // 2
    assert "transfer_to_wholesale" in team["triage"].tools and "order_history" in team["wholesale"].tools
    assert "returns" not in team and "transfer_to_returns" not in team["billing"].tools
    assert team["billing"].config == read_agents([Path(shop.__file__).parent], None)["billing"].model_copy(
        update={"effort": "medium", "draft": True}
    )
    assert all("Mugshot" in member.prompt.instructions for member in team.values())
    facts = {"amount": Money(minor=4999, currency="USD"), "record": {"id": "INV-1"}, "receipt": {}}
    said = folder.templates.say("refund.done", "en", facts | {"today": datetime(2027, 3, 1, tzinfo=UTC)})
    assert said == "We sent $49.99 back for INV-1. Expect it by Mar 8, 2027."


@pytest.mark.parametrize("kind", ["shop", "it"])
async def test_the_manual_names_every_field_agent_tool_and_intent(db, tmp_path, kind):
    kind, team = await assembled(db, folder := sandbox_folder(tmp_path, kind))
    tools = {tool for member in team.values() for tool in member.tools if not tool.startswith("transfer_to_")}
    names = {
        *Agent.model_fields,
        *team,
        *tools,
        *(one.name for one in (*folder.active_extensions[0].tools, *kind.all_intents())),
    }

    assert [name for name in names if f"`{name}`" not in PAGE] == []


def test_a_loosely_written_file_is_understood(tmp_path):
    text = "\n---\nDescription:\u00a0Bulk\ntitle:\ntools: get_order, order_history\nexamples:\n  - 500 mugs\n---\nHi"
    ruled = "Be brief.\n\n---\n\nExample text.\nTools: use few."
    write(tmp_path / "agents", {"Trade.MD": text, "billing.md": ruled, "README.md": "Notes", "._trade.md": b"\0\5"})

    agents = read_agents([Path(shop.__file__).parent], tmp_path)

    examples = {"general-inquiry": ("500 mugs",)}
    tools = ("get_order", "order_history")
    assert agents["trade"] == Agent(description="Bulk", tools=tools, examples=examples, instructions="Hi")
    assert agents["billing"].instructions == ruled


def test_examples_add_to_the_built_in_ones(tmp_path):
    write(tmp_path, {"agents/billing.md": "---\nexamples:\n  refund: Money back, please\n---"})

    before, after = (
        read_agents([Path(shop.__file__).parent], folder)["billing"].examples for folder in (None, tmp_path)
    )

    assert after == before | {"refund": (*before["refund"], "Money back, please")}


@pytest.mark.parametrize(
    ("name", "text", "fix"),
    [
        ("biling.md", "---\nenabled: false\n---", "Did you mean `billing`?"),
        ("billing.md", "---\ntols: []\n---", "Did you mean `tools`?"),
        ("billing.md", "---\ntools: [get_ordr]\n---", "Did you mean `get_order`?"),
        ("billing.md", "---\nhandoffs: [retruns]\n---", "Did you mean `returns`?"),
        ("billing.md", "---\nintent: refnd\n---", "Did you mean `refund`?"),
        ("billing.md", "---\neffort: hihg\n---", "Did you mean `high`?"),
        ("billing.md", "---\ntools: [crm__find]\nread_only: [crm__find]\n---", "[lookups.crm_find]"),
        ("billing.md", "---\nread_only: []\n---", "`read_only` is no longer a setting"),
        ("billing.md", "---\ndescription: Money: all of it\n---", "Quote text that holds a colon"),
        ("billing.md", "---\nexamples:\n  - Error: 500\n---", 'put it in "quotes"'),
        ("billing.md", "enabled: false", "between two lines of `---`"),
        ("billing.md", "---\nenabled: false", "between two lines of `---`"),
        ("billing.md", "---\nenabled:false\n---", "as `name: value`"),
        ("billing.md", "```markdown\n---\nenabled: false\n---\n```", "at the very top"),
        ("billing.md.txt", "Be brief.", "Take .txt off"),
        ("my agent.md", "Be brief.", "Rename"),
    ],
)
async def test_a_slip_gets_its_fix(db, tmp_path, name, text, fix):
    write(tmp_path, {"helpkin.toml": SHOP, f"agents/{name}": text})

    with pytest.raises(SetupError, match=re.escape(fix)):
        await assembled(db, sandbox_folder(tmp_path))
