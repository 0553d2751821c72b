"""Replies that arrive before the root of their thread."""

from collections import deque

from helpkin.core.state.events import MessagePosted

_REMEMBERED = 1000


class EarlyReplies:
    """Remembers recent replies. Slack may deliver a thread's root late, and until then the desk ignores them."""

    def __init__(self) -> None:
        self._replies: deque[MessagePosted] = deque(maxlen=_REMEMBERED)

    def remember(self, message: MessagePosted) -> None:
        if message.at.thread and not message.at.direct:
            self._replies.append(message)

    def under(self, message: MessagePosted) -> list[MessagePosted]:
        """Return the remembered replies to a message, to deliver again once it is stored. The desk drops repeats."""
        thread = message.roots and message.roots.thread
        return [reply for reply in self._replies if (reply.at.thread, reply.at.channel) == (thread, message.at.channel)]
