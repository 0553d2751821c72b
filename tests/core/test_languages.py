import re
from dataclasses import dataclass
from datetime import UTC
from typing import get_args

import pytest

from helpkin.bots.extensions import built_in_extensions
from helpkin.bots.template_files import template_files
from helpkin.core.ports.wording import Templates, Wording
from helpkin.core.state.action import Status
from helpkin.core.state.matter import TicketStatus
from helpkin.core.state.money import Money
from helpkin.shop.records import Invoice, Order
from helpkin.testing.harness import MONDAY_NOON
from tests.script import hand_off, refund
from tests.world import JANE, MEMBER

FILES = template_files(built_in_extensions())


@dataclass(frozen=True)
class Talk:
    opening: str
    confirm: str
    receipt: tuple[str, ...]
    solved: str
    person: str


TALKS = {
    "es": Talk(
        "Me han cobrado dos veces la factura de este mes y quiero que me devuelvan el dinero",
        "Confirmar",
        ("Se ha reembolsado", "49,99 US$", "15 mar 2027"),
        "Resuelto",
        "Quiero hablar con una persona",
    ),
    "de": Talk(
        "Die Rechnung wurde diesen Monat zweimal abgebucht und ich möchte mein Geld zurück",
        "Bestätigen",
        ("wurden erstattet", "49,99 $", "15.03.2027"),
        "Gelöst",
        "Ich möchte mit einem Menschen sprechen",
    ),
    "fr": Talk(
        "Ma facture a été prélevée deux fois ce mois-ci et je voudrais être remboursée",
        "Confirmer",
        ("a été remboursée", "49,99 $US", "15 mars 2027"),
        "Résolu",
        "Je veux parler à une personne",
    ),
    "pt": Talk(
        "Fui cobrada duas vezes na fatura deste mês e quero o meu dinheiro de volta",
        "Confirmar",
        ("foi reembolsado", "US$ 49,99", "15 de mar. de 2027"),
        "Resolvido",
        "Quero falar com uma pessoa",
    ),
    "ja": Talk(
        "今月の料金が二重に請求されたので、返金してください",
        "確定する",
        ("返金しました", "$49.99", "2027/03/15"),
        "解決しました",
        "担当者と話したいです",
    ),
}
MENU_BUTTONS = "subscription orders refund return discount lost cancel change other_access reset equipment security"

each_language = pytest.mark.parametrize("language", TALKS)


def voice(language: str) -> Wording:
    return Wording(Templates(FILES.built_in, UTC, "Support"), language)


def spaced(text: str) -> str:
    """With no-break spaces as plain ones."""
    return " ".join(text.split())


def test_every_built_in_language_is_tested():
    assert set(FILES.built_in) == {"en", *TALKS}


@each_language
def test_it_has_exactly_the_english_keys(language):
    assert set(FILES.built_in[language]) == set(FILES.built_in["en"])


@each_language
def test_each_template_has_the_facts_and_commands_of_the_english(language):
    def fixed(template):
        return Templates.variables_in(template), re.findall(r"/helpkin [a-z]+|helpkin show", template)

    english = FILES.built_in["en"]

    assert [key for key, text in FILES.built_in[language].items() if fixed(text) != fixed(english[key])] == []


@each_language
def test_each_template_passes_the_checks_on_an_operators_wording(language):
    problems = {
        key: problem for key, text in FILES.built_in[language].items() if (problem := FILES.problem_with(key, text))
    }

    assert problems == {}


@each_language
def test_labels_fit_on_both_platforms(language):
    templates = FILES.built_in[language]
    labels = [key for key in templates if key.startswith(("button.", "form."))]
    labels += [f"menu.{name}" for name in MENU_BUTTONS.split()]
    submits = [key for key in labels if key.endswith(".submit")]
    titles = [f"button.{key.split('.')[1]}" for key in submits]
    limits = dict.fromkeys(labels, 45) | dict.fromkeys(submits + titles, 24)

    assert [key for key, most in limits.items() if len(templates[key]) > most] == []


@each_language
def test_no_status_is_left_in_english(language):
    say, total = voice(language), Money(minor=100, currency="USD")
    said = [(status, say("action.earlier", what="", at=MONDAY_NOON, status=status)) for status in get_args(Status)]
    for key in ("mcp.follows", "mcp.moved"):
        said += [(status, say(key, ticket="", resolution="", status=status)) for status in get_args(TicketStatus)]
    for kind, model in (("refund", Invoice), ("refund", Order), ("return", Order), ("exchange", Order)):
        for status in get_args(model.model_fields["status"].annotation):
            record = model(id="1", customer_id="1", total=total, status=status)
            said.append((status, say(f"{kind}.record", record=record)))

    assert [text for status, text in said if status in text] == []


@each_language
async def test_a_whole_conversation_follows_the_customer_and_staff_cards_do_not(world, language):
    talk, say = TALKS[language], voice(language)
    world.model.will(hand_off("billing"), refund("INV-1002", "49.99"))
    chat = world.dm(JANE)

    await chat.says(talk.opening)
    assert say("verify.ask") in chat.last
    await chat.verifies("jane@example.com")
    assert world.mailbox.letters[-1].subject == say("verify.subject")
    assert say("refund.terms", details={}) in chat.last

    await chat.clicks(talk.confirm)
    assert world.refunds() == [("INV-1002", "49.99")]
    assert [part for part in talk.receipt if part not in spaced(chat.last)] == []
    assert chat.buttons == [talk.solved, say("button.not_yet"), say("button.person")]

    await chat.says(talk.solved)
    assert [ticket.status for ticket in world.tickets] == ["resolved"]
    assert say("matter.solved", ticket=world.tickets[0].id) in chat.text
    assert say("survey.ask") in chat.last

    await chat.says(talk.person)
    [escalated] = [ticket for ticket in world.tickets if ticket.status == "escalated"]
    assert say("escalation.told", ticket=escalated.id) in chat.last
    assert "The customer asked for a person." in world.staff().offering("Take over")[0].card.plain
    assert [request.language for request in world.model.requests] == [language] * 2


async def test_staff_approve_in_the_desks_language_and_the_customer_reads_their_own(world):
    await world.start(desk={"records": "sample", "language": "de"})
    first = await world.refund_asked()
    await first.clicks(first.posts[-1].card.buttons[0].label)
    world.model.will(hand_off("billing"), refund("INV-1001", "49.99"))
    chat, staff = world.dm(MEMBER, fresh=True), world.staff()

    await chat.says(TALKS["es"].opening)
    assert "he pedido la aprobación" in chat.last
    assert staff.buttons == ["Genehmigen", "Ablehnen", "Betrag ändern"]
    card = spaced(staff.offering("Genehmigen")[0].card.plain)
    assert "Erstattung von 49,99 $ für INV-1001" in card
    assert "INV-1001: 49,99 $, bezahlt" in card
    assert "Erstattung von 49,99 $ für INV-1002 (01.03.2027, erledigt)" in card

    await staff.clicks("Genehmigen")
    assert world.refunds() == [("INV-1001", "49.99"), ("INV-1002", "49.99")]
    assert "Genehmigt von Sam. Erledigt." in staff.text
    assert "Se ha reembolsado el importe de 49,99 US$" in spaced(chat.last)


async def test_a_message_too_short_to_tell_is_answered_in_the_desks_language(world):
    await world.start(desk={"records": "sample", "language": "de"})
    chat = world.dm(JANE)

    await chat.says("Hi")

    assert "Hallo Jane! Wie kann ich Ihnen helfen?" in chat.last


async def test_an_operator_adds_a_language_and_what_it_lacks_is_said_in_english(world):
    world.write("templates/it.toml", '[button]\nconfirm = "Conferma"\n')
    await world.start()
    world.model.will(hand_off("billing"), refund("INV-1002", "49.99"))
    chat = world.dm(MEMBER)

    await chat.says("Questo mese la fattura mi è stata addebitata due volte e vorrei un rimborso")

    assert chat.buttons[:2] == ["Conferma", "Cancel"]
