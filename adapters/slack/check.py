"""Checks of the Slack set-up: tokens, scopes, channels and staff."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

import aiohttp

from helpkin.adapters.chat import Json
from helpkin.adapters.slack.api import SCOPE_FIX, Api, RefusedError, wait_out_rate_limits
from helpkin.adapters.slack.settings import SlackSettings
from helpkin.core.ports.checks import Finding
from helpkin.core.ports.errors import SetupError

SCOPES = {
    "channels:history": "read public channels",
    "channels:read": "check who can read a public channel",
    "chat:write": "post",
    "commands": "offer /helpkin",
    "files:read": "read attached files",
    "files:write": "pass files on",
    "groups:history": "read private channels",
    "groups:read": "check who can read a private channel",
    "im:history": "read DMs",
    "im:read": "catch up on DMs",
    "im:write": "open DMs",
    "reactions:write": "show that a message was heard",
    "usergroups:read": "tell who is in a user group",
    "users:read": "tell who is writing",
    "users:read.email": "know members by their email",
}
_OPTIONAL = {"commands", "files:read", "files:write", "reactions:write", "usergroups:read", "users:read.email"}


@dataclass(frozen=True)
class Checker:
    api: Api
    settings: SlackSettings
    staff_channels: Sequence[str]
    groups: Sequence[str]

    async def check(self) -> list[Finding]:
        findings = []
        try:
            async for finding in self._findings():
                findings.append(finding)
        except SetupError as error:
            findings.append(Finding(subject="Slack bot token", problem=str(error), fatal=True))
        except (OSError, aiohttp.ClientError) as error:
            problem = (
                f"Slack did not answer at {self.api.url} ({type(error).__name__}), so its set-up is not checked. "
                "Check the network, the proxy and `api_url` under [slack]."
            )
            # Cards must not go to a channel that was never seen to be private.
            findings.append(Finding(subject="Slack", problem=problem, fatal=bool(self.staff_channels)))
        return findings

    async def _findings(self) -> AsyncIterator[Finding]:
        yield await self._app_token()
        desk = await wait_out_rate_limits(self.api.sign_in)
        yield Finding(subject="Slack bot token")
        yield self._scopes(desk.scopes)
        for channel in self.staff_channels:
            yield await self._staff_channel(channel)
        for channel in dict.fromkeys((*self.settings.help_channels, *self.settings.private_channels)):
            yield await self._customer_channel(channel)
        for user in self.settings.staff_users:
            yield await self._staff_user(user)
        for group in self.groups:
            yield await self._group(group)

    async def _app_token(self) -> Finding:
        try:
            await wait_out_rate_limits(self.api.socket_url)
        except SetupError as error:
            return Finding(subject="Slack app token", problem=str(error), fatal=True)
        return Finding(subject="Slack app token")

    def _scopes(self, granted: frozenset[str]) -> Finding:
        missing = SCOPES.keys() - granted - (set() if self.groups else {"usergroups:read"})
        lacks = ", ".join(f"{scope} (to {SCOPES[scope]})" for scope in sorted(missing))
        problem = f"The app lacks {lacks}. {SCOPE_FIX}" if missing else None
        return Finding(subject="Slack scopes", problem=problem, fatal=bool(missing - _OPTIONAL))

    async def _staff_channel(self, channel: str) -> Finding:
        info, problem = await self._channel(channel)
        if info and not info.get("is_private"):
            problem = (
                f"The staff channel {channel} is public, so customers can read its cards. "
                "Make it private in its settings, or name a private channel as the staff channel."
            )
        elif info.get("is_ext_shared") or info.get("is_pending_ext_shared"):
            problem = (
                f"The staff channel {channel} is shared with another organisation, whose people can read its cards. "
                "Disconnect that organisation, or name another private channel as the staff channel."
            )
        elif channel in (*self.settings.help_channels, *self.settings.private_channels):
            problem = (
                f"The staff channel {channel} is also one in which customers write. "
                "Take it out of `help_channels` and `private_channels`, or give staff a channel of their own."
            )
        return Finding(subject=f"Slack staff channel {channel}", problem=problem, fatal=problem is not None)

    async def _customer_channel(self, channel: str) -> Finding:
        info, problem = await self._channel(channel)
        if not problem and channel in self.settings.private_channels and not info.get("is_private"):
            problem = (
                f"{channel} is public, so the whole workspace can read the account data shown there. "
                "Make it private, or take it out of `private_channels`."
            )
        return Finding(subject=f"Slack channel {channel}", problem=problem)

    async def _channel(self, channel: str) -> tuple[Json, str | None]:
        """Return Slack's description of the channel, and the problem if the desk cannot use it."""
        try:
            info = (await self.api.read("conversations.info", channel=channel))["channel"]
        except RefusedError as refusal:
            return {}, (
                f"The desk cannot see the channel {channel} ({refusal.code}). Use its id, from the foot of the "
                "channel's details, not its name; if it is private, type `/invite @helpkin` in it."
            )
        if info.get("is_archived"):
            return info, f"The channel {channel} is archived. Unarchive it, or name another."
        if not info.get("is_member"):
            return info, f"The desk is not in the channel {channel}. Type `/invite @helpkin` in it."
        return info, None

    async def _staff_user(self, user: str) -> Finding:
        fix = "Put a member id in `staff_users`: open the person's profile, then ⋮, then Copy member ID."
        try:
            deleted = (await self.api.read("users.info", user=user))["user"].get("deleted")
            problem = f"The account {user} is deactivated. {fix}" if deleted else None
        except RefusedError as refusal:
            problem = f"Slack does not know {user} ({refusal.code}). {fix}"
        return Finding(subject=f"Slack staff member {user}", problem=problem)

    async def _group(self, group: str) -> Finding:
        try:
            members = (await self.api.read("usergroups.users.list", usergroup=group))["users"]
            problem = None if members else f"The user group {group} is empty. Add people to it in Slack."
        except RefusedError as refusal:
            problem = (
                f"The desk cannot read the user group {group} ({refusal.code}). Use the group's id, which begins "
                "with S. User groups need a paid plan; without one, list people by their member ids."
            )
        return Finding(subject=f"Slack user group {group}", problem=problem)
