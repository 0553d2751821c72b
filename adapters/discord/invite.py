"""The permissions that the desk needs, and the link that grants them."""

from enum import IntFlag


class Permission(IntFlag):
    """Permission bits, named as in Discord's settings."""

    ADD_REACTIONS = 1 << 6
    VIEW_CHANNEL = 1 << 10
    SEND_MESSAGES = 1 << 11
    ATTACH_FILES = 1 << 15
    READ_MESSAGE_HISTORY = 1 << 16
    MANAGE_THREADS = 1 << 34
    CREATE_PUBLIC_THREADS = 1 << 35
    CREATE_PRIVATE_THREADS = 1 << 36
    SEND_MESSAGES_IN_THREADS = 1 << 38
    PIN_MESSAGES = 1 << 51

    @property
    def labels(self) -> str:
        return ", ".join(str(one.name).replace("_", " ").title().replace(" In ", " in ") for one in self)


_IN_THREADS = (
    Permission.VIEW_CHANNEL
    | Permission.READ_MESSAGE_HISTORY
    | Permission.SEND_MESSAGES_IN_THREADS
    | Permission.ATTACH_FILES
)
IN_FORUM = _IN_THREADS | Permission.ADD_REACTIONS
IN_CHANNEL = _IN_THREADS | Permission.SEND_MESSAGES | Permission.CREATE_PUBLIC_THREADS
IN_HELP_CHANNEL = (
    IN_FORUM | IN_CHANNEL | Permission.CREATE_PRIVATE_THREADS | Permission.MANAGE_THREADS | Permission.PIN_MESSAGES
)


def invite_url(application_id: str | int) -> str:
    """Return the link with which a server's manager adds the bot."""
    query = f"client_id={application_id}&scope=bot+applications.commands&permissions={IN_HELP_CHANNEL.value}"
    return f"https://discord.com/oauth2/authorize?{query}"
