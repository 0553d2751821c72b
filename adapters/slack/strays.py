"""Replies that arrive before the message that they are under."""

from collections import deque

from helpkin.core.state.events import MessagePosted

_REMEMBERED = 1000


class Strays:
    """Slack may deliver a thread's root late. Until the desk has it, a reply there is none of its business."""

    def __init__(self) -> None:
        self._replies: deque[MessagePosted] = deque(maxlen=_REMEMBERED)

    def note(self, said: MessagePosted) -> None:
        if said.at.thread and not said.at.direct:
            self._replies.append(said)

    def under(self, said: MessagePosted) -> list[MessagePosted]:
        """To hand over again once `said` is stored. The desk drops any that it has."""
        thread = said.roots and said.roots.thread
        return [reply for reply in self._replies if (reply.at.thread, reply.at.channel) == (thread, said.at.channel)]
