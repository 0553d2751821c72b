import subprocess
import sys
from decimal import Decimal

import pytest

from adapters.claude.prices import MAX_TOKENS, ceiling, cost
from core.ports.model import Request, Role
from core.state.files import PDF, File
from core.state.journal import Usage

ROLE = Role("triage", "claude-sonnet-5-5", None, "Route.", ())


@pytest.mark.parametrize(
    ("model", "dollars"),
    [
        ("claude-haiku-5-5", "0.735"),
        ("claude-sonnet-5-5", "14.60"),
        ("claude-sonnet-5-5-20260601", "14.60"),
        ("claude-opus-5-5", "29.20"),
        ("unheard-of", "29.20"),
    ],
)
def test_a_million_tokens_of_each_kind(model: str, dollars: str) -> None:
    assert cost(Usage(model=model, input=10**6, output=10**6, cache_read=10**6, cache_write=10**6)) == Decimal(dollars)


def test_the_ceiling_covers_the_longest_reply_and_grows_with_the_history() -> None:
    pdf = File(id="1", name="a.pdf", media_type=PDF, data=bytes(100_000))
    short, long, with_file = (ceiling(Request(ROLE, history, 1)) for history in (["Hi"], ["語" * 9000], ["Hi", pdf]))
    assert short > cost(Usage(model=ROLE.model, output=MAX_TOKENS))
    assert min(long, with_file) > short + cost(Usage(model=ROLE.model, input=9000))


def test_prices_load_without_the_sdk() -> None:
    program = "import sys, adapters.claude.prices; sys.exit('anthropic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=__file__.rpartition("tests")[0]).returncode == 0
