"""`helpkin doctor`: every check that can be made, each fault with its fix."""

import asyncio
import os
import sqlite3
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from helpkin.adapters.discord.invite import invite_url
from helpkin.adapters.documents import find_documents, read_files
from helpkin.bots.extensions import built_in_extensions
from helpkin.bots.folder import SETTINGS, DeskFolder, read_folder
from helpkin.bots.integrations import Integrations, add_back_ends, add_claude
from helpkin.bots.platforms import chat_platform, check_staffing
from helpkin.bots.template_files import template_files
from helpkin.bots.terminal import replace_bad_characters
from helpkin.bots.wiring import SystemClock, build_action_kinds, build_agents, open_kind
from helpkin.core.ports.checks import Finding
from helpkin.core.ports.errors import SetupError
from helpkin.core.state.people import Customer
from helpkin.core.text.printable import printable
from helpkin.storage import engines
from helpkin.storage.database import Database
from helpkin.storage.reading import Parked, parked
from helpkin.storage.records import SqlRecords
from helpkin.storage.store import SqlStore
from helpkin.storage.writability import try_write

_FAILED_CHECK, _WRONG_SETTINGS = 1, 2
_PARKED_SHOWN = 10


class _Report:
    """Prints each result at once, since the next check may wait on the network."""

    def __init__(self) -> None:
        self.status = 0
        self.failed: list[str] = []

    def write(self, mark: str, subject: str, text: str = "") -> None:
        lines = map(printable, [subject, *text.splitlines()])
        sys.stdout.write(f"{mark:<6}" + "\n        ".join(lines) + "\n")
        sys.stdout.flush()

    def ok(self, subject: str) -> None:
        self.write("ok", subject)

    def advise(self, subject: str, advice: str) -> None:
        self.write("note", subject, advice)

    def fail(self, subject: str, problem: str, status: int = _FAILED_CHECK) -> None:
        self.status = max(self.status, status)
        self.failed.append(subject)
        self.write("FAIL", subject, problem)

    @contextmanager
    def checking(self, subject: str, status: int = _WRONG_SETTINGS) -> Iterator[None]:
        """Report a `SetupError` in the block as a failure of `subject`, and go on."""
        try:
            yield
        except SetupError as error:
            self.fail(subject, str(error), status)


def doctor(desk: Path) -> None:
    replace_bad_characters(sys.stdout)
    report, folder = _Report(), None
    with report.checking("Settings"):
        folder = read_folder(desk)
        report.ok("Settings")
    if folder:
        asyncio.run(_check_desk(folder, report))
    elif (desk / SETTINGS).exists():
        # An extension's templates are unknown until the settings can be read.
        if b"extensions" not in (desk / SETTINGS).read_bytes():
            with report.checking("Templates"):
                template_files(built_in_extensions()).read(desk)
        report.advise("Everything else", "It is checked once the settings can be read.")
    faults = len(report.failed)
    sys.stdout.write(f"\n{faults} to fix.\n" if faults else "\nThe desk is ready: start it with `helpkin run`.\n")
    if report.status:
        raise SystemExit(report.status)


async def _check_desk(folder: DeskFolder, report: _Report) -> None:
    with report.checking("Templates"):
        _ = folder.templates
        report.ok("Templates")
    with report.checking("Agents"):
        _ = folder.agents
    # With the built-in agents in place of files that cannot be read, the other checks can still be made.
    usable = replace(folder, path=None) if "Agents" in report.failed else folder
    with report.checking("Staff"):
        check_staffing(usable)
        report.ok("Staff")
    integrations = Integrations()
    async with integrations.exit_stack:
        # Opening a back end may load sample records, which is not for a check to do to the real database.
        scratch = integrations.exit_stack.enter_context(Database.open("sqlite://"))
        await _add_integrations(usable, integrations, report)
        kind = None
        if "Back ends" not in report.failed:
            with report.checking("Back ends"):
                kind = await open_kind(usable, scratch, integrations, SystemClock())
        if kind and "Agents" not in report.failed:
            with report.checking("Agents"):
                # The kinds of action bring their webhooks, for the checks below.
                worded = replace(folder, path=None) if "Templates" in report.failed else folder
                build_action_kinds(worded, integrations, kind.env)
                report.ok(f"Agents: {', '.join(build_agents(folder, integrations, kind, SqlStore(scratch)))}")
        for finding in (one for found in await asyncio.gather(*map(_run_check, integrations.checks)) for one in found):
            if finding.problem:
                report.fail(finding.subject, finding.problem)
            else:
                report.ok(finding.subject)
        _advise_invite_link(integrations, report)
    with report.checking("Database", _FAILED_CHECK):
        _check_database(folder, report)
    _check_articles(folder, report)
    for subject, advice in (*_advice(folder, sends_codes=bool(kind and kind.customers)), *_advice_on_secrets(folder)):
        report.advise(subject, advice)


async def _add_integrations(folder: DeskFolder, integrations: Integrations, report: _Report) -> None:
    """Add the integrations that `run` opens, one at a time, so that each fault is reported."""
    for name in folder.platforms:
        with report.checking(name.title()):
            integrations.platforms[name] = integrations.register(chat_platform(folder, name))
    with report.checking("Claude"):
        add_claude(integrations, folder)
    with report.checking("Back ends"):
        await add_back_ends(integrations, folder)


async def _run_check(check: Callable[[], Awaitable[list[Finding]]]) -> list[Finding]:
    try:
        return await check()
    except SetupError as error:
        return [Finding(subject="Back ends", problem=str(error))]


def _advise_invite_link(integrations: Integrations, report: _Report) -> None:
    if discord := integrations.platforms.get("discord"):
        from helpkin.adapters.discord.platform import Discord

        if isinstance(discord, Discord) and (application := discord.api.client.application):
            report.advise("Discord invite link", invite_url(application.id))


def _check_database(folder: DeskFolder, report: _Report) -> None:
    url, has_customers = engines.parse(folder.database_url), False
    if url.drivername == "sqlite" and not (file := Path(url.database or "")).exists():
        # Made now, it would belong to whoever runs the check, and not to the service.
        if not os.access(file.parent, os.W_OK):
            raise SetupError(f"Cannot create {file}. Make its folder, or let this user write in it.")
        report.ok(f"Database {file}, to be made on the first start")
    else:
        with Database.open(folder.database_url, upgrade=False) as db:
            if db.outdated:
                report.advise(
                    f"Database {db}", "Another version wrote it. If that is older, `helpkin run` upgrades it."
                )
                return
            _try_writing(db)
            report.ok(f"Database {db}")
            has_customers = any(True for _ in SqlRecords(db, sample=False).stream(Customer))
            _check_parked(db, report)
    if folder.records == "imported" and not has_customers:
        report.advise("Records", "No customers are imported yet. Load them with `helpkin import customers FILE`.")


def _try_writing(db: Database) -> None:
    try:
        try_write(db)
    except (DBAPIError, sqlite3.Error) as error:
        reason = str(getattr(error, "orig", error)).partition("\n")[0]
        raise SetupError(f"The database {db} takes no writes: {reason}.") from None


def _check_parked(db: Database, report: _Report) -> None:
    found = parked(db)
    if waiting := [one for one in found if one.waiting]:
        fix = (
            "Invite the bot back, unarchive the channel, or give it the permission that it lacks. "
            "The running desk then sends these within five minutes."
        )
        report.fail(f"{len(waiting)} waiting for access to a channel", _listed(fix, waiting[:_PARKED_SHOWN]))
    # Not a failure: no change to the set-up would clear it.
    if given_up := [one for one in found if not one.waiting]:
        fix = "The desk gave up on these. Read each with `helpkin show ID`, and see that the customer has an answer."
        report.advise(f"{len(given_up)} parked", _listed(fix, given_up[-_PARKED_SHOWN:]))


def _listed(fix: str, items: list[Parked]) -> str:
    lines = (
        f"{one.at:%Y-%m-%d %H:%M} UTC, {one.what} `{one.type}` in {one.conversation}. {one.error}" for one in items
    )
    return "\n".join([fix, *map(str.strip, lines)])


def _check_articles(folder: DeskFolder, report: _Report) -> None:
    if (root := folder.articles) and root.is_dir():
        harvest = read_files(root, find_documents(root), root.parent)
        report.ok(f"Articles in knowledge/: {len(harvest.articles)}")
        for source, why in harvest.skipped.items():
            report.advise(source, f"It is left out, since {why}.")


def _advice(folder: DeskFolder, sends_codes: bool) -> Iterator[tuple[str, str]]:
    settings = folder.settings
    if not folder.secret("ANTHROPIC_API_KEY"):
        yield "Guided mode", "The desk answers with menus and articles. For agents, set ANTHROPIC_API_KEY in .env."
    if folder.records == "sample":
        yield "Sample records", "The customers are made up. To go live, change `records` under [desk]."
    elif not folder.secret("SMTP_URL") and sends_codes:
        effect = "No code can be sent, so whoever needs one goes to staff, unverified."
        yield "No mail server", f"{effect} Set SMTP_URL in .env, and `sender` under [mail]."
    for name in ("slack", "discord"):
        section = getattr(settings, name)
        if section is None and folder.secret(f"{name.upper()}_BOT_TOKEN"):
            yield name.title(), f"Its token is set but not used. Add a [{name}] section to helpkin.toml."
        elif section and not section.help_channels:
            yield name.title(), f"Only DMs and mentions reach the desk. List `help_channels` under [{name}]."


def _advice_on_secrets(folder: DeskFolder) -> Iterator[tuple[str, str]]:
    variables = folder.extensions.variables
    unset = [name for name in variables if not folder.secret(name)]
    for name in sorted(folder.environ.keys() - os.environ.keys() - variables.keys()):
        for meant in get_close_matches(name.upper(), unset, n=1, cutoff=0.8):
            yield ".env", f"helpkin does not read {name}. Did you mean `{meant}`?"
    with suppress(OSError):
        if os.name == "posix" and folder.path and (folder.path / ".env").stat().st_mode & 0o004:
            yield ".env", "Every user of this machine can read it. Run `chmod 600 .env`."
