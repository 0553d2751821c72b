"""One conversation in the terminal, where the same person may also press the staff's buttons."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import count
from typing import BinaryIO

from markdown_it.token import Token
from rich.console import Console
from rich.markdown import Markdown
from rich.style import StyleType
from rich.text import Text

from helpkin.adapters.background import in_daemon_thread
from helpkin.adapters.local import STAFF, LocalChat, Message, RefusedError, command_in
from helpkin.core.state.cards import Button, Card, Form
from helpkin.core.state.people import Person
from helpkin.core.step.views import clip
from helpkin.core.text.markup import Parser, to_plain_text
from helpkin.core.text.printable import printable

ReadLine = Callable[[], Awaitable[str | None]]
"""Returns None at the end of the input."""

_LONGEST_ECHO = 2000
_HINTS = (
    "Press a button by typing its number or its label. Begin a line with a backslash to send it as words.\n"
    "/staff queue runs a command as staff. /quit ends."
)


def lines_of(stream: BinaryIO, encoding: str) -> ReadLine:
    """Return a line reader. Do not pass `sys.stdin`, which Python cannot close at exit while a thread reads it."""

    async def read_line() -> str | None:
        # With the loop's own threads, which it waits for, Ctrl+C would need an Enter as well.
        line = await in_daemon_thread(stream.readline)
        return line.decode(encoding, "replace").removeprefix("\ufeff").rstrip("\r\n") if line else None

    return read_line


def _literal(words: str, style: StyleType = "") -> Text:
    return Text(printable(words, multiline=True), style)


def _formatted(markdown: str, console: Console, width: int) -> Text:
    page = Markdown("")
    # Rich's own parser takes <words> for HTML, and drops them.
    page.parsed = Parser("js-default").disable(["image", "table"]).parse(markdown)
    for block in page.parsed:
        block.children = block.children and list(_spelled_out(block.children))
    lines = console.render_lines(page, console.options.update_width(width), pad=False)
    return Text("\n").join(Text.assemble(*(_literal(part.text, part.style or "") for part in line)) for line in lines)


def _spelled_out(tokens: Sequence[Token]) -> Iterator[Token]:
    """Keep each line break, and put a link's address after its words, since not every terminal has links."""
    address = ""
    for token in tokens:
        yield token.copy(type="hardbreak") if token.type == "softbreak" else token
        if token.type == "link_open":
            address = "" if token.markup == "autolink" else f" ({token.attrs['href']})"
        elif token.type == "link_close":
            yield Token("text", "", 0, content=address)


def _body(message: Message, markdown: Text) -> Iterator[Text]:
    card = message.card
    yield _literal(card.title, "bold")
    yield _literal(card.text)
    yield markdown
    for label, value in (*card.facts, *((link.label, link.url) for link in card.links if link.url.startswith("http"))):
        yield _literal(f"{label}: ", "dim") + _literal(value)
    for label, words in card.quotes:
        yield _literal(f"{label}:\n", "dim") + _literal("\n".join(f"> {line}" for line in words.split("\n")), "italic")
    for file in message.files:
        yield _literal(f"File: {file.name}", "dim")
    yield _literal(card.footer, "dim")


def _numbered(messages: Sequence[Message]) -> dict[str, tuple[Message, Button]]:
    """Number the buttons. One whose label is a number, like a rating, keeps that number."""
    buttons = [(message, button) for message in messages for button in message.card.buttons]
    own = {button.label: (message, button) for message, button in buttons if button.label.isdecimal()}
    free = (number for number in map(str, count(1)) if number not in own)
    return {pair[1].label if own.get(pair[1].label) == pair else next(free): pair for pair in buttons}


class Terminal:
    """A chat in the terminal. With `echo`, input lines are printed too, so that a piped conversation is complete."""

    def __init__(
        self, chat: LocalChat, customer: Person, staff: Person, console: Console, read: ReadLine, *, echo: bool
    ) -> None:
        self._chat, self._customer, self._staff = chat, customer, staff
        self._console, self._read, self._echo = console, read, echo
        self._printed: dict[str | None, Card] = {}
        self._numbers: dict[str, tuple[Message, Button]] = {}

    def welcome(self, words: str) -> None:
        self._print(_literal(words) + Text(f"\n{_HINTS}", "dim"))

    async def talk(self, idle: Callable[[], Awaitable[None]]) -> None:
        """Chat until the input ends. `idle` waits until the desk has nothing left to do."""
        while (line := await self._ask("You")) not in (None, "/quit"):
            try:
                await self._handle_line(line or "")
            except RefusedError as refusal:
                self._print(_literal(str(refusal), "red"))
            await idle()
            self._show_unseen()

    async def _ask(self, prompt: str) -> str | None:
        self._console.print(_literal(f"\n{prompt}> ", "bold"), end="", soft_wrap=True)
        line = await self._read()
        if self._echo or line is None:
            self._print(_literal(clip(line or "", _LONGEST_ECHO)))
        return line and line.strip()

    async def _handle_line(self, line: str) -> None:
        chat, home = self._chat, self._chat.dm(self._customer.id)
        first, _, rest = line.partition(" ")
        if pressed := self._button(line):
            await self._press(*pressed)
        elif first == "/staff":
            await chat.command(self._staff, STAFF, rest)
        elif (command := command_in(line)) is not None:
            await chat.command(self._customer, home, command)
        elif words := line.removeprefix("\\"):
            await chat.write(self._customer, home, words)

    def _button(self, typed: str) -> tuple[Message, Button] | None:
        """Return the button with this number or label. Other digits, such as a code, are an ordinary message."""
        if typed in self._numbers:
            message, button = self._numbers[typed]
            if button in message.card.buttons:
                return message, button
        labelled = (
            (message, button)
            for message in reversed(self._chat.messages)
            for button in message.card.buttons
            if button.label.casefold() == typed.casefold()
        )
        return next(labelled, None)

    async def _press(self, message: Message, button: Button) -> None:
        by = self._staff if self._for_staff(message) else self._customer
        if form := await self._chat.click(by, message.at, button):
            await self._chat.fill(by, message.at, button, await self._answers(form))

    async def _answers(self, form: Form) -> dict[str, str | Person]:
        people = {person.name.casefold(): person for person in (self._customer, self._staff)}
        answers: dict[str, str | Person] = {}
        for field in form.fields:
            hint = self._staff.name if field.kind == "person" else field.initial or (not field.required and "optional")
            line = await self._ask(f"{form.title}: {field.label}" + (f" ({hint})" if hint else ""))
            if line is None or (field.required and not (line or hint)):
                raise RefusedError("The form was not sent.")
            if field.kind == "person" and (line or field.required):
                answers[field.name] = people.get((line or self._staff.name).casefold(), line)
            else:
                answers[field.name] = line or field.initial
        return answers

    def _for_staff(self, message: Message) -> bool:
        return self._chat.owner(message.at) != self._customer.id

    def _is_unseen(self, message: Message) -> bool:
        """Return whether the desk's message is new or changed. Losing its buttons does not count."""
        before = self._printed.get(message.at.message)
        return message.said is None and (before is None or message.card not in (before, before.but(buttons=())))

    def _show_unseen(self) -> None:
        unseen = [message for message in self._chat.messages if self._is_unseen(message)]
        self._numbers = _numbered(unseen) or self._numbers
        for message in unseen:
            self._show(message)
            self._printed[message.at.message] = message.card

    def _show(self, message: Message) -> None:
        speaker, colour = ("Staff channel", "yellow") if self._for_staff(message) else ("helpkin", "cyan")
        notes = [f"[{message.card.badge}]"] if message.card.badge else []
        notes += ["(updated)"] if message.at.message in self._printed else []
        buttons = [
            f"[{number}]" if number == button.label else f"[{number}] {button.label}"
            for number, (on, button) in self._numbers.items()
            if on is message
        ]
        self._print(_literal("\n" + " ".join([speaker, *notes]), f"bold {colour}"))
        console, width, source = self._console, max(self._console.width - 2, 20), message.card.markdown
        markdown = _formatted(source, console, width) if console.is_terminal else _literal(to_plain_text(source))
        row = ("  " if len("  ".join(buttons)) <= width else "\n").join(buttons)
        for part in filter(None, (*_body(message, markdown), _literal(row, f"bold {colour}"))):
            # Every line has the margin, so that no words inside a card can pass for another card.
            for line in part.wrap(console, width) if console.is_terminal else part.split("\n"):
                self._print(Text.assemble(("│ ", colour), line))

    def _print(self, text: Text) -> None:
        self._console.print(text, soft_wrap=True)
