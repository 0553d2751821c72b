import re
from collections import deque

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from helpkin.adapters.downloads import has_origin
from helpkin.adapters.slack import render
from helpkin.adapters.slack.download import FILE_HOSTS
from helpkin.core.ports.errors import UndeliverableError
from helpkin.core.state.cards import Button, Card, Hyperlink, Mention
from helpkin.core.state.events import Attachment, MessagePosted
from helpkin.core.state.files import File
from helpkin.core.state.people import Person
from tests.adapters.slack.rig import Rig
from tests.standins.slack import blocks
from tests.standins.stage import JANE, PNG

LONG = Card(text=" ".join(f"w{number}" for number in range(5000)), buttons=(Button(label="Go", id="go::"),))
SHOT = File(id="F", name="shot.png", media_type="image/png", data=PNG)
PIECES = [
    "<!here>",
    "<@U1>",
    "[x](!here)",
    "@channel",
    "`",
    "```",
    "\n",
    " ",
    "&",
    "|",
    "https://a.example/",
    "\\",
    "é" * 2500,
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
pairs = st.lists(st.tuples(texts, texts), max_size=3).map(tuple)
cards = st.builds(
    Card,
    **dict.fromkeys(("badge", "title", "text", "markdown", "footer"), texts),
    facts=pairs,
    quotes=pairs,
    links=st.lists(st.builds(Hyperlink, label=texts, url=texts), max_size=2).map(tuple),
    buttons=st.lists(st.builds(Button, label=texts, id=st.just("b" * 100)), max_size=25).map(tuple),
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(cards)
def test_any_card_is_valid_and_pings_nobody(card: Card) -> None:
    *_, last = messages = render.messages(card)
    for message in (*messages, render.replacement(card)):
        blocks.check_message(message["blocks"])
        assert not blocks.pinged(message["text"], message["blocks"])
    blocks.check_view(render.home(card), "home")
    assert (
        len(blocks.buttons(last["blocks"]))
        == len(blocks.buttons(render.replacement(card)["blocks"]))
        == len(card.buttons)
    )


def test_a_shortened_edit_keeps_the_outcome() -> None:
    card = Card(mentions=(Mention(platform="slack", id="U1"),), quotes=(("Said", LONG.text),), footer="Approved by Sam")
    edit = render.replacement(card)
    assert "\n".join(map(blocks.words, edit["blocks"])).endswith("…\nApproved by Sam")
    assert not blocks.pinged(edit["text"], edit["blocks"])


def test_addresses_are_links_except_in_quotes() -> None:
    card = Card(text="See https://a.example/x.", quotes=(("Said", "https://b.example"),))
    assert re.findall("'url': '(.*?)'", str(render.messages(card))) == ["https://a.example/x"]


async def test_a_post_has_a_link_and_no_previews(offline: Rig) -> None:
    root = await offline.stage.write(JANE, offline.stage.help, "hello")
    at = await offline.slack.post("P-1", root, Card(text="https://a.example"), again=False)

    page = f"https://home.slack.example/archives/C0HELP/p{at.message.replace('.', '')}"
    assert at.url == f"{page}?thread_ts={root.message}&cid=C0HELP"
    assert "unfurls" not in offline.stage.workspace.message(at.channel, at.message).content
    assert offline.stage.server.calls == {"auth.test": 1, "chat.postMessage": 1}


async def test_a_rate_limit_within_a_long_card_is_waited_out(offline: Rig) -> None:
    offline.stage.spoil_post("rate_limited", after=1)
    await offline.slack.post("P-1", offline.stage.staff, LONG, again=False)
    assert " ".join(shown.text for shown in offline.stage.shown()).split() == LONG.text.split()


async def test_a_long_first_card_goes_on_inside_its_thread_once(offline: Rig) -> None:
    jane = Person(platform="slack", id=offline.stage.id_of(JANE), name="Jane")
    offline.stage.spoil_post("reply_lost", after=1)
    with pytest.raises(Exception, match=r"(?i)disconnected|reset"):
        await offline.slack.open("P-1", jane, offline.stage.help, LONG, again=False)
    thread = await offline.slack.open("P-1", jane, offline.stage.help, LONG, again=True)

    assert thread.direct and thread.private
    assert " ".join(shown.text for shown in offline.stage.shown_in(thread)).split() == LONG.text.split()


async def test_a_reply_to_a_deleted_message_does_not_stay_in_the_channel(offline: Rig) -> None:
    root = await offline.stage.write(JANE, offline.stage.help, "hello")
    await offline.stage.delete(root)
    with pytest.raises(UndeliverableError) as raised:
        await offline.slack.post("P-1", root, Card(text="Hi"), again=False)
    assert raised.value.gone and offline.stage.shown() == []


async def test_files_of_one_name_are_told_apart(offline: Rig) -> None:
    for key in ("P-1", "P-1", "P-2"):
        await offline.slack.upload(key, offline.stage.staff, SHOT, again=True)
    assert [shown.files for shown in offline.stage.shown()] == [(("shot.png", PNG),)] * 2


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        ({"status": 502, "text": "<html>", "content_type": "text/html"}, ConnectionError),
        ({"text": "{broken", "content_type": "application/json"}, ConnectionError),
        ({"text": '{"ok": false, "error": "internal_error"}', "content_type": "application/json"}, ConnectionError),
        ({"text": '{"ok": false, "error": "is_archived"}', "content_type": "application/json"}, UndeliverableError),
    ],
)
async def test_only_a_lasting_refusal_is_undeliverable(offline: Rig, answer: dict, error: type[Exception]) -> None:
    offline.stage.server.failures["chat.postMessage"] = deque([web.Response(**answer)])
    with pytest.raises(error):
        await offline.slack.post("P-1", offline.stage.staff, Card(text="Hi"), again=False)


@pytest.mark.parametrize(
    ("address", "allowed"),
    [
        ("https://files.slack.com/files-pri/T1-F1/a.png", True),
        ("https://api.example:8443/files/1", True),
        ("https://api.example/files/1", False),
        ("http://files.slack.com/a.png", False),
        ("https://files.slack.com.example/a.png", False),
        ("https://files.slack.com@other.example/a.png", False),
        ("https://[broken", False),
        ("", False),
    ],
)
def test_where_the_token_may_go(address: str, allowed: bool) -> None:
    assert has_origin(address, *FILE_HOSTS, "https://api.example:8443/api/") is allowed


async def test_a_download_follows_a_redirect_only_within_slack(rig: Rig) -> None:
    await rig.stage.write(JANE, rig.stage.help, "", file="shot.png")
    (attachment,) = (await rig.next(MessagePosted)).attachments
    failures = rig.stage.server.failures[attachment.handle.rpartition("/")[2]] = deque()
    failures.append(web.Response(status=302, headers={"Location": attachment.handle}))
    assert await rig.slack.download(attachment, 1000) == PNG

    async with type(rig.stage)() as other:
        elsewhere = f"{other.server.url}/api/auth.test"
        failures.append(web.Response(status=302, headers={"Location": elsewhere}))
        for refused in (attachment, Attachment(name="a.png", handle=elsewhere)):
            with pytest.raises(UndeliverableError, match="not kept by Slack"):
                await rig.slack.download(refused, 1000)
        assert not other.server.calls


async def test_a_sign_in_page_is_not_taken_for_the_file(rig: Rig) -> None:
    await rig.stage.write(JANE, rig.stage.help, "", file="shot.png")
    rig.stage.server.methods.scopes.remove("files:read")
    with pytest.raises(UndeliverableError, match="reinstall"):
        await rig.slack.download((await rig.next(MessagePosted)).attachments[0], 1000)
