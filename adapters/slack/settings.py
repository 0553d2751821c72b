"""The `[slack]` section of the settings."""

from pydantic import Field

from helpkin.core.state.rules import Section


class SlackSettings(Section):
    help_channels: tuple[str, ...] = ()
    """Ids of the channels in which every top-level message opens a conversation."""
    private_channels: tuple[str, ...] = ()
    """Ids of the channels in which the desk may show a customer's account data, to everyone who can read them."""
    staff_users: tuple[str, ...] = ()
    """Member ids of the people who may approve and take over."""
    staff_groups: tuple[str, ...] = ()
    """Ids of the user groups whose members may approve and take over."""
    api_url: str = Field("https://slack.com/api/", pattern=r"^https?://[^/\s]+")
    """Where Slack's Web API is. The tokens are sent there."""
