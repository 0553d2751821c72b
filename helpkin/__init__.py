"""A self-hosted support desk for Slack and Discord."""
