"""What the page asks for on a person's behalf."""

from typing import Annotated, Literal

from pydantic import Base64Bytes, Field

from helpkin.adapters.local import LOCAL, LocalChat, Message, RefusedError, command_in
from helpkin.adapters.playground.scene import Scene
from helpkin.adapters.playground.view import Json
from helpkin.core.state.base import Value, new_id
from helpkin.core.state.cards import Button
from helpkin.core.state.files import File
from helpkin.core.state.people import Address, Person


def _message(chat: LocalChat, message_id: str) -> Message:
    if (message := chat.find(message_id)) is None:
        raise RefusedError("That message is gone.")
    return message


class Attached(Value):
    name: str
    media_type: str
    data: Base64Bytes


class Write(Value):
    """A message, or a `/helpkin` command."""

    do: Literal["write"]
    by: str
    channel: str
    thread: str | None = None
    text: str
    files: tuple[Attached, ...] = ()

    async def perform(self, chat: LocalChat, scene: Scene) -> Json:
        by, where = scene.person(self.by), Address(platform=LOCAL, channel=self.channel, thread=self.thread)
        if not (self.text.strip() or self.files):
            raise RefusedError("Write something, or attach a file.")
        named = [person for person in scene.people.values() if f"@{person.name}" in self.text]
        if (line := command_in(self.text)) is not None:
            if self.files:
                raise RefusedError("A command takes no files.")
            for person in named:
                line = line.replace(f"@{person.name}", "")
            await chat.command(by, where, line, picked=next(iter(named), None))
            return {}
        files = [
            File(id=new_id("F"), name=file.name, media_type=file.media_type, data=file.data) for file in self.files
        ]
        text = self.text.removeprefix("@helpkin ")
        calls_other = any(person != by for person in named)
        at = await chat.write(by, where, text, files=files, calls_desk=text != self.text, calls_other=calls_other)
        return {"id": at.message}


class Rewrite(Value):
    do: Literal["rewrite"]
    message: str
    text: str

    async def perform(self, chat: LocalChat, scene: Scene) -> Json:
        await chat.rewrite(_message(chat, self.message).at, self.text)
        return {}


class Delete(Value):
    do: Literal["delete"]
    message: str

    async def perform(self, chat: LocalChat, scene: Scene) -> Json:
        await chat.delete(_message(chat, self.message).at)
        return {}


class Press(Value):
    """A click, or with `answers` the form that it opened. A person is given by their id, in `picked`."""

    do: Literal["press"]
    by: str
    message: str
    button: str
    answers: dict[str, str] | None = None
    picked: dict[str, str] = Field(default_factory=dict)

    async def perform(self, chat: LocalChat, scene: Scene) -> Json:
        by, message = scene.person(self.by), _message(chat, self.message)
        if self.answers is None:
            form = await chat.click(by, message.at, self._button(message))
            return {"form": form.model_dump(mode="json") if form else None}
        answers: dict[str, str | Person] = {name: scene.person(who) for name, who in self.picked.items()}
        await chat.fill(by, message.at, self._button(message), {**self.answers, **answers})
        return {}

    def _button(self, message: Message) -> Button:
        for button in message.card.buttons:
            if button.id == self.button:
                return button
        raise RefusedError("That button is no longer on the card.")


class Begin(Value):
    """Starts a new conversation."""

    do: Literal["begin"]
    by: str

    async def perform(self, chat: LocalChat, scene: Scene) -> Json:
        return {"channel": chat.new_dm(scene.person(self.by).id).channel}


PageRequest = Annotated[Write | Rewrite | Delete | Press | Begin, Field(discriminator="do")]
