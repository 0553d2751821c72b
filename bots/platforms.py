"""The chat platforms that a desk's settings name."""

from collections.abc import Iterator

from helpkin.bots.folder import DeskFolder
from helpkin.bots.variables import VARIABLES
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.platform import Platform
from helpkin.core.state.rules import HandleText, Section


def chat_platform(folder: DeskFolder, name: str) -> Platform:
    settings, staff_channels = folder.settings, _ids_on(name, folder.rules.staff_channels)
    if name == "slack" and settings.slack:
        bot_token, app_token = _require_tokens(folder, "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN")
        from helpkin.adapters.slack.platform import Slack

        approvers = _ids_on(name, {approver.who for approver in settings.staff.approvers})
        return Slack(
            settings.slack, bot_token=bot_token, app_token=app_token, staff_channels=staff_channels, approvers=approvers
        )
    assert name == "discord" and settings.discord
    (token,) = _require_tokens(folder, "DISCORD_BOT_TOKEN")
    from helpkin.adapters.discord.platform import Discord

    return Discord(settings.discord, token=token, staff_channels=staff_channels)


def check_staffing(folder: DeskFolder) -> None:
    """Raise `SetupError` unless the desk has staff, and a staff channel, on a platform that it uses."""
    if problems := dict.fromkeys(_staffing_problems(folder)):
        raise SetupError("\n".join(problems))


def _staffing_problems(folder: DeskFolder) -> Iterator[str]:
    rules, platforms = folder.rules, folder.platforms
    if not platforms:
        yield "Add a [slack] or a [discord] section to helpkin.toml. To try it without either, run `helpkin demo`."
    if not rules.staff.channel:
        yield 'Name the staff channel in helpkin.toml: under [staff], `channel = "slack:C0123"` or "discord:123".'
    channels = sorted(filter(None, rules.staff_channels))
    sections = [getattr(folder.settings, name) for name in folder.extensions.sections]
    for handle in (*channels, *_handles([rules.staff.approvers, *sections])):
        if (platform := handle.partition(":")[0]) not in ("slack", "discord"):
            yield f"`{handle}` is on no platform that helpkin knows. Begin it with slack: or discord:."
        elif platform not in platforms:
            yield f"`{handle}` is on {platform}, but helpkin.toml has no [{platform}] section."
    for platform in platforms:
        if _ids_on(platform, rules.staff_channels) and all(member.platform != platform for member in rules.members):
            more = "staff_groups" if platform == "slack" else "staff_roles"
            yield f"No staff are listed, so nobody could approve. Add `staff_users` or `{more}` under [{platform}]."
    for channel in channels:
        if channel in rules.help_channels | rules.private_channels:
            yield f"`{channel}` is both a staff channel and a channel for customers. Give staff one of their own."


def _handles(setting: object) -> Iterator[str]:
    """Yield each `Handle` in a part of the settings."""
    if isinstance(setting, HandleText):
        yield setting
    elif isinstance(setting, Section | dict):
        yield from _handles([*dict(setting).values()])
    elif isinstance(setting, list | tuple | set | frozenset):
        yield from (handle for part in setting for handle in _handles(part))


def _require_tokens(folder: DeskFolder, *names: str) -> list[str]:
    tokens = {name: folder.secret(name) or "" for name in names}
    if missing := [name for name, token in tokens.items() if not token]:
        raise SetupError("\n".join(f"Set {name} in .env or the environment. {VARIABLES[name]}" for name in missing))
    return list(tokens.values())


def _ids_on(platform: str, handles: set[str]) -> list[str]:
    return sorted(handle.partition(":")[2] for handle in handles if handle.startswith(f"{platform}:"))
