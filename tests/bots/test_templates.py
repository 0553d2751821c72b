import pytest

from helpkin.bots.extensions import built_in_extensions
from helpkin.bots.template_files import template_files
from helpkin.core.ports.errors import SetupError
from tests.bots.command import write

FILES = template_files(built_in_extensions())


def test_the_built_in_wording_passes_the_operators_checks():
    templates = [(language, *pair) for language, texts in FILES.built_in.items() for pair in texts.items()]

    assert {(language, key): why for language, key, text in templates if (why := FILES.problem_with(key, text))} == {}


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("refund.terms", "{{ amount }}, {{ reference }}, {{ record.total }}, {{ receipt.get('id', '') }}, {{ today }}"),
        ("refund.terms", "{% if record.type == 'order' %}{{ record.tracking }}{% else %}Paid{% endif %}"),
        ("queue.more", "And {{ count }} other{% if count > 1 %}s{% endif %} at {{ desk | upper }}"),
        ("place.greeting", "Hello, {{ name.title() }}"),
    ],
)
def test_sound_wording_is_accepted(key, text):
    assert FILES.problem_with(key, text) is None


@pytest.mark.parametrize(
    ("key", "text", "fix"),
    [
        ("button.solvd", "Yes", "Did you mean `button.solved`?"),
        ("told", "Yes", "Did you mean `escalation.told`?"),
        ("escalation.told", "{{ tiket }}", "Did you mean `ticket`?"),
        ("escalation.told", "{{ ticket }", "not a valid template"),
        ("escalation.told", "It is {ticket}", "needs double braces: {{ ticket }}"),
        ("escalation.told", "{{ ticket.id }}", "no attribute 'id'"),
        ("escalation.told", "{{ ticket | when }}", "would fail"),
        ("escalation.told", "{% include 'other' %}", "would fail"),
        ("escalation.told", " ", "not empty"),
        ("matter.solved", "Ticket {{ ticket }} is resolved.", '"None"'),
        ("matter.solved", "{% if ticket %}Resolved.{% endif %}", "say nothing"),
        ("refund.done", "Paid on {{ record.dated or '?' }}", "no attribute 'dated'"),
        ("refund.done", "See {{ receipt.id }}", "no attribute 'id'"),
        ("return.terms", "{{ details.items }}", "details['items']"),
        ("return.terms", "{{ amount }}", '"None"'),
        ("verify.mail", "Here is your code.", "without {{ code }}"),
    ],
)
def test_what_would_break_a_conversation_is_caught_at_the_start(key, text, fix):
    assert fix in FILES.problem_with(key, text)


def test_a_file_changes_only_its_own_lines(tmp_path):
    write(tmp_path / "templates", {"EN.TOML": "[button]\nsolved = 'Sorted'", "nl.toml": "button.solved = 'Opgelost'"})

    templates = FILES.read(tmp_path)

    assert templates["en"] == FILES.built_in["en"] | {"button.solved": "Sorted"}
    assert templates["nl"]["button.solved"] == "Opgelost"


def test_a_file_is_named_after_its_language(tmp_path):
    with pytest.raises(SetupError, match="after its language"):
        FILES.read(write(tmp_path, {"templates/cards.toml": ""}))
