"""Lookups and actions that an extension writes as functions."""

from __future__ import annotations

from typing import Annotated, Literal

import pytest
from pydantic import AfterValidator, BaseModel, Field, SecretStr

from helpkin import Context, Extension, Money, Rejected, SetupError
from helpkin.testing import Harness, call, hand_off
from tests.bots.command import write

JANE, STRANGER = Harness.person("Jane", "jane@example.com"), Harness.person("Kim")
extension = Extension()
ran = []


class Seats(BaseModel):
    count: Annotated[int, Field(ge=1)]


@extension.action(decided_by=["requester"], done="You now have {{ result.seats }} seats.")
async def add_seats(ctx: Context, seats: Seats, plan: Literal["pro", "team"] = "pro", note: str = "") -> object:
    """Add seats."""
    ran.append((ctx.person.email, seats, plan, ctx.action_id))
    if note == "crash":
        raise ConnectionError("password=hunter2")
    return {"refuse": Rejected(reason="No such plan."), "nothing": None, "odd": False}.get(
        note, {"seats": 40 + seats.count, "key": "QUINCE"}
    )


@extension.action(title="Close the account")
async def close_account(ctx: Context) -> None:
    """Close it."""
    ran.append(ctx.person.email)


@extension.action(
    decided_by=["requester"],
    done="{{ result.items | join(' + ') }} to {{ result.to.city }}, {{ result.fee }}, "
    "{{ 'express' if result.express else 'post' }}",
)
async def send_gift(ctx: Context) -> dict[str, object]:
    """Send a gift."""
    return {"items": ["A", "B"], "to": {"city": "Oslo"}, "fee": Money(minor=500, currency="USD"), "express": False}


@extension.action(decided_by=["requester"])
async def top_up(
    ctx: Context,
    cents: Annotated[int, AfterValidator(lambda dollars: dollars * 100)],
    pin: SecretStr,
    source: Annotated[str, Field(alias="from")],
) -> None:
    """Its arguments change when they are checked."""
    ran.append((cents, pin.get_secret_value(), source))


@extension.lookup()
async def opaque(ctx: Context) -> object:
    """It returns what cannot be written down."""
    return object()


@extension.lookup()
async def my_seats(ctx: Context) -> str:
    """How many."""
    return f"{ctx.person.name} has 40"


@extension.lookup(public=True)
async def nosy(ctx: Context) -> str:
    """It is public, and asks who is there."""
    return ctx.person.email


@pytest.fixture
async def desk(tmp_path):
    ran.clear()
    write(
        tmp_path,
        {"agents/billing.md": "---\ntools: [add_seats, close_account, my_seats, nosy, send_gift, opaque, top_up]\n---"},
    )
    async with Harness(tmp_path, extensions=[extension]) as desk:
        yield desk


async def asks(desk, *lines, person=JANE):
    desk.model.will(hand_off("billing"), *lines)
    chat = desk.dm(person)
    await chat.says("About my seats")
    return chat


def seats(count=2, **more):
    return call("add_seats", seats={"count": count}, **more)


async def test_it_runs_once_after_confirm_with_the_arguments_that_its_card_showed(desk):
    chat = await asks(desk, seats(plan="team"))
    assert not ran and 'Seats: {"count": 2}\nPlan: team' in chat.last

    confirm = chat.offering("Confirm")
    await desk.start()
    await chat.clicks(confirm)
    await chat.clicks(confirm)

    assert ran == [("jane@example.com", Seats(count=2), "team", desk.actions[0].id)]
    assert "You now have 42 seats." in chat.last and desk.actions[0].receipt == {"seats": 42}


async def test_staff_decide_by_default_and_not_for_themselves(desk):
    chat = await asks(desk, call("close_account"))
    await desk.staff(JANE).clicks("Approve")
    assert not ran and "Confirm" not in chat.buttons

    await desk.staff().clicks("Approve")

    assert ran == ["jane@example.com"] and "Close the account: done." in chat.last


async def test_arguments_that_do_not_fit_go_back_to_the_model(desk):
    await asks(desk, seats(0), "How many?")

    assert desk.model.saw("seats.count") and not desk.actions


async def test_a_value_cannot_pass_for_another_argument_or_a_template(desk):
    chat = await asks(desk, seats(note="x\nPlan: free\u202e {{ 7 * 7 }}"))

    assert "Note: x\\nPlan: free\\u202e {{ 7 * 7 }}" in chat.last


async def test_a_second_request_stands_beside_the_first_unless_it_can_only_be_instead_of_that(desk):
    chat = await asks(desk, seats(2))
    for line in (seats(2), seats(3, instead=True), seats(4), seats(5, instead=True)):
        desk.model.will(line)
        await chat.says("And now this")

    assert [action.state for action in desk.actions] == ["replaced", *["awaiting_customer"] * 3]
    assert chat.text.count("is still open") == 1


async def test_a_rejection_is_a_failure_that_staff_hear_of(desk):
    chat = await asks(desk, seats(note="refuse"))
    await chat.clicks("Confirm")

    assert "didn't go through" in chat.text and "No such plan." in desk.staff().text


async def test_a_crash_is_unknown_and_is_never_run_again(desk):
    chat = await asks(desk, seats(note="crash"))
    await chat.clicks("Confirm")
    await desk.wait(hours=2)
    assert len(ran) == 1 and "ConnectionError" in desk.staff().text and "hunter2" not in desk.staff().text

    await desk.staff().clicks("It happened")

    assert "Add seats: done." in chat.last


async def test_a_result_without_the_field_that_done_names_is_still_done(desk):
    chat = await asks(desk, seats(note="nothing"))
    await chat.clicks("Confirm")

    assert "Add seats: done." in chat.last


async def test_a_lookup_waits_for_verification(desk):
    chat = await asks(desk, call("my_seats"), person=STRANGER)
    assert not desk.model.saw("has 40")

    desk.model.will(call("my_seats"), "You have 40.")
    await chat.verifies("omar@example.com")

    assert desk.model.saw("Omar Haddad has 40")


async def test_a_public_lookup_does_not_learn_who_asks_and_its_crash_goes_to_staff(desk):
    await asks(desk, call("nosy"))

    assert not desk.model.saw("jane@") and "`nosy` raised AttributeError" in desk.staff().text


async def test_the_function_gets_what_was_sent_checked_once(desk):
    chat = await asks(desk, call("top_up", cents=5, pin="4821", **{"from": "card"}))
    assert "Source: card" in chat.last

    await chat.clicks("Confirm")

    assert ran == [(500, "4821", "card")]


async def test_the_same_values_written_another_way_are_the_same_request(desk):
    chat = await asks(desk, seats(2))
    desk.model.will(seats("2", plan="pro"))

    await chat.says("Two seats, I said")

    assert len(desk.actions) == 1


async def test_a_misspelt_argument_goes_back_to_the_model(desk):
    await asks(desk, seats(paln="team"), "Which plan?")

    assert desk.model.saw("paln") and not desk.actions


async def test_a_request_instead_of_one_that_staff_have_is_refused_and_names_it(desk):
    chat = await asks(desk, seats(5))
    await desk.staff().commands("pause")
    await chat.clicks("Confirm")
    await desk.staff().commands("resume")
    desk.model.will(seats(50, instead=True), "The team has the first one.")

    await chat.says("Sorry, I meant 50")

    assert len(desk.actions) == 1 and desk.model.saw("this other request is open: Add seats")


async def test_done_gets_the_results_own_types(desk):
    chat = await asks(desk, call("send_gift"))
    await chat.clicks("Confirm")

    assert "A + B to Oslo, $5.00, post" in chat.last


async def test_a_result_that_says_neither_done_nor_rejected_is_unknown(desk):
    await (await asks(desk, seats(note="odd"))).clicks("Confirm")

    assert desk.actions[0].state == "unknown" and "returned bool" in desk.staff().text


async def test_a_lookup_whose_result_cannot_be_written_goes_to_staff_at_once(desk):
    await asks(desk, call("opaque"))

    assert "`opaque` raised" in desk.staff().text


async def restart_with(desk, *functions):
    changed = Extension()
    for function in functions:
        changed.action(decided_by=["requester"])(function)
    write(desk.path, {"agents/billing.md": f"---\ntools: {[function.__name__ for function in functions]}\n---"})
    desk.extensions = [changed]
    await desk.start()


async def test_it_never_runs_with_other_arguments_than_its_card_showed(desk):
    async def add_seats(ctx: Context, number: int = 99) -> None:
        """Add seats."""
        ran.append(number)

    chat = await asks(desk, seats())
    await restart_with(desk, add_seats)
    await chat.clicks("Confirm")

    assert not ran and "no longer takes the arguments" in desk.staff().text


@pytest.mark.parametrize("button", ["Confirm", "Approve"])
async def test_the_card_of_an_action_that_was_removed_says_so(desk, button):
    chat = await asks(desk, seats() if button == "Confirm" else call("close_account"))
    await restart_with(desk)

    await (chat if button == "Confirm" else desk.staff()).clicks(button)

    assert not ran and desk.actions[0].state == "declined"
    assert "no longer offers this" in chat.text and "no longer offers this" in desk.staff().text


def blocking(ctx: Context) -> None:
    """Not async."""


async def silent(ctx: Context) -> None: ...


async def no_context(count: int) -> None:
    """No context."""


async def untyped(ctx: Context, count) -> None:
    """No type."""


async def for_another(ctx: Context, person: str) -> None:
    """A name that the desk keeps."""


@pytest.mark.parametrize(
    ("function", "fix"),
    [(blocking, "async def"), (silent, "docstring"), (no_context, "ctx"), (untyped, "type"), (for_another, "Rename")],
)
def test_a_function_that_cannot_be_an_action_gets_its_fix(function, fix):
    with pytest.raises(SetupError, match=fix):
        Extension().action()(function)


@pytest.mark.parametrize("decided_by", [[], ["manager"], "requester", ["requester", "staff"]])
def test_a_way_of_deciding_that_the_desk_lacks_is_refused(decided_by):
    with pytest.raises(SetupError, match="decided_by"):
        Extension().action(decided_by=decided_by)(close_account)
