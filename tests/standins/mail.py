"""An SMTP server on loopback that keeps what it receives."""

import asyncio
import email
import email.policy
import ssl
from dataclasses import dataclass
from email.message import EmailMessage
from typing import Any, Self

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword


@dataclass(frozen=True)
class Mail:
    recipients: tuple[str, ...]
    message: EmailMessage
    encrypted: bool

    @property
    def subject(self) -> str:
        return str(self.message["Subject"])

    @property
    def body(self) -> str:
        return str(self.message.get_content()).replace("\r\n", "\n")


class Mailbox:
    """Use it with `async with`. With `tls` it offers STARTTLS, or speaks TLS from the start if `implicit`."""

    def __init__(
        self, *, tls: ssl.SSLContext | None = None, implicit: bool = False, login: tuple[str, str] | None = None
    ) -> None:
        self.mails: list[Mail] = []
        self.refusal: str | None = None
        """While set, the reply to every recipient, such as "550 No such user"."""
        self.logins = 0
        self.port = 0
        self._tls, self._implicit, self._login = tls, implicit, login
        self._arrived = asyncio.Condition()

    @property
    def url(self) -> str:
        return f"{'smtps' if self._implicit else 'smtp'}://127.0.0.1:{self.port}"

    async def __aenter__(self) -> Self:
        self._server = await asyncio.get_running_loop().create_server(
            self._session, "127.0.0.1", 0, ssl=self._tls if self._implicit else None
        )
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()

    def to(self, address: str) -> list[Mail]:
        return [mail for mail in self.mails if address.lower() in map(str.lower, mail.recipients)]

    async def wait_for(self, address: str, count: int = 1, seconds: float = 10) -> Mail:
        """The latest mail to the address, once it has had this many."""
        async with asyncio.timeout(seconds), self._arrived:
            await self._arrived.wait_for(lambda: len(self.to(address)) >= count)
        return self.to(address)[-1]

    async def handle_RCPT(self, _server: SMTP, session: Any, envelope: Envelope, address: str, _: list[str]) -> str:
        if self._login and not session.authenticated:
            return "530 5.7.0 Authentication required"
        if self.refusal:
            return self.refusal
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server: SMTP, _session: Any, envelope: Envelope) -> str:
        message = email.message_from_bytes(envelope.original_content or b"", policy=email.policy.default)
        encrypted = bool(server.transport and server.transport.get_extra_info("ssl_object"))
        async with self._arrived:
            self.mails.append(Mail(tuple(envelope.rcpt_tos), message, encrypted))
            self._arrived.notify_all()
        return "250 OK"

    def _session(self) -> SMTP:
        # It would take a password in the clear, so that a test can tell whether a client sends one.
        return SMTP(
            self,
            hostname="mailbox",
            tls_context=None if self._implicit else self._tls,
            authenticator=self._authenticate,
            auth_require_tls=False,
        )

    def _authenticate(
        self, _server: SMTP, _session: Any, _envelope: Any, _how: str, given: LoginPassword
    ) -> AuthResult:
        self.logins += 1
        return AuthResult(success=(given.login.decode(), given.password.decode()) == self._login, handled=False)
