"""An in-memory chat platform and mailbox, for the playground, the terminal and the scenarios."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from helpkin.core.ports.errors import UndeliverableError
from helpkin.core.ports.platform import Inbox
from helpkin.core.ports.services import Clock
from helpkin.core.state.base import new_id
from helpkin.core.state.cards import Button, Card, Form
from helpkin.core.state.events import Attachment, ButtonClicked, Incoming, MessageChanged, MessagePosted, SlashCommand
from helpkin.core.state.files import File
from helpkin.core.state.people import Address, Person

LOCAL = "local"
HELP = Address(platform=LOCAL, channel="help")
STAFF = Address(platform=LOCAL, channel="staff")


class RefusedError(ValueError):
    """A person tried what no chat client would let them do. The message is for them."""


def command_in(typed: str) -> str | None:
    """Return what follows `/helpkin`, or None if the line does not begin with it."""
    first, _, rest = typed.strip().partition(" ")
    return rest if first == "/helpkin" else None


class Pulse:
    """Counts changes, and wakes whoever waits for the next."""

    def __init__(self) -> None:
        self.count = 0
        self._next = asyncio.Event()

    def beat(self) -> None:
        self.count += 1
        self._next.set()
        self._next = asyncio.Event()

    async def after(self, count: int) -> int:
        """Wait until the count is no longer this one, and return it."""
        while self.count == count:
            await self._next.wait()
        return self.count


@dataclass
class Message:
    """A message as it looks now. What a person wrote is the `text` of its card."""

    at: Address
    card: Card
    sent: datetime
    files: tuple[File, ...] = ()
    said: MessagePosted | None = None
    """The event that it caused. None for the desk's own messages."""
    only_for: Person | None = None
    """The only person who sees it, if it is an ephemeral reply."""
    acknowledged: bool = False
    edited: bool = False
    pressed: str = ""
    """The label of the button that was last pressed on it."""


class LocalChat:
    """An in-memory `Platform`. With `rooted`, every top-level post heads a thread, as in Slack but not Discord."""

    name = LOCAL

    def __init__(self, clock: Clock | None = None, *, rooted: bool = True) -> None:
        self.messages: list[Message] = []
        """Oldest first."""
        self.owners: dict[str, str] = {}
        """The id of the person behind each DM channel and private thread."""
        self.pulse = Pulse()
        self._clock, self._rooted = clock, rooted
        self._inbox: Inbox | None = None
        self._dms: dict[str, Address] = {}
        self._sent_by_key: dict[str, Address] = {}
        self._askers: dict[str, tuple[Person, Address]] = {}
        self._deleted_threads: set[str] = set()

    # Lookups

    def dm(self, person_id: str) -> Address:
        """Return the top level of this person's DM, creating the DM on first use."""
        return self._dms.get(person_id) or self.new_dm(person_id)

    def new_dm(self, person_id: str) -> Address:
        """Give this person an empty DM, so that their next message there opens a conversation."""
        channel = new_id("D")
        self.owners[channel] = person_id
        self._dms[person_id] = Address(platform=LOCAL, channel=channel, direct=True, private=True)
        self.pulse.beat()
        return self._dms[person_id]

    def owner(self, at: Address) -> str | None:
        """Return the id of the person whose DM or private thread this is in."""
        return self.owners.get(at.thread or "") or self.owners.get(at.channel)

    def find(self, message_id: str | None) -> Message | None:
        return next((message for message in self.messages if message.at.message == message_id), None)

    def file(self, file_id: str) -> File | None:
        return next((file for message in self.messages for file in message.files if file.id == file_id), None)

    def within(self, place: Address) -> list[Message]:
        """Return the messages of a thread, or of a channel's top level."""
        return [message for message in self.messages if message.at.key == place.key]

    # What people do

    async def ready(self) -> None:
        """Wait until the desk listens. Before that, what people write only goes into history."""
        while self._inbox is None:
            await self.pulse.after(self.pulse.count)

    async def write(
        self,
        by: Person,
        where: Address,
        text: str,
        *,
        files: Sequence[File] = (),
        calls_desk: bool = False,
        calls_other: bool = False,
    ) -> Address:
        """Write in a channel, DM or thread, or in the thread under `where.message`."""
        if self._is_gone(where):
            raise RefusedError("That thread was deleted.")
        message = self._add(where, Card(text=text), files=tuple(files))
        at = message.at
        message.said = MessagePosted(
            by=by,
            at=at,
            roots=self._locate(at) if self._rooted and not (at.thread or at.direct) else None,
            text=text,
            sent=message.sent,
            calls_desk=calls_desk,
            calls_other=calls_other,
            attachments=tuple(
                Attachment(name=file.name, media_type=file.media_type, size=len(file.data), handle=file.id)
                for file in files
            ),
        )
        await self._deliver(message.said)
        return at

    async def rewrite(self, at: Address, text: str) -> None:
        """Edit a message as its author."""
        message = self.find(at.message)
        if message is None or message.said is None:
            raise RefusedError("There is no such message of yours.")
        message.said = message.said.model_copy(update={"text": text})
        await self.edit(at, Card(text=text))
        await self._deliver(MessageChanged(key=new_id("E"), at=message.at, text=text))

    async def delete(self, at: Address) -> None:
        """Delete a message, or with no `at.message` a thread and all that is in it."""
        if at.message is None:
            self._deleted_threads.add(at.key)
        self.messages[:] = [m for m in self.messages if m.at.message != at.message and not self._is_gone(m.at)]
        self.pulse.beat()
        await self._deliver(MessageChanged(key=new_id("E"), at=at, text=None))

    async def click(self, by: Person, at: Address, button: Button | str) -> Form | None:
        """Press a button of this message, or the one with this label. Return the form that opened, if any."""
        pressed = self._button(at, button)
        form = await self._connected_inbox().form(pressed.id, by)
        if form is None:
            await self._press(by, at, pressed, {}, None)
        return form

    async def fill(self, by: Person, at: Address, button: Button | str, answers: Mapping[str, str | Person]) -> None:
        """Send the form that this button opens, with answers by field name."""
        pressed = self._button(at, button)
        form = await self._connected_inbox().form(pressed.id, by)
        if form is None:
            raise RefusedError(f"{pressed.label} opens no form.")
        await self._press(by, at, pressed, *_validate_answers(form, answers))

    async def command(self, by: Person, where: Address, line: str, *, picked: Person | None = None) -> None:
        """Run `/helpkin LINE`. The answer is an ephemeral reply in `where`."""
        name, _, text = line.strip().partition(" ")
        key = self._register_asker(by, where)
        await self._connected_inbox().receive(
            SlashCommand(key=key, by=by, name=name.lower(), text=text.strip(), reply=key, picked=picked)
        )

    # The `Platform` port

    @property
    def healthy(self) -> bool:
        return self._inbox is not None

    def connect(self, inbox: Inbox | None) -> None:
        """Connect to an inbox without running `listen` as a task. Pass None to disconnect."""
        self._inbox = inbox
        self.pulse.beat()
        if inbox is not None:
            inbox.connected(LOCAL)

    async def listen(self, inbox: Inbox) -> None:
        self.connect(inbox)
        try:
            await asyncio.Future[None]()
        finally:
            self.connect(None)

    async def missed(self, since: datetime, threads: Sequence[Address]) -> AsyncIterator[Sequence[MessagePosted]]:
        wanted = {HELP.key, *(thread.key for thread in threads)}
        batches: dict[str, list[MessagePosted]] = {}
        for said in (message.said for message in self.messages):
            if said and said.sent > since and (said.at.direct or said.at.key in wanted):
                batches.setdefault(said.at.key, []).append(said)
        for batch in batches.values():
            yield batch

    async def open(self, key: str, person: Person, near: Address, card: Card, *, again: bool) -> Address:
        if key not in self._sent_by_key:
            thread = new_id("T")
            self.owners[thread] = person.id
            self._add(Address(platform=LOCAL, channel=near.channel, thread=thread), card, key=key)
        return self._locate(self._sent_by_key[key].place)

    async def post(self, key: str, to: Address, card: Card, *, again: bool) -> Address:
        return self._sent_by_key.get(key) or self._add(to, card, key=key).at

    async def direct(self, person_id: str) -> Address:
        return self.dm(person_id)

    async def upload(self, key: str, to: Address, file: File, *, again: bool) -> Address:
        return self._sent_by_key.get(key) or self._add(to, Card(), key=key, files=(file,)).at

    async def erase(self, at: Address) -> None:
        self.messages[:] = [message for message in self.messages if message.at.message != at.message]
        self.pulse.beat()

    async def download(self, attachment: Attachment, most: int) -> bytes:
        file = self.file(attachment.handle)
        if file is None:
            raise UndeliverableError("The file is gone.", gone=True)
        if len(file.data) > most:
            raise UndeliverableError(f"The file is larger than {most} bytes.")
        return file.data

    async def edit(self, at: Address, card: Card) -> None:
        message = self.find(at.message)
        if message is None:
            raise UndeliverableError("The message was deleted.", gone=True)
        message.card, message.edited = card, True
        self.pulse.beat()

    async def reply_ephemeral(self, reply: str, card: Card) -> None:
        if reply not in self._askers:
            raise UndeliverableError("Nobody waits for this answer.")
        person, place = self._askers[reply]
        self._add(place, card).only_for = person

    async def acknowledge(self, at: Address) -> None:
        if message := self.find(at.message):
            message.acknowledged = True
            self.pulse.beat()

    def _add(self, to: Address, card: Card, *, key: str | None = None, files: tuple[File, ...] = ()) -> Message:
        if self._is_gone(to):
            raise UndeliverableError("The thread was deleted.", gone=True)
        now = self._clock.now() if self._clock else datetime.now(UTC)
        message = Message(self._locate(to, new_id("M")), card, now, files)
        self.messages.append(message)
        if key is not None:
            self._sent_by_key[key] = message.at
        self.pulse.beat()
        return message

    def _locate(self, to: Address, message: str | None = None) -> Address:
        """Return the full address of the place where a post to `to` lands, or of a message there."""
        thread = to.thread or to.message
        return Address(
            platform=LOCAL,
            channel=to.channel,
            thread=thread,
            message=message,
            direct=to.channel in self.owners,
            private=to.channel in self.owners or thread in self.owners,
            url=f"{LOCAL}://{to.channel}/{message or thread or ''}",
        )

    def _is_gone(self, at: Address) -> bool:
        return bool(self._deleted_threads) and self._locate(at).key in self._deleted_threads

    def _button(self, at: Address, button: Button | str) -> Button:
        """Find a message's button by label. A `Button` is returned unchecked, like one on a stale screen."""
        if isinstance(button, Button):
            return button
        message = self.find(at.message)
        for shown in message.card.buttons if message else ():
            if shown.label == button:
                return shown
        raise RefusedError(f"That message has no button {button!r}.")

    async def _press(
        self, by: Person, at: Address, button: Button, answers: dict[str, str], picked: Person | None
    ) -> None:
        if message := self.find(at.message):
            message.pressed = button.label
        key = self._register_asker(by, at)
        await self._connected_inbox().receive(
            ButtonClicked(key=key, by=by, at=at, button=button.id, reply=key, answers=answers, picked=picked)
        )

    def _register_asker(self, by: Person, at: Address) -> str:
        """Remember who asked and where, and return the key for an ephemeral reply to them."""
        key = new_id("E")
        self._askers[key] = (by, at.place)
        return key

    def _connected_inbox(self) -> Inbox:
        if self._inbox is None:
            raise RefusedError("The desk is not listening.")
        return self._inbox

    async def _deliver(self, event: Incoming) -> None:
        if self._inbox is not None:
            await self._inbox.receive(event)


def _validate_answers(form: Form, answers: Mapping[str, str | Person]) -> tuple[dict[str, str], Person | None]:
    """Validate a form's answers as a chat client would. Return the text answers and the picked person."""
    if unknown := answers.keys() - {asked.name for asked in form.fields}:
        raise RefusedError(f"The form has no field {min(unknown)!r}.")
    words: dict[str, str] = {}
    picked = None
    for asked in form.fields:
        answer = answers.get(asked.name, asked.initial)
        if isinstance(answer, Person) and asked.kind == "person":
            picked = answer
        elif isinstance(answer, Person) or (answer and asked.kind == "person"):
            raise RefusedError(f"{asked.label} needs {'a person' if asked.kind == 'person' else 'text'}.")
        elif asked.required and not answer.strip():
            raise RefusedError(f"{asked.label} is required.")
        elif len(answer) > asked.longest:
            raise RefusedError(f"{asked.label} takes at most {asked.longest} characters.")
        elif asked.kind != "person":
            words[asked.name] = answer
    return words, picked


@dataclass(frozen=True)
class Letter:
    to: str
    subject: str
    body: str


@dataclass
class Mailbox:
    """A mailer that sends nothing, and keeps every mail."""

    pulse: Pulse = field(default_factory=Pulse)
    letters: list[Letter] = field(default_factory=list)

    async def send(self, to: str, subject: str, body: str) -> None:
        self.letters.append(Letter(to, subject, body))
        self.pulse.beat()
