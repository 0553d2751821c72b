"""The chat platforms that a desk's settings name."""

from typing import Protocol

from bots.folder import Folder
from core.ports.checks import Checked
from core.ports.errors import SetupError
from core.ports.platform import Platform


class Chat(Platform, Checked, Protocol):
    async def close(self) -> None: ...


def check_staffing(folder: Folder) -> None:
    """A desk that has nobody to turn to does not start."""
    settings, rules = folder.settings, folder.rules
    platforms = {name for name in ("slack", "discord") if getattr(settings, name)}
    if not platforms:
        raise SetupError(
            "Add a [slack] or a [discord] section to helpkin.toml. To try the desk without either, run `helpkin demo`."
        )
    if not rules.staff.channel:
        raise SetupError(
            'Name the staff channel in helpkin.toml: under [staff], `channel = "slack:C0123"` or "discord:123".'
        )
    people = [
        *(one.who for one in rules.staff.approvers),
        *(who for r in settings.resources.values() for who in r.approvers),
    ]
    for handle in (*rules.staff_channels, *people):
        if (platform := handle.partition(":")[0]) not in platforms:
            raise SetupError(f"`{handle}` is on {platform}, but helpkin.toml has no [{platform}] section.")
    for channel in rules.staff_channels:
        platform = channel.partition(":")[0]
        if all(member.platform != platform for member in rules.members):
            more = "staff_groups" if platform == "slack" else "staff_roles"
            raise SetupError(
                f"No staff are listed, so nobody could approve. Add `staff_users` or `{more}` under [{platform}]."
            )
    if both := rules.staff_channels & (rules.help_channels | rules.private_channels):
        raise SetupError(
            f"`{min(both)}` is both a staff channel and a channel for customers. Give staff one of their own."
        )


def chat_platforms(folder: Folder) -> dict[str, Chat]:
    check_staffing(folder)
    settings, platforms = folder.settings, dict[str, Chat]()
    if settings.slack:
        from adapters.slack.platform import Slack

        platforms["slack"] = Slack(
            settings.slack,
            bot_token=folder.required("SLACK_BOT_TOKEN", "the Slack app's bot token, which begins with xoxb-"),
            app_token=folder.required("SLACK_APP_TOKEN", "the Slack app's app-level token, which begins with xapp-"),
            staff_channels=_on("slack", folder.rules.staff_channels),
            groups=_on("slack", {approver.who for approver in settings.staff.approvers}),
        )
    if settings.discord:
        from adapters.discord.platform import Discord

        platforms["discord"] = Discord(
            settings.discord,
            token=folder.required("DISCORD_BOT_TOKEN", "the token on the Discord application's Bot page"),
            staff_channels=_on("discord", folder.rules.staff_channels),
        )
    return platforms


def _on(platform: str, handles: set[str]) -> list[str]:
    return sorted(handle.partition(":")[2] for handle in handles if handle.startswith(f"{platform}:"))
