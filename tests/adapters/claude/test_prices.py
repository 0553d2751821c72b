import subprocess
import sys
from decimal import Decimal

import pytest

from helpkin.adapters.claude.prices import MAX_TOKENS, cost, max_cost
from helpkin.core.ports.model import AgentPrompt, ModelRequest
from helpkin.core.state.files import PDF, File
from helpkin.core.state.journal import Usage

ROLE = AgentPrompt("triage", "claude-sonnet-5-5", None, "Route.", ())


@pytest.mark.parametrize(
    ("model", "dollars"),
    [
        ("claude-haiku-5-5", "3.675"),
        ("claude-haiku-4-5-20251001", "7.35"),
        ("claude-sonnet-5-5", "14.60"),
        ("claude-sonnet-5-5-20260601", "14.60"),
        ("claude-opus-5-5", "29.20"),
        ("claude-opus-5", "36.75"),
        ("claude-fable-5-1", "72.75"),
        ("claude-opus-4-1", "110.25"),
        ("unheard-of", "110.25"),
    ],
)
def test_a_million_tokens_of_each_kind(model: str, dollars: str) -> None:
    assert cost(Usage(model=model, input=10**6, output=10**6, cache_read=10**6, cache_write=10**6)) == Decimal(dollars)


def test_haiku_costs_five_times_as_much_past_a_prompt_of_100_000_tokens() -> None:
    short, long = (
        cost(Usage(model="claude-haiku-5-5", cache_read=tokens, output=1000)) for tokens in (10**5, 10**5 + 1)
    )
    assert (short, round(long, 4)) == (Decimal("0.0015"), Decimal("0.0075"))


def test_the_ceiling_covers_the_longest_reply_and_grows_with_the_history() -> None:
    pdf = File(id="1", name="a.pdf", media_type=PDF, data=bytes(100_000))
    short, long, with_file = (
        max_cost(ModelRequest(ROLE, history, 1)) for history in (["Hi"], ["語" * 9000], ["Hi", pdf])
    )
    assert short > cost(Usage(model=ROLE.model, output=MAX_TOKENS))
    assert min(long, with_file) > short + cost(Usage(model=ROLE.model, input=9000))


def test_prices_load_without_the_sdk() -> None:
    program = "import sys, adapters.claude.prices; sys.exit('anthropic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=__file__.rpartition("tests")[0]).returncode == 0
