"""Checks the token, the intent, and what the desk and everyone else may do in each channel."""

from collections.abc import Iterator, Sequence

import aiohttp
import discord
from discord.abc import GuildChannel

from helpkin.adapters.discord.api import NO_INTENT, Api, RefusedError, translating_errors
from helpkin.adapters.discord.invite import IN_CHANNEL, IN_FORUM, IN_HELP_CHANNEL, Permission, invite_url
from helpkin.adapters.discord.settings import COPY_ID, DiscordSettings
from helpkin.core.ports.checks import Finding
from helpkin.core.ports.errors import RateLimitedError, SetupError


class Checker:
    def __init__(self, api: Api, settings: DiscordSettings, staff_channels: Sequence[str]) -> None:
        self._api, self._settings, self._staff_channels = api, settings, staff_channels
        self._servers: dict[int, tuple[discord.Guild, discord.Member]] = {}

    async def findings(self) -> list[Finding]:
        try:
            return await self._inspect()
        except SetupError as error:
            return [Finding(subject="Discord bot token", problem=str(error), fatal=True)]
        except (aiohttp.ClientError, OSError, discord.HTTPException, RateLimitedError, RefusedError) as error:
            problem = f"Discord did not answer ({type(error).__name__}). Check the network, the proxy and `api_url`."
            # Nobody has confirmed that customers cannot read the channels that show account data.
            unconfirmed = bool(self._staff_channels or self._settings.private_channels)
            return [Finding(subject="Discord", problem=problem, fatal=unconfirmed)]

    async def _inspect(self) -> list[Finding]:
        application, settings = await self._api.login(), self._settings
        findings = [Finding(subject="Discord bot token"), *_application(application)]
        uses = {"help": settings.help_channels, "private": settings.private_channels, "staff": self._staff_channels}
        for use, channels in uses.items():
            for channel in channels:
                subject = f"Discord {use} channel {channel}"
                problems = await self._channel(channel, use, application)
                findings += [Finding(subject=subject, problem=text, fatal=fatal) for text, fatal in problems]
                findings += [] if problems else [Finding(subject=subject)]
        return findings + [self._role(role) for role in settings.staff_roles if self._servers]

    async def _channel(self, number: str, use: str, application: discord.AppInfo) -> list[tuple[str, bool]]:
        """Return each problem with the channel, and whether it is fatal."""
        if not number.isdecimal():
            return [(f"That is not a channel's id, which is all digits: {COPY_ID}.", True)]
        try:
            with translating_errors():
                channel, me = await self._fetch(int(number))
        except RefusedError:
            fix = f"add the bot to the server with {invite_url(application.id)} and give it View Channel there"
            return [(f"The bot cannot see this channel. Check the id, {fix}.", use == "staff")]
        forum = isinstance(channel, discord.ForumChannel) and use != "staff"
        if me is None or channel is None or not (forum or channel.type is discord.ChannelType.text):
            return [(f"Use the id of a text channel{'' if use == 'staff' else ' or a forum'} here.", True)]
        problems = [] if use == "help" else list(self._unwanted_readers(channel, use))
        needed = IN_FORUM if forum else IN_HELP_CHANNEL if use == "help" else IN_CHANNEL
        if lacking := Permission(needed.value & ~channel.permissions_for(me).value):
            fix = "Allow that for the bot's role under Edit Channel, Permissions."
            fatal = use == "staff" and bool(lacking & (Permission.VIEW_CHANNEL | Permission.SEND_MESSAGES))
            problems.append((f"In #{channel.name} the bot lacks {lacking.labels}. {fix}", fatal))
        return problems

    async def _fetch(self, number: int) -> tuple[GuildChannel | None, discord.Member | None]:
        """Fetch the channel and the bot's membership, with the server's roles that their permissions need."""
        client = self._api.client
        channel = await client.fetch_channel(number)
        if not isinstance(channel, GuildChannel):
            return None, None
        if channel.guild.id not in self._servers:
            guild = await client.fetch_guild(channel.guild.id, with_counts=False)
            self._servers[guild.id] = guild, await guild.fetch_member(int(self._api.me))
        channel.guild, me = self._servers[channel.guild.id]
        return channel, me

    def _unwanted_readers(self, channel: GuildChannel, use: str) -> Iterator[tuple[str, bool]]:
        """Yield a problem if people other than staff can read the channel, and whether it is fatal."""
        readers = [role for role in channel.guild.roles if channel.permissions_for(role).view_channel]
        if channel.guild.default_role in readers:
            fix = "Under Edit Channel, Permissions, turn on Private Channel, then add the staff and the bot."
            yield f"Everyone in the server can read #{channel.name}, where account data is shown. {fix}", True
        elif use == "staff" and (others := [role.name for role in readers if not self._trusted(role)]):
            fix = "If customers can have one of them, deny it View Channel there."
            yield f"Roles that are not in `staff_roles` can read #{channel.name}: {', '.join(others)}. {fix}", False

    def _trusted(self, role: discord.Role) -> bool:
        desks = any(role in me.roles for _, me in self._servers.values())
        return (
            desks
            or str(role.id) in self._settings.staff_roles
            or role.permissions.administrator
            or role.is_bot_managed()
        )

    def _role(self, number: str) -> Finding:
        subject = f"Discord staff role {number}"
        for guild, me in self._servers.values():
            if (role := guild.get_role(int(number))) and not role.is_default():
                if role.mentionable or me.guild_permissions.mention_everyone:
                    return Finding(subject=subject)
                fix = "In the role's settings, turn on Allow anyone to @mention this role."
                return Finding(subject=subject, problem=f"Urgent cards cannot notify {role.name}. {fix}")
        return Finding(subject=subject, problem=f"The server has no such role. To get a role's id, {COPY_ID}.")


def _application(application: discord.AppInfo) -> Iterator[Finding]:
    reads = application.flags.gateway_message_content or application.flags.gateway_message_content_limited
    yield Finding(subject="Discord message content intent", problem=None if reads else NO_INTENT, fatal=not reads)
    if application.interactions_endpoint_url:
        problem = (
            "Discord sends clicks to a web address, so the desk gets none. In the Developer Portal, "
            "clear Interactions Endpoint URL on the General Information page."
        )
        yield Finding(subject="Discord interactions", problem=problem, fatal=True)
