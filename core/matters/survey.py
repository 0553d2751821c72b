"""The rating, asked for in the thread or by mail."""

from datetime import timedelta

from helpkin.core.matters.tickets import add_note
from helpkin.core.state.cards import Card
from helpkin.core.state.changes import Reservation
from helpkin.core.state.effects import SendMail
from helpkin.core.state.events import ButtonClicked
from helpkin.core.state.matter import Matter, Ticket
from helpkin.core.step.buttons import form_answer
from helpkin.core.step.step import Step

SCORES = ("1", "2", "3", "4", "5")


async def ask_for_rating(step: Step, matter: Matter) -> None:
    survey, t, customer = step.rules.survey, step.wording, step.conversation.customer
    since = step.now - timedelta(days=survey.every_days)
    recipients = [matter.person.key, *([f"customer:{customer.id}"] if customer else [])]
    reservations = (
        Reservation(f"survey:{recipient}", matter.id, most=1, since=since)
        for recipient in recipients
        if survey.every_days
    )
    by_mail = bool(survey.url and customer and step.services.has_mail)
    if not (survey.enabled and (by_mail or step.conversation.home) and await step.try_reserve(*reservations)):
        return
    if by_mail and survey.url and customer:
        url = survey.url.replace("{ticket}", matter.ticket or "")
        step.send(SendMail(to=customer.email, subject=t("survey.subject"), body=t("survey.mail", url=url)))
    else:
        buttons = tuple(t.labelled(score, "rate", f"{matter.id}.{score}") for score in SCORES)
        matter.survey = step.post_to_customer(Card(text=t("survey.ask"), buttons=buttons)).id


async def _rate(step: Step, matter: Matter, score: str) -> None:
    matter.rating = int(score)
    step.note(step.staff_wording("note.rated", rating=score))
    card = Card(text=step.wording("survey.thanks", rating=score), buttons=(step.wording.button("comment", matter.id),))
    step.edit(matter.survey or "", card)


async def rate_by_typing(step: Step, text: str) -> bool:
    """Take a bare number straight after the survey as its rating. Return whether the text was one."""
    if step.matter or text.strip() not in SCORES:
        return False
    matter = await step.get(Matter, step.conversation.matter or "")
    if matter is None or not matter.survey or matter.rating:
        return False
    await _rate(step, matter, text.strip())
    return True


async def click_rate(step: Step, click: ButtonClicked, ref: str) -> None:
    matter_id, _, score = ref.partition(".")
    matter = await step.get(Matter, matter_id)
    if matter and matter.rating:
        step.reply_ephemeral(click, step.wording("survey.thanks", rating=matter.rating))
    elif matter and score in SCORES:
        await _rate(step, matter, score)


async def click_comment(step: Step, click: ButtonClicked, ref: str) -> None:
    if matter := await step.get(Matter, ref):
        await step.get(Ticket, matter.ticket or "")
        add_note(step, matter, form_answer(click, "comment"), by=click.by.name)
        step.edit(matter.survey or "", Card(text=step.wording("survey.commented")))
