"""The adapter on simcord, a model of Discord that was written elsewhere."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest
import simcord

from helpkin.adapters.discord import render
from helpkin.adapters.discord.platform import Discord
from helpkin.adapters.discord.settings import DiscordSettings
from helpkin.core.state.cards import Button, Card, Field, Form
from helpkin.core.state.events import ButtonClicked, MessagePosted, SlashCommand
from tests.adapters.chat import Notes

# simcord replaces the transport. Should it miss a call, that call stays on this machine.
LOOPBACK = DiscordSettings(api_url="http://127.0.0.1:9/api/v10", gateway_url="ws://127.0.0.1:9")


@dataclass
class Server:
    env: simcord.Env
    adapter: Discord
    inbox: Notes
    help: simcord.ChannelHandle
    jane: simcord.MemberActor
    omar: simcord.MemberActor

    async def question(self) -> MessagePosted:
        await self.jane.send(self.help, "I was charged twice")
        said = self.inbox.events[-1]
        assert isinstance(said, MessagePosted)
        return said


@asynccontextmanager
async def simulated() -> AsyncIterator[Server]:
    """Not a fixture, because simcord has to start and stop in one task."""
    adapter, inbox = Discord(LOOPBACK, token="simcord", staff_channels=()), Notes()
    adapter.attach(inbox)
    async with simcord.run(adapter.api.client) as env:
        guild = env.create_guild()
        jane, omar = (guild.add_member(env.create_user(name)) for name in ("jane", "omar"))
        yield Server(env, adapter, inbox, guild.create_text_channel("help"), jane, omar)
    await adapter.close()


async def test_a_private_thread_admits_the_customer_alone() -> None:
    async with simulated() as server:
        said = await server.question()
        opened = await server.adapter.open("P-1", said.by, said.at, Card(title="Hello"), again=False)
        [thread] = server.help.threads
        await server.jane.send(thread, "INV-1001")

        reply = server.inbox.events[-1]
        assert isinstance(reply, MessagePosted) and (reply.at.key, reply.at.private) == (opened.key, True)
        with pytest.raises(simcord.BackendError):
            await server.omar.send(thread, "Me too")


async def test_a_post_is_found_again_where_nonces_are_ignored() -> None:
    async with simulated() as server:
        said = await server.question()
        posts = [
            await server.adapter.post("P-1", said.at, Card(text="Looking"), again=again) for again in (False, True)
        ]

        assert posts[0] == posts[1]
        assert len(server.help.threads[0].history()) == 1
        assert [batch async for batch in server.adapter.missed(datetime(2020, 1, 1, tzinfo=UTC), [said.at])] == [[said]]


async def test_a_click_a_form_and_a_whisper() -> None:
    async with simulated() as server:
        fields = (Field(name="why", label="Reason"), Field(name="owner", label="Owner", kind="person"))
        server.inbox.forms["deny"] = Form(title="Deny", fields=fields, submit="Deny")
        card = Card(title="Refund", buttons=(Button(label="Deny", id="deny"),))
        await server.adapter.post("P-1", (await server.question()).at.place, card, again=False)

        form = await server.jane.click(server.help.last_message, label="Deny")
        result = await server.jane.submit_modal(form, {"why": "Used", "owner": [server.omar]})
        sent = server.inbox.events[-1]
        assert isinstance(sent, ButtonClicked)
        await server.adapter.reply_ephemeral(sent.reply, Card(text="Denied"))

        assert sent.answers == {"why": "Used"}
        assert sent.picked and sent.picked.id == str(server.omar.id)
        assert [message.ephemeral for message in result.followups] == [True]


async def test_the_command_is_accepted_and_heard() -> None:
    async with simulated() as server:
        # simcord takes commands only as a whole list, which on Discord would delete the application's others.
        client = server.adapter.api.client
        await client.http.bulk_upsert_global_commands(client.application_id, [render.COMMAND])

        result = await server.jane.slash(server.help, "helpkin", text="block for spam", member=server.omar)

        command = server.inbox.events[-1]
        assert isinstance(command, SlashCommand) and result.deferred
        assert (command.name, command.text) == ("block", "for spam")
        assert command.picked and command.picked.name == "omar"
