"""A card that was deleted, never arrived, or is with the wrong people is posted again."""

from helpkin.core.actions.cards import redraw_action, staff_card
from helpkin.core.actions.lifecycle import named_approvers, post_staff_card
from helpkin.core.matters.cards import escalation_card, transcript_card
from helpkin.core.matters.escalation import redraw_escalation
from helpkin.core.matters.matters import find_matter
from helpkin.core.state.cards import Card, Mention
from helpkin.core.state.effects import Post
from helpkin.core.state.events import Failure
from helpkin.core.state.people import Address
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip, entries_of_matter


async def on_overdue(step: Step, ref: str) -> None:
    """Redraw an overdue card, which detects one that was deleted. Post it again if its approvers have changed."""
    if matter := find_matter(step, ref):
        redraw_escalation(step, matter)
    for action in step.actions:
        if action.id == ref and action.state == "awaiting_staff" and named_approvers(step, action) != action.sent_to:
            post_staff_card(step, action)
        elif action.id == ref and action.needs_staff:
            redraw_action(step, action)


async def replace_card(step: Step, failed: Failure) -> None:
    """Post a lost card again in its matter's own staff channel, since other teams may not read it."""
    main = step.rules.staff.channel
    if isinstance(failed.to, Address) and failed.to.channel_key != main:
        text = step.staff_wording("notice.channel_on", detail=f"{failed.to.channel_key}: {clip(failed.reason, 300)}")
        step.send(Post(to=Address.of_channel(main), card=Card(text=text), side="staff"))

    def post(card: Card) -> str:
        return step.post_to_staff(card.but(mentions=(failed.to,) if isinstance(failed.to, Mention) else ()))

    for matter in step.matters:
        step.event_matter = matter
        if failed.to == step.staff_channel:
            # There is nowhere else. The next reminder tries again.
            continue
        if (escalation := matter.escalation) and escalation.card == failed.post:
            escalation.card = post(escalation_card(step, matter, escalation))
            if (transcript := transcript_card(step, entries_of_matter(matter.id, await step.whole_journal()))).quotes:
                step.post_to_staff(transcript, under=escalation.card)
        for action in step.actions:
            if action.matter == matter.id and action.needs_staff and failed.post in action.staff_cards:
                kept = [card for card in action.staff_cards if card != failed.post]
                action.staff_cards = [*kept, post(staff_card(step, action))]
