import ssl
from collections.abc import AsyncIterator
from pathlib import Path

import pytest
import trustme

from helpkin.adapters import mail as smtp
from helpkin.adapters.mail import Smtp
from helpkin.core.ports.errors import SetupError, UnavailableError, UndeliverableError
from tests.standins.mail import Mailbox

SENDER = "Acme Support <support@example.com>"
JANE = "jane@example.com"
LOGIN = ("desk@example.com", "p/ss#word")


def with_login(box: Mailbox, password: str = "p%2Fss%23word") -> Smtp:
    return Smtp(box.url.replace("://", f"://desk%40example.com:{password}@"), SENDER)


@pytest.fixture
async def box() -> AsyncIterator[Mailbox]:
    async with Mailbox() as mailbox:
        yield mailbox


@pytest.fixture
def tls(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> ssl.SSLContext:
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return context


async def test_a_mail_arrives_as_written(box: Mailbox) -> None:
    body = "Grüße\n.\nコードは 123456 です。\n" + "long " * 400 + "\n"
    await Smtp(box.url, SENDER).send(JANE, "確認コード", body)
    mail = await box.wait_for(JANE)
    assert (mail.subject, mail.body, mail.message["From"]) == ("確認コード", body, SENDER)


@pytest.mark.parametrize("subject", ["Hi\r\nBcc: x@example.com", "=?utf-8?q?Hi=0D=0ABcc:_x@example.com?=", "\u2028\0"])
async def test_a_subject_cannot_add_a_header(box: Mailbox, subject: str) -> None:
    await Smtp(box.url, SENDER).send(JANE, subject, "Text")
    (mail,) = box.mails
    assert (mail.recipients, mail.message["Bcc"], mail.body) == ((JANE,), None, "Text\n")
    assert "\n" not in mail.subject


@pytest.mark.parametrize("to", ["", "jane", f"{JANE}, x@example.com", f"{JANE}\nBcc: x@example.com", "=?a?q?b?=@c.d"])
async def test_only_one_plain_address_is_written_to(box: Mailbox, to: str) -> None:
    with pytest.raises(UndeliverableError, match="not valid"):
        await Smtp(box.url, SENDER).send(to, "Hi", "Text")
    assert not box.mails


async def test_the_port_for_tls_gets_tls_whatever_the_scheme(
    tls: ssl.SSLContext, monkeypatch: pytest.MonkeyPatch
) -> None:
    async with Mailbox(tls=tls, implicit=True) as box:
        # Only root may listen on 465.
        monkeypatch.setitem(smtp._PORTS, "smtps", box.port)
        monkeypatch.setattr(smtp, "_SECONDS", 5)
        await Smtp(f"smtp://127.0.0.1:{box.port}", SENDER).send(JANE, "Hi", "Text")

    assert box.to(JANE)


async def test_international_addresses(box: Mailbox) -> None:
    await Smtp(box.url, SENDER).send("o'neil+x@müller.example", "Hi", "Text")
    assert box.mails[0].recipients == ("o'neil+x@xn--mller-kva.example",)
    with pytest.raises(UndeliverableError, match="SMTPUTF8"):
        await Smtp(box.url, SENDER).send("jürgen@example.com", "Hi", "Text")


@pytest.mark.parametrize(("code", "kind"), [(550, UndeliverableError), (451, UnavailableError)])
async def test_only_a_lasting_refusal_is_final(box: Mailbox, code: int, kind: type[Exception]) -> None:
    box.refusal = f"{code} Not for {JANE}"
    with pytest.raises(kind, match=f"code {code}") as raised:
        await Smtp(box.url, SENDER).send(JANE, "Hi", "Text")
    assert JANE not in str(raised.value)


@pytest.mark.parametrize("implicit", [False, True])
async def test_a_login_goes_over_tls(tls: ssl.SSLContext, implicit: bool) -> None:
    async with Mailbox(tls=tls, implicit=implicit, login=LOGIN) as box:
        assert [finding.problem for finding in await with_login(box).check()] == [None]
        await with_login(box).send(JANE, "Hi", "Text")
        assert [mail.encrypted for mail in box.mails] == [True]
        with pytest.raises(UndeliverableError, match="password in SMTP_URL"):
            await with_login(box, "wrong").send(JANE, "Hi", "Text")


async def test_a_password_is_never_sent_in_the_clear(box: Mailbox) -> None:
    with pytest.raises((UnavailableError, UndeliverableError), match="does not offer STARTTLS"):
        await with_login(box).send(JANE, "Hi", "Text")
    assert (box.logins, box.mails) == (0, [])


@pytest.mark.parametrize("implicit", [False, True])
async def test_an_untrusted_server_gets_no_password(
    tls: ssl.SSLContext, implicit: bool, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.delenv("SSL_CERT_FILE")
    async with Mailbox(tls=tls, implicit=implicit, login=LOGIN) as box:
        (finding,) = await with_login(box).check()
    assert "certificate" in str(finding.problem)
    assert box.logins == 0


async def test_a_server_that_has_gone(box: Mailbox) -> None:
    await box.__aexit__()
    (finding,) = await Smtp(box.url, SENDER).check()
    assert "cannot be reached" in str(finding.problem) and not finding.fatal


@pytest.mark.parametrize(
    "url",
    ["", "localhost:25", "http://localhost:25", "smtp://", "smtp://localhost:x", "smtp://me:hunter/2@localhost"],
)
def test_a_bad_url_gives_the_fix_without_repeating_it(url: str) -> None:
    with pytest.raises(SetupError, match="must look like") as raised:
        Smtp(url, SENDER)
    assert "hunter" not in str(raised.value)


def test_a_bad_sender_gives_the_fix() -> None:
    with pytest.raises(SetupError, match="`sender`"):
        Smtp("smtp://localhost", "Support")
