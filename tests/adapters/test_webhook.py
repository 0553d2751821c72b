import traceback

import pytest

from helpkin.adapters.webhook import ActionWebhook, EscalationWebhook
from helpkin.core.ports.errors import RateLimitedError, SetupError, UnavailableError, UndeliverableError
from helpkin.core.state.action import Done, Rejected
from helpkin.core.state.people import Person
from tests.backends.actions import action
from tests.standins.hooks import open_hook, refusing

SECRET_PATH = "/hooks/s3cret?token=s3cret"
KEY = "key-s3cret"
REQUEST = action("access", "E-1", "figma", decided_by=Person(platform="slack", id="U9", name="Lee"))


@pytest.fixture
async def hook():
    async with open_hook() as hook:
        yield hook


async def test_an_escalation_is_posted_with_its_keys(hook):
    hook.body = '{"ticketId": "ZD-7", "estimatedWaitMinutes": 12}'

    reply = await EscalationWebhook(hook.url + SECRET_PATH, KEY).send("P-1", {"subject": "Größe"})

    [(request, body)] = hook.heard
    assert (request.method, request.path_qs, body) == ("POST", SECRET_PATH, {"subject": "Größe"})
    assert (request.headers["Authorization"], request.headers["Idempotency-Key"]) == (f"Bearer {KEY}", "P-1")
    assert reply == {"id": "ZD-7", "minutes": "12"}


@pytest.mark.parametrize(
    ("body", "reply"),
    [
        ('{"ticketId": 482, "estimatedWaitMinutes": 2.5}', {"id": "482", "minutes": "3"}),
        ('{"ticketId": "<!channel>", "estimatedWaitMinutes": "5"}', {"minutes": "5"}),
        ('{"ticketId": true, "estimatedWaitMinutes": -1}', {}),
        ('{"ticketId": "", "estimatedWaitMinutes": NaN}', {}),
        ('{"ticketId": {}, "estimatedWaitMinutes": 99999999}', {}),
        pytest.param('{"ticketId": "ZD-7", "log": "' + "x" * 70_000 + '"}', {}, id="long"),
        ("[]", {}),
        ("ok", {}),
        ("", {}),
    ],
)
async def test_nonsense_in_a_reply_is_dropped(hook, body, reply):
    hook.body = body
    assert await EscalationWebhook(hook.url).send("P-1", {}) == reply


@pytest.mark.parametrize(("header", "seconds"), [("7", 7), ("soon", 30), ("999999", 3600)])
async def test_a_rate_limit_says_how_long_to_wait(hook, header, seconds):
    hook.status, hook.headers = 429, {"Retry-After": header}
    with pytest.raises(RateLimitedError) as raised:
        await EscalationWebhook(hook.url).send("P-1", {})
    assert raised.value.seconds == seconds


@pytest.mark.parametrize(
    ("status", "mishap", "error"),
    [
        (401, None, UndeliverableError),
        (307, None, UndeliverableError),
        (503, None, UnavailableError),
        (200, "hang", UnavailableError),
        (200, "drop", UnavailableError),
    ],
)
async def test_a_failure_is_sent_once_and_shows_no_secret(hook, status, mishap, error):
    hook.status, hook.mishap, hook.body, hook.headers = status, mishap, "s3cret", {"Location": "/elsewhere"}

    with pytest.raises(error) as raised:
        await EscalationWebhook(hook.url + SECRET_PATH, KEY, seconds=0.5 if mishap == "hang" else 15).send("P-1", {})

    assert len(hook.heard) == 1
    assert "s3cret" not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("127.0.0.1/s3cret", None),
        ("http://[s3cret", None),
        ("http://127.0.0.1", "a\ns3cret"),
        ("http://a:s3cret@127.0.0.1", "k"),
    ],
)
def test_bad_settings_are_refused_without_being_quoted(url, key):
    with pytest.raises(SetupError, match="escalation webhook") as raised:
        EscalationWebhook(url, key)
    assert "s3cret" not in str(raised.value)


async def test_a_check_connects_and_sends_nothing(hook):
    with refusing() as nowhere:
        (up,), (down,) = [await ActionWebhook("vpn", url).check() for url in (hook.url, nowhere + SECRET_PATH)]

    assert up.problem is None and hook.heard == []
    assert "vpn" in down.subject and "Check the address" in down.problem and "s3cret" not in down.problem


async def test_an_action_is_posted_under_its_id(hook):
    assert await ActionWebhook("vpn", hook.url).perform("A-1", {"resource": "vpn"}) == Done()

    [(request, body)] = hook.heard
    assert "Authorization" not in request.headers
    assert (request.headers["Idempotency-Key"], body) == ("A-1", {"resource": "vpn"})


async def test_an_action_is_rejected_when_nothing_can_have_happened(hook):
    hook.status = 403
    with refusing() as nowhere:
        for url in (hook.url, nowhere):
            assert isinstance(await ActionWebhook("vpn", url).perform("A-1", {}), Rejected)


@pytest.mark.parametrize(("status", "mishap"), [(500, None), (303, None), (200, "drop")])
async def test_an_action_is_otherwise_unknown(hook, status, mishap):
    hook.status, hook.mishap = status, mishap
    with pytest.raises(UnavailableError):
        await ActionWebhook("vpn", hook.url).perform("A-1", {})
    assert len(hook.heard) == 1
