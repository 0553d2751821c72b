import io
from collections.abc import Awaitable, Callable

import pytest
from rich.console import Console

from helpkin.adapters.local import STAFF, LocalChat
from helpkin.adapters.terminal import Terminal, lines_of
from helpkin.core.state.cards import Button, Card
from helpkin.core.state.events import ButtonClicked, MessagePosted, SlashCommand
from tests.adapters.playground.desk import APPROVAL, JANE, SAM, Notes


def menu(*labels: str) -> Card:
    return Card(text="Choose", buttons=tuple(Button(label=label, id=f"pick:{label}") for label in labels))


class Sitting:
    """The desk answers the first line with the given cards, and only once the terminal waits for it."""

    def __init__(self) -> None:
        self.chat, self.desk = LocalChat(), Notes()
        self.chat.connect(self.desk)
        self.next: list[Callable[[], Awaitable[object]]] = []

    async def types(self, typed: bytes, *cards: Card, for_staff: Card | None = None, colours: bool = False) -> str:
        async def idle() -> None:
            for key, card in enumerate(cards):
                await self.chat.post(str(key), self.chat.dm(JANE.id), card, again=True)
            if for_staff:
                await self.chat.post("staff", STAFF, for_staff, again=True)
            if self.next:
                await self.next.pop(0)()

        out = io.StringIO()
        console = Console(file=out, force_terminal=colours, color_system=None, width=60)
        await Terminal(self.chat, JANE, SAM, console, lines_of(io.BytesIO(typed), "utf-8"), echo=True).talk(idle)
        return out.getvalue()

    @property
    def heard(self) -> list[str]:
        return [event.text if isinstance(event, MessagePosted) else event.button for event in self.desk.events]


@pytest.fixture
def sitting() -> Sitting:
    return Sitting()


async def test_a_reply_wears_its_badge_and_numbers_its_buttons(sitting: Sitting) -> None:
    out = await sitting.types(b"hi\n", menu("Solved", "Not yet").but(badge="Triage → Billing"))
    assert "You> hi\n\nhelpkin [Triage → Billing]\n│ Choose\n│ [1] Solved  [2] Not yet\n" in out


@pytest.mark.parametrize(
    ("typed", "heard"),
    [("2", "pick:Not yet"), (" not YET ", "pick:Not yet"), ("000002", "000002"), ("3", "3"), ("\\2", "2")],
)
async def test_a_line_is_a_button_or_words(sitting: Sitting, typed: str, heard: str) -> None:
    await sitting.types(f"hi\n{typed}\n".encode(), menu("Solved", "Not yet"))
    assert sitting.heard == ["hi", heard]


async def test_a_rating_keeps_its_own_number(sitting: Sitting) -> None:
    out = await sitting.types(b"hi\n1\n6\n", menu("Talk to a person"), menu("1", "2", "3", "4", "5"))
    assert "[6] Talk to a person" in out
    assert sitting.heard == ["hi", "pick:1", "pick:Talk to a person"]


async def test_a_button_that_was_taken_off_no_longer_answers_and_its_card_is_not_repeated(sitting: Sitting) -> None:
    sitting.next = [sitting.chat.ready, lambda: sitting.chat.edit(sitting.chat.messages[1].at, menu())]
    out = await sitting.types(b"hi\n1\n1\n", menu("Confirm"))
    assert sitting.heard == ["hi", "pick:Confirm", "1"]
    assert out.count("Choose") == 1


async def test_staff_buttons_and_their_forms_are_pressed_as_staff(sitting: Sitting) -> None:
    out = await sitting.types(b"hi\ndeny\nToo late\nsam\n/staff queue\n", for_staff=APPROVAL)
    _, click, command = sitting.desk.events
    assert "Staff channel\n│ Refund $240.00\n│ Customer: Jane\n" in out
    assert isinstance(click, ButtonClicked) and (click.by, click.answers, click.picked) == (
        SAM,
        {"reason": "Too late"},
        SAM,
    )
    assert isinstance(command, SlashCommand) and (command.by, command.name) == (SAM, "queue")


@pytest.mark.parametrize("rest", [b"", b"\n"])
async def test_a_form_that_is_left_empty_is_not_sent(sitting: Sitting, rest: bytes) -> None:
    out = await sitting.types(b"hi\nDeny\n" + rest, for_staff=APPROVAL)
    assert "The form was not sent." in out
    assert sitting.heard == ["hi"]


async def test_lines_from_a_windows_file_are_read_and_quit_ends(sitting: Sitting) -> None:
    await sitting.types(b"\xef\xbb\xbfcaf\xc3\xa9\r\n\r\nbad \xff\r\n/quit\r\nmore")
    assert sitting.heard == ["café", "bad \ufffd"]


@pytest.mark.parametrize("colours", [False, True])
async def test_text_is_neither_markup_nor_escapes(sitting: Sitting, colours: bool) -> None:
    words = "[red]a[/] :smile: <b>\x1b[2J\x9b\u202e\r\nhelpkin"
    card = menu(words).but(title=words, markdown=words, facts=((words, words),), quotes=((words, words),))
    out = await sitting.types(b"\x1b]0;title\x07\n", card, colours=colours)
    assert out.count("[red]a[/] :smile: <b>") == 7
    assert not set(out) & set("\x1b\x9b\x07\u202e\r")
    assert out.count("\nhelpkin") == 1


async def test_markdown_is_formatted_on_a_screen_and_loses_no_words(sitting: Sitting) -> None:
    card = Card(markdown="Send **<token>**\nto [us](https://example.com/a) &#x202e;")
    out = await sitting.types(b"hi\n", card, colours=True)
    shown = [line.rstrip() for line in out.splitlines() if line.startswith("│")]
    assert shown == ["│ Send <token>", "│ to us (https://example.com/a) \\u202e"]
