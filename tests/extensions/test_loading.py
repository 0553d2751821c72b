"""Extensions as the operator meets them: named in the settings, and used by the commands."""

import subprocess
import sys

import pytest
from pydantic import create_model

from helpkin import Rejected
from helpkin.adapters.local import LocalChat
from helpkin.bots.folder import read_folder, sandbox_folder
from helpkin.bots.platforms import check_staffing
from helpkin.bots.wiring import sandbox_desk
from helpkin.core.ports.errors import SetupError
from helpkin.testing import Harness, call, hand_off
from tests.bots.command import write
from tests.test_docs_examples import ROOT, files_of

START = "from helpkin import *\n"
POLICY = (
    "from helpkin.policies import *\nclass K(Unrecorded):\n name = 'k'\n def judge(*_): pass\n"
    "extension = Extension(action_kinds=[K])"
)
ACTION = '@extension.action({})\nasync def {}(ctx: Context) -> None:\n    """Do it."""\n'


@pytest.fixture(autouse=True)
def fresh_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    for name in ("mine", "seats", "library", "pauses"):
        sys.modules.pop(name, None)


def desk_with(tmp_path, source, name="mine"):
    settings = f'[desk]\nrecords = "sample"\nextensions = ["{name}"]\n[knowledge]\nembeddings = false'
    return write(tmp_path, {"helpkin.toml": settings, "mine.py": START + source})


@pytest.mark.parametrize(
    ("name", "source", "fix"),
    [
        ("other", "", "Put other.py in"),
        ("mine.py", "", "the name of a module"),
        ("mine", "", "has no `extension = Extension()`"),
        ("calendar", "", "give yours another name"),
        ("mine", "import nowhere", "mine.py:2. ModuleNotFoundError"),
        ("mine", "def f(:", "SyntaxError"),
        ("mine", "class K(DeskKind): name = 'shop'\nextension = Extension(kind=K)", "`shop` exists already"),
        ("mine", "class K(DeskKind): pass\nextension = Extension(kind=K)", "a `name`"),
        ("mine", "class S(Section): staff: int = 1\nextension = Extension(settings=S)", "`staff` exists already"),
        ("mine", POLICY.replace("def judge", "async def judge"), "Write `def judge`"),
        ("mine", POLICY, "needs `what`"),
        ("mine", "extension = Extension(folder='x')", "a folder that exists"),
        ("mine", "extension = Extension(report=print)", "`report` must be a list"),
        ("mine", "extension = Extension()\nextension.backend('a', kind='shpo')(str)", "`shop`"),
        ("mine", "extension = Extension()\n@extension.backend('a', kind='shop')\nasync def f(env): 0", "plain `def`"),
        ("mine", "extension = Extension()\n" + ACTION.format("", "f").replace("Context", "Context, a: 'X'"), "above"),
        ("mine", "extension = Extension()\n" + ACTION.format("", "refund"), "`refund` is in use"),
        ("mine", "extension = Extension()\n" + ACTION.format("", "process_refund"), "used twice"),
        ("mine", "extension = Extension()\n" + ACTION.format("done='{{ seats }}'", "add"), "cannot use `seats`"),
        ("mine", "extension = Extension()\n" + ACTION.format("done='{{ result.a'", "add"), "not a valid template"),
    ],
)
async def test_a_faulty_extension_stops_the_start_with_its_fix(tmp_path, name, source, fix):
    with pytest.raises(SetupError) as raised:
        async with sandbox_desk(sandbox_folder(desk_with(tmp_path, source, name)), LocalChat()):
            pass

    assert fix in str(raised.value)


def test_a_faulty_template_with_a_translation_stops_the_start_with_its_fix(tmp_path):
    desk_with(tmp_path, "from pathlib import Path\nextension = Extension(folder=Path(__file__).parent / 'data')")
    write(tmp_path, {"data/templates/en.toml": 'mine.hi = "{{ name"', "data/templates/de.toml": 'mine.hi = "Hallo"'})

    with pytest.raises(SetupError, match=r"`en`: `mine\.hi` is not a valid template"):
        _ = read_folder(tmp_path).templates


def test_a_handle_in_an_extensions_settings_must_be_on_a_platform_of_the_desk(tmp_path):
    settings = '[desk]\nkind = "it"\n[slack]\nstaff_users = ["U0123ABCD"]\n[staff]\nchannel = "slack:C0123ABCD"\n'
    write(tmp_path, {"helpkin.toml": settings + '[resources.vpn]\napprovers = ["discord:123"]'})

    with pytest.raises(SetupError, match="`discord:123` is on discord, but"):
        check_staffing(read_folder(tmp_path))


@pytest.mark.parametrize(
    ("page", "action", "runs"), [("extensions", "add_seats", False), ("own-desk", "renew_loan", True)]
)
async def test_a_sandbox_runs_only_the_actions_of_the_sample_back_end(tmp_path, monkeypatch, page, action, runs):
    files = files_of(ROOT / f"docs/{page}.md")
    files["helpkin.toml"] += "[knowledge]\nembeddings = false"
    monkeypatch.setenv("BILLING_KEY", "real")

    async with sandbox_desk(sandbox_folder(write(tmp_path, files)), LocalChat()) as desk:
        assert (desk.services.action_kinds[action].performer is not None) == runs
        assert desk.services.kind.env.secret("BILLING_KEY") is None


def test_an_extensions_settings_are_checked_like_the_desks_own(tmp_path):
    files = files_of(ROOT / "docs/own-desk.md")
    files["helpkin.toml"] = files["helpkin.toml"].replace("renewal_days", "renewal_day")

    with pytest.raises(SetupError, match="Did you mean `renewal_days`"):
        read_folder(write(tmp_path, files))


def test_the_commands_work_on_a_third_kind_of_desk(helpkin, tmp_path):
    files = files_of(ROOT / "docs/own-desk.md")
    files["helpkin.toml"] += "[knowledge]\nembeddings = false"
    files["scenarios/a.yml"] = "name: A\nmode: guided\nsteps:\n- say: I want a human\nexpect:\n  escalation: asked"
    write(tmp_path, files)

    assert "Agents: triage, loans" in helpkin("doctor").out
    assert "1 passed" in helpkin("test").out
    assert helpkin("report").status == helpkin("export", "actions").status == 0


def test_import_helpkin_loads_nothing_until_a_name_is_used_and_then_no_platform_or_database():
    program = """
import sys, helpkin
assert "pydantic" not in sys.modules
assert all(hasattr(helpkin, name) for name in helpkin.__all__)
assert not {"sqlalchemy", "anthropic", "discord", "slack_sdk", "stripe", "aiohttp", "numpy"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("methods", "fix"), [("pass", "customer"), ("customer = with_email = f; check = len", "check")]
)
async def test_a_back_end_that_lacks_an_async_method_stops_the_start(tmp_path, methods, fix):
    source = f"async def f(): 0\nclass B: {methods}\nclass K(DeskKind): name = 'mine'\nextension = Extension(kind=K)\n"
    desk_with(tmp_path, source + "extension.backend('sample', kind='mine')(lambda env: B())")
    write(tmp_path, {"helpkin.toml": '[desk]\nkind = "mine"\nrecords = "sample"\nextensions = ["mine"]'})

    with pytest.raises(SetupError, match=f"async def {fix}"):
        async with sandbox_desk(sandbox_folder(tmp_path), LocalChat()):
            pass


def test_another_desks_module_of_the_same_name_is_not_taken_for_this_ones(tmp_path):
    one, other = (desk_with(tmp_path / name, "extension = Extension()") for name in "ab")
    read_folder(one)

    with pytest.raises(SetupError, match="another name"):
        read_folder(other)


def test_a_policy_that_lacks_a_method_stops_the_start(tmp_path):
    source = "from helpkin.policies import *\nclass K(ActionKind): pass\nextension = Extension(action_kinds=[K])"

    with pytest.raises(SetupError, match="basis, find, judge, record_of"):
        read_folder(desk_with(tmp_path, source))


async def test_a_card_whose_record_no_longer_fits_its_class_holds_up_nothing(tmp_path, monkeypatch):
    async with Harness(write(tmp_path, files_of(ROOT / "docs/policies.md"))) as desk:
        desk.model.will(hand_off("billing"), call("pause_plan", weeks=8))
        await desk.dm(desk.person("Jane", "jane@example.com")).says("Please pause my plan")
        pauses = sys.modules["pauses"]
        monkeypatch.setattr(pauses, "Plan", create_model("Plan", __base__=pauses.Plan, price=int))

        assert "Pause" in await desk.staff().commands("queue")
        await desk.staff().clicks("Approve")

        assert desk.actions[0].state == "declined" and "no longer offers this" in desk.staff().text


@pytest.mark.parametrize("answer", [None, True, Rejected(reason="No")])
async def test_a_policy_that_gives_no_verdict_lets_nothing_through(tmp_path, monkeypatch, answer):
    async with Harness(write(tmp_path, files_of(ROOT / "docs/policies.md"))) as desk:
        monkeypatch.setattr(sys.modules["pauses"].Pause, "judge", lambda *_: answer)
        desk.model.will(hand_off("billing"), call("pause_plan", weeks=2))

        await desk.dm(desk.person("Jane", "jane@example.com")).says("Please pause my plan")

        assert desk.actions[0].state == "awaiting_staff" and "gave no verdict" in desk.staff().last


def test_a_policy_without_terms_stops_the_start(tmp_path):
    files = files_of(ROOT / "docs/policies.md")
    files["pauses/templates/en.toml"] = files["pauses/templates/en.toml"].replace("terms =", "term =")

    with pytest.raises(SetupError, match="needs `terms`"):
        _ = read_folder(write(tmp_path, files)).templates
