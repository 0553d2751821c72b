"""Opening a private thread, moving a conversation into one, and losing it."""

from datetime import timedelta

from helpkin.core.matters.cards import thread_link
from helpkin.core.state.base import new_id
from helpkin.core.state.cards import Card, Hyperlink
from helpkin.core.state.effects import OpenThread, Post
from helpkin.core.state.events import ButtonClicked
from helpkin.core.state.journal import CustomerMessage
from helpkin.core.state.people import Address
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip, first_name

_GREET_AGAIN_AFTER = timedelta(minutes=2)


def open_own_thread(step: Step, opening: str = "") -> None:
    """Open the conversation's own thread, if that is still to do."""
    conversation = step.conversation
    if conversation.unopened and isinstance(conversation.home, str):
        conversation.unopened = False
        _open_thread(step, conversation.home, "place.opened" if opening else "place.greeting", opening)


async def click_get_help(step: Step, click: ButtonClicked, _: str) -> None:
    if step.conversation.unopened:
        open_own_thread(step)
    elif step.now - (step.journal[-1].at if step.journal else step.conversation.opened_at) > _GREET_AGAIN_AFTER:
        # Posting also detects a thread that was deleted while the desk was down.
        step.post_template("message.greeting", name=first_name(step.conversation))
    step.reply_ephemeral(
        click, Card(text=step.wording("place.yours"), links=thread_link(step.conversation, step.wording("place.link")))
    )


def move_to_private(step: Step) -> None:
    """Move a public conversation to a private thread. The link to it is posted only once the thread exists."""
    conversation = step.conversation
    public = conversation.home
    if conversation.private or not isinstance(public, Address):
        return
    step.set_prompt(None)
    thread = conversation.home = new_id("P")
    conversation.private = True
    last_message = next((entry.text for entry in reversed(step.window) if isinstance(entry, CustomerMessage)), "")
    _open_thread(step, thread, "place.moved", last_message)
    link = Hyperlink(label=step.wording("place.link"), to=thread)
    step.send(Post(to=public, card=Card(text=step.wording("place.pointer"), links=(link,)), needs=thread))


def keep_private(step: Step) -> None:
    """Move to a private thread if the conversation's channel has been taken off the private list."""
    conversation, home = step.conversation, step.conversation.home
    if conversation.private and isinstance(home, Address) and not step.rules.is_private(home):
        conversation.private = False
        move_to_private(step)


def follow_dm(step: Step, at: Address) -> None:
    """Answer in a DM wherever the customer last wrote."""
    if at.direct:
        step.conversation.home, step.conversation.private = at.place, True


def mark_unreachable(step: Step, *, say_so: bool = True) -> None:
    """Mark the conversation unreachable. Its public origin is told how to reach us, and gets nothing private."""
    conversation = step.conversation
    was_our_thread, conversation.home = isinstance(conversation.home, str), None
    if say_so and was_our_thread and conversation.origin and not conversation.origin.direct:
        step.send(Post(to=conversation.origin, card=Card(text=step.wording("place.unreachable"))))


def _open_thread(step: Step, thread: str, key: str, quoted: str) -> None:
    conversation = step.conversation
    quotes = ((conversation.person.name, clip(quoted, 1000)),) if quoted else ()
    card = Card(text=step.wording(key, name=first_name(conversation)), quotes=quotes)
    conversation.greeted = True
    if conversation.origin:
        step.send(OpenThread(id=thread, person=conversation.person, near=conversation.origin, card=card))
