"""A strict Discord on loopback."""

from tests.standins.discord.stage import DiscordStage

__all__ = ["DiscordStage"]
