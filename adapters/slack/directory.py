"""Slack's user profiles, user groups and DM channels, cached briefly."""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable
from itertools import chain
from typing import Literal

import aiohttp
import structlog

from helpkin.adapters.chat import Json
from helpkin.adapters.slack.api import PLATFORM, Api, RefusedError
from helpkin.core.ports.errors import SetupError
from helpkin.core.state.people import Person

log = structlog.get_logger()

PROFILE_SECONDS = 300
PATIENCE_SECONDS = 2.0
"""How long an event waits for a profile, of the three seconds in which Slack wants it acknowledged."""
LAST_PROFILE_SECONDS = 3600
"""For this long, a cached profile is used when a newer one is late."""
GROUP_SECONDS = 30
SECONDS_A_GROUP = 4
"""Slack lists a group's members about 20 times a minute, over all groups."""
_GROUP_GRACE_SECONDS = 10
_MOST_PREFETCHED = 50
_LONGEST_KEPT = 3600

IfLate = Literal["wait", "recent", "recent_or_blank"]
"""What to do when a profile is late. With none cached, `recent` waits, and `recent_or_blank` uses only the id."""


class _Cache[T]:
    """A cache in which concurrent callers share one request for each key."""

    def __init__(self, fetch: Callable[[str], Awaitable[T]]) -> None:
        self._fetch = fetch
        self._answers: OrderedDict[str, tuple[float, T]] = OrderedDict()
        self._requests: dict[str, asyncio.Task[T]] = {}

    def peek(self, key: str, seconds: float) -> T | None:
        """Return the cached value, unless it is older than `seconds`."""
        at, answer = self._answers.get(key, (-math.inf, None))
        return answer if time.monotonic() - at < seconds else None

    async def get(self, key: str, seconds: float) -> T:
        if (answer := self.peek(key, seconds)) is not None:
            return answer
        if key not in self._requests:
            self._requests[key] = request = asyncio.create_task(self._refresh(key))
            # Every caller may have stopped waiting, and asyncio logs an exception that nobody retrieved.
            request.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(self._requests[key])

    def close(self) -> None:
        for request in self._requests.values():
            request.cancel()

    async def _refresh(self, key: str) -> T:
        try:
            answer = await self._fetch(key)
        finally:
            del self._requests[key]
        self._answers[key] = (now := time.monotonic(), answer)
        self._answers.move_to_end(key)
        while now - next(iter(self._answers.values()))[0] > _LONGEST_KEPT:
            self._answers.popitem(last=False)
        return answer


class Directory:
    """Looks up people, their groups and their DMs."""

    def __init__(self, api: Api, groups: Iterable[str], approvers: Iterable[str]) -> None:
        """`approvers` are the user ids of the staff and approvers who are listed individually."""
        self.groups, self._approvers = tuple(dict.fromkeys(groups)), tuple(approvers)
        self._api = api
        self._profiles, self._members, self._dms = _Cache(self._profile), _Cache(self._group), _Cache(self._open_dm)
        self._group_seconds = max(GROUP_SECONDS, SECONDS_A_GROUP * len(self.groups))

    async def prefetch(self) -> None:
        """Refresh the groups and the staff's profiles until cancelled, so that no click has to wait for them."""
        while True:
            began = time.monotonic()
            try:
                members = await asyncio.gather(*(self._members.get(group, 0) for group in self.groups))
                async with asyncio.timeout(max(self._group_seconds, PATIENCE_SECONDS)):
                    for user in list(dict.fromkeys(chain(self._approvers, *members)))[:_MOST_PREFETCHED]:
                        await self._profiles.get(user, LAST_PROFILE_SECONDS / 2)
            except (OSError, aiohttp.ClientError, SetupError) as error:
                # The next event repeats the request, and handles its failure.
                log.debug("slack.read_ahead_failed", error=type(error).__name__)
            await asyncio.sleep(began + self._group_seconds - time.monotonic())

    async def person(self, user_id: str, if_late: IfLate) -> Person | None:
        """Return the person, or None for a bot. Groups grant rights, so stale ones are never used."""
        fresh = self._group_seconds + _GROUP_GRACE_SECONDS
        groups = asyncio.gather(*(self._members.get(group, fresh) for group in self.groups))
        user, members = await asyncio.gather(self._user(user_id, if_late), groups)
        if user.get("is_bot") or user_id == "USLACKBOT":
            return None
        return Person(
            platform=PLATFORM,
            id=user_id,
            name=_name(user),
            email=_trusted_email(user, (await self._api.identity()).team),
            groups=frozenset(group for group, ids in zip(self.groups, members, strict=True) if user_id in ids),
            locale=user.get("locale"),
        )

    async def name(self, user_id: str, if_late: IfLate) -> str:
        return _name(await self._user(user_id, if_late))

    async def open_dm(self, user_id: str) -> str:
        """Open the desk's DM with this person if need be, and return its channel id."""
        return await self._dms.get(user_id, _LONGEST_KEPT)

    def close(self) -> None:
        for recent in (self._profiles, self._members, self._dms):
            recent.close()

    async def _user(self, user_id: str, if_late: IfLate) -> Json:
        recent = self._profiles.peek(user_id, LAST_PROFILE_SECONDS)
        waits = if_late == "wait" or (if_late == "recent" and recent is None)
        try:
            async with asyncio.timeout(None if waits else PATIENCE_SECONDS):
                return await self._profiles.get(user_id, PROFILE_SECONDS)
        except TimeoutError:
            if waits:
                raise
            log.warning("slack.profile_late", user=user_id)
            return recent or {"id": user_id}

    async def _profile(self, user_id: str) -> Json:
        try:
            return dict((await self._api.read("users.info", user=user_id, include_locale=True))["user"])
        except RefusedError as refusal:
            log.warning("slack.profile_hidden", user=user_id, error=refusal.code)
            return {"id": user_id}

    async def _group(self, group: str) -> frozenset[str]:
        try:
            return frozenset((await self._api.read("usergroups.users.list", usergroup=group))["users"])
        except RefusedError as refusal:
            log.warning("slack.group_hidden", group=group, error=refusal.code)
            return frozenset()

    async def _open_dm(self, user_id: str) -> str:
        return str((await self._api.call("conversations.open", users=user_id))["channel"]["id"])


def _name(user: Json) -> str:
    profile = user.get("profile", {})
    return str(profile.get("real_name") or profile.get("display_name") or user.get("name") or user["id"])


def _trusted_email(user: Json, team: str) -> str | None:
    """Return a full member's email. Guests and other organisations choose their own, so it proves nothing."""
    outsider = any(user.get(flag) for flag in ("is_restricted", "is_ultra_restricted", "is_stranger", "deleted"))
    # On Enterprise Grid, `team_id` is at best one of a person's workspaces.
    teams = {user.get("team_id"), *((user.get("enterprise_user") or {}).get("teams") or ())}
    if outsider or team not in teams or user.get("is_email_confirmed") is False:
        return None
    return user.get("profile", {}).get("email") or None
