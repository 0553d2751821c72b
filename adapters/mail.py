"""Mail, through the operator's SMTP server."""

import ipaddress
import re
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr
from ssl import SSLCertVerificationError
from urllib.parse import unquote, urlsplit

import aiosmtplib

from helpkin.core.ports.checks import Finding
from helpkin.core.ports.errors import SetupError, UnavailableError, UndeliverableError

_PORTS = {"smtp": 587, "smtps": 465}
_SECONDS = 20
_LONGEST_SUBJECT = 200
# One plain address. Quotes, comments and encoded words are ways to hide a second one.
_ADDRESS = re.compile(r"(?!.*=\?)[\w!#$%&'*+/=?^`{|}~-]+(?:\.[\w!#$%&'*+/=?^`{|}~-]+)*@[\w-]+(?:\.[\w-]+)*")
_BAD_URL = (
    "SMTP_URL must look like smtp://user:password@mail.example.com:587, or start with smtps:// for port 465. "
    "In the password, write / as %2F, ? as %3F and # as %23."
)


class Smtp:
    def __init__(self, url: str, sender: str) -> None:
        try:
            parts = urlsplit(url.strip())
            self._port = parts.port or _PORTS[parts.scheme]
            self._host = (parts.hostname or "").encode("idna").decode()
        except ValueError, KeyError:
            raise SetupError(_BAD_URL) from None
        if parts.scheme not in _PORTS or not re.fullmatch(r"[\w.:-]+", self._host):
            raise SetupError(_BAD_URL)
        if parts.path.strip("/") or parts.query or parts.fragment or bool(parts.username) != bool(parts.password):
            raise SetupError(_BAD_URL)
        self._user, self._password = unquote(parts.username or "") or None, unquote(parts.password or "") or None
        # A server on port 465 speaks TLS from its first byte (RFC 8314), so it would never offer STARTTLS.
        self._is_tls = parts.scheme == "smtps" or self._port == _PORTS["smtps"]
        self._upgrades = not self._is_tls and bool(self._password or not _is_loopback(self._host))
        name, address = parseaddr(sender)
        if not (parsed := _address(address, _one_line(name))):
            raise SetupError(f"{sender!r} is not an address. Under [mail], set `sender` like support@example.com.")
        self._sender = parsed

    async def send(self, to: str, subject: str, body: str) -> None:
        if not (recipient := _address(to.strip())):
            raise UndeliverableError("The email address is not valid.", gone=True)
        message = self._message(recipient, subject, body)
        try:
            async with self._client() as client:
                await client.send_message(message, sender=self._sender.addr_spec, recipients=[recipient.addr_spec])
        except (aiosmtplib.SMTPException, OSError) as error:
            # The server's own message is left out, since it repeats the customer's address.
            code = _code(error)
            if code >= 500 or isinstance(error, aiosmtplib.SMTPNotSupported):
                is_gone = isinstance(error, aiosmtplib.SMTPRecipientsRefused) and code != 530
                raise UndeliverableError(self._explain(error), gone=is_gone) from None
            raise UnavailableError(self._explain(error)) from None

    async def check(self) -> list[Finding]:
        """Connect, log in and name the sender, without sending mail."""
        try:
            async with self._client() as client:
                await client.mail(self._sender.addr_spec)
                await client.rset()
        except (aiosmtplib.SMTPException, OSError) as error:
            return [Finding(subject="Mail server", problem=self._explain(error))]
        return [Finding(subject="Mail server")]

    def _client(self) -> aiosmtplib.SMTP:
        return aiosmtplib.SMTP(
            hostname=self._host,
            port=self._port,
            username=self._user,
            password=self._password,
            use_tls=self._is_tls,
            start_tls=self._upgrades,
            local_hostname=self._sender.domain,
            timeout=_SECONDS,
        )

    def _message(self, recipient: Address, subject: str, body: str) -> EmailMessage:
        message = EmailMessage()
        message["From"], message["To"] = self._sender, recipient
        message["Subject"] = _one_line(subject)[:_LONGEST_SUBJECT]
        message["Date"], message["Message-ID"] = formatdate(usegmt=True), make_msgid(domain=self._sender.domain)
        message["Auto-Submitted"] = "auto-generated"  # So that out-of-office replies do not come back.
        message.set_content(body.encode(errors="replace").decode(), cte=None if body.isascii() else "quoted-printable")
        return message

    def _explain(self, error: Exception) -> str:
        server, code = f"The mail server at {self._host}:{self._port}", _code(error)
        if isinstance(error, aiosmtplib.SMTPAuthenticationError) or code == 530:
            return f"{server} did not accept the login. Check the user and the password in SMTP_URL."
        if isinstance(error, aiosmtplib.SMTPSenderRefused):
            return f"{server} does not send for {self._sender.addr_spec} ({code}). Check `sender` under [mail]."
        if code > 0:
            return f"{server} refused the mail with code {code}."
        if any(isinstance(cause, SSLCertVerificationError) for cause in (error, error.__cause__)):
            return f"{server} has a certificate that is not trusted. Check its name, or set SSL_CERT_FILE to your CA."
        if isinstance(error, OSError):
            return f"{server} cannot be reached. Check SMTP_URL: smtps:// is for port 465, and smtp:// for others."
        if "STARTTLS" in str(error):
            return f"{server} does not offer STARTTLS. Turn it on there, or use an smtps:// address in SMTP_URL."
        return f"{server} lacks something that is needed: {error}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _address(text: str, name: str = "") -> Address | None:
    if len(text) > 254 or not _ADDRESS.fullmatch(text):
        return None
    user, _, domain = text.partition("@")
    try:
        return Address(name, user, domain.encode("idna").decode())
    except UnicodeError:
        return None


def _one_line(text: str) -> str:
    """Make text safe for a header. `=?` opens an encoded word, which the library would decode into line breaks."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split()).replace("=?", "= ?")


def _code(error: Exception) -> int:
    """Return the server's reply code, or 0 if it gave none."""
    if isinstance(error, aiosmtplib.SMTPRecipientsRefused):
        return error.recipients[0].code
    return error.code if isinstance(error, aiosmtplib.SMTPResponseException) else 0
