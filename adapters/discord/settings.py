"""The `[discord]` section of helpkin.toml."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, HttpUrl, WebsocketUrl, model_validator

from helpkin.core.state.rules import Section

COPY_ID = "turn on Developer Mode in Discord's advanced settings, then right-click it and choose Copy ID"


def _snowflake(value: object) -> str:
    digits = str(value).strip()
    if not (digits.isascii() and digits.isdigit()):
        raise ValueError(f"`{value}` is not a Discord id, which is all digits: {COPY_ID}")
    return digits


Ids = tuple[Annotated[str, BeforeValidator(_snowflake)], ...]


class DiscordSettings(Section):
    help_channels: Ids = ()
    """Text channels, where a message opens a private thread, and forums, where each post is a conversation."""
    private_channels: Ids = ()
    """Channels in which account data may be shown, because only the customer and staff can read them."""
    staff_users: Ids = ()
    """Members who are staff."""
    staff_roles: Ids = ()
    """Roles whose members are staff."""
    api_url: Annotated[str, AfterValidator(lambda url: str(HttpUrl(url)).rstrip("/"))] | None = None
    """Another address for Discord's REST API, such as a proxy's. Set it together with `gateway_url`."""
    gateway_url: Annotated[str, AfterValidator(lambda url: str(WebsocketUrl(url)))] | None = None
    """Another address for Discord's gateway. Set it together with `api_url`."""

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.api_url is None) != (self.gateway_url is None):
            raise ValueError("set both `api_url` and `gateway_url`, or neither")
        return self
