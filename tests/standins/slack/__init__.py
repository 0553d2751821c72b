"""A strict Slack on loopback."""

from tests.standins.slack.stage import SlackStage

__all__ = ["SlackStage"]
