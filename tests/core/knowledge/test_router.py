import pytest

from helpkin.core.knowledge.router import ExampleRouter
from helpkin.core.ports.knowledge import Example
from tests.core.knowledge.fakes import WordEmbedder

EXAMPLES = [
    Example(agent="billing", intent="refund", text="refund my payment"),
    Example(agent="billing", intent="general-inquiry", text="what is the refund policy"),
    Example(agent="returns", intent="order-status", text="track my package"),
    Example(agent="triage", intent="general-inquiry", text="track my running pace"),
    Example(agent="triage", intent="complaint", text="shambles"),
]


def route(message, examples=EXAMPLES):
    found = ExampleRouter(examples, WordEmbedder()).route(message)
    return found and (found.agent, found.intent)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Please reimburse my payment", ("billing", "refund")),
        ("what is your refund policy?", ("billing", "general-inquiry")),
        ("<@U123> hi, I can't track my parcel :eyes:", ("returns", "order-status")),
    ],
)
def test_a_plain_message_takes_its_nearest_example(message, expected):
    assert route(message) == expected


@pytest.mark.parametrize(
    "message",
    [
        "I don't want you to refund my payment",
        "Don’t refund my payment",
        "please do not refund my payment",
        "refund my payment asap",
        "third time: refund my payment",
        "REFUND MY PAYMENT",
        "refund my payment!!!",
        "refund my payment 😡",
        "refund my payment, refund my payment. What a shambles",
        "refund my payment, refund my payment, and track my package",
        "I want to talk to a human to refund my payment",
        "refund my payment " * 60,
        "necesito un refund de mi payment por favor",
        "返金 refund payment してください、お願いします",
        "track my running pace",
        "what is the capital of Peru",
        "",
    ],
)
def test_anything_negated_heated_mixed_foreign_or_off_topic_is_left_to_triage(message):
    assert route(message) is None


def test_being_sure_of_the_agent_is_not_enough():
    same_words = [Example(agent="billing", intent=intent, text="refund") for intent in ("refund", "general-inquiry")]
    assert route("refund", same_words[:1]) == ("billing", "refund")
    assert route("refund", same_words) is None


def test_a_desk_without_examples_routes_nothing():
    assert route("refund my payment", []) is None


def test_the_manner_of_many_warnings_is_learned_even_where_the_subject_is_plain():
    calm = [Example(agent="billing", intent="refund", text=f"refund payment kind{number}") for number in range(20)]
    heated = [Example(agent="triage", intent="complaint", text=f"grr topic{number}") for number in range(20)]

    assert route("refund kind1 kind2", calm + heated) == ("billing", "refund")
    assert route("refund kind1 kind2 grr", calm + heated[:3]) == ("billing", "refund")
    assert route("refund kind1 kind2 grr", calm + heated) is None
