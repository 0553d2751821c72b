"""The `helpkin` command. Each command's module is imported only when it runs, so that --help is quick."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Context, Option
from typer.core import TyperGroup

from helpkin.core.ports.errors import SetupError

app = typer.Typer(
    help="A support desk for Slack and Discord, where Claude agents propose and people approve.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
_RECORDS = "RECORDS"


class _ImportGroup(TyperGroup):
    """Sends every name but `knowledge` to the RECORDS command, since extensions decide which tables exist."""

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        return super().get_command(ctx, cmd_name if cmd_name in self.commands else _RECORDS)


importing = typer.Typer(cls=_ImportGroup, help="Load records or help articles.", no_args_is_help=True)
app.add_typer(importing, name="import")
articles = typer.Typer(help="List or remove the articles that staff saved in chat.", no_args_is_help=True)
app.add_typer(articles, name="articles")
Kind = Annotated[str | None, Option(metavar="shop|it", help="Which built-in kind of desk.")]


def main() -> None:
    try:
        app()
    except SetupError as error:
        sys.stderr.write(f"{error}\n")
        sys.exit(2)


@app.callback()
def _global_options(
    ctx: Context, desk: Annotated[Path, Option(metavar="DIR", help="The desk's folder.")] = Path()
) -> None:
    from helpkin.bots.logs import set_up_logs

    set_up_logs()
    ctx.obj = desk


@app.command()
def demo(
    ctx: Context,
    kind: Kind = None,
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1; 0 takes a free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
) -> None:
    """Try the desk in your browser, with no account or key."""
    from helpkin.bots.commands import demo

    demo.demo(ctx.obj, kind, port, browser)


@app.command()
def chat(ctx: Context) -> None:
    """Have one conversation in the terminal, on sample data."""
    from helpkin.bots.commands import chat

    chat.chat(ctx.obj)


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR")], kind: Kind = None) -> None:
    """Write a desk folder to edit. It overwrites nothing."""
    from helpkin.bots.commands import init

    init.init(folder, kind)


@app.command()
def doctor(ctx: Context) -> None:
    """Check the set-up, and say how to fix each fault."""
    from helpkin.bots.commands import doctor

    doctor.doctor(ctx.obj)


@app.command()
def run(ctx: Context) -> None:
    """Serve on Slack and Discord until stopped."""
    from helpkin.bots.commands import run

    run.run(ctx.obj)


@app.command()
def worker(ctx: Context) -> None:
    """Add capacity to a desk on PostgreSQL."""
    from helpkin.bots.commands import run

    run.worker(ctx.obj)


@importing.command(_RECORDS)
def import_records(
    ctx: Context,
    file: Path,
    dates: Annotated[
        Literal["dmy", "mdy"] | None, Option(help="Day or month first, if the file leaves it open.")
    ] = None,
) -> None:
    """Load records from CSV or Excel. In place of RECORDS, write their name, such as customers."""
    from helpkin.bots.commands import import_records

    import_records.import_records(ctx.obj, ctx.info_name or "", file, dates)


@importing.command()
def knowledge(
    ctx: Context,
    source: Annotated[str, Argument(metavar="PATH|URL")],
    internal: Annotated[bool, Option("--internal", help="Only staff and employees may read them.")] = False,
    public: Annotated[bool, Option("--public", help="Undo an earlier --internal.")] = False,
    remove: Annotated[bool, Option("--remove", help="Remove what came from this source.")] = False,
) -> None:
    """Load help articles from files or a sitemap."""
    from helpkin.bots.commands import import_knowledge

    import_knowledge.import_knowledge(ctx.obj, source, internal, public, remove)


@articles.command("list")
def list_articles(ctx: Context) -> None:
    """Show each saved article's id and title."""
    from helpkin.bots.commands import maintenance

    maintenance.list_articles(ctx.obj)


@articles.command("remove")
def remove_article(ctx: Context, article_id: Annotated[str, Argument(metavar="ID")]) -> None:
    """Erase one saved article."""
    from helpkin.bots.commands import maintenance

    maintenance.remove_article(ctx.obj, article_id)


@app.command()
def ask(
    ctx: Context,
    question: Annotated[str, Argument(help="Or - to read one a line.")],
    as_json: Annotated[bool, Option("--json", help="Write JSON.")] = False,
) -> None:
    """Show a question's local route and best articles."""
    from helpkin.bots.commands import ask

    ask.ask(ctx.obj, question, as_json)


@app.command()
def export(
    ctx: Context,
    what: Annotated[str, Argument(help="actions, tickets, conversations, or records such as customers.")],
    form: Annotated[Literal["jsonl", "csv"], Option("--format")] = "jsonl",
) -> None:
    """Write the desk's records to standard output."""
    from helpkin.bots.commands import export

    export.export(ctx.obj, what, form)


@app.command()
def show(ctx: Context, wanted: Annotated[str, Argument(metavar="ID")]) -> None:
    """Show a conversation, ticket or action in full."""
    from helpkin.bots.commands import show

    show.show(ctx.obj, wanted)


@app.command()
def mcp(ctx: Context, server: Literal["orders", "tickets"]) -> None:
    """Serve the desk's tools to an MCP client, over stdio."""
    from helpkin.bots.commands import mcp

    mcp.mcp(ctx.obj, server)


@app.command()
def report(
    ctx: Context,
    since: Annotated[str | None, Option(metavar="DATE", help="The first day, such as 2026-03-01.")] = None,
    days: Annotated[int | None, Option(min=1, max=36500, metavar="N", help="How many days; 30 unless given.")] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="The last day; today unless given.")] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write a page with charts.")] = None,
) -> None:
    """Show outcomes, ratings, waits, actions and cost."""
    from helpkin.bots.commands import report

    report.report(ctx.obj, since, days, until, html)


@app.command("test")
def run_scenarios(
    ctx: Context,
    paths: Annotated[list[Path] | None, Argument(metavar="[PATH]...", help="Scenario files or folders.")] = None,
    repeat: Annotated[int, Option(min=1, max=100, metavar="N", help="Run each this many times.")] = 1,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write the results as JUnit XML.")] = None,
    source: Annotated[str | None, Option("--from", metavar="ID", help="Write a conversation as a scenario.")] = None,
    stored: Annotated[bool, Option("--stored-articles", help="Also use imported and saved articles.")] = False,
) -> None:
    """Run the desk's scenarios, on sample data."""
    from helpkin.bots.commands import scenarios

    scenarios.scenarios(ctx.obj, paths or [], repeat, junit, source, stored)


@app.command()
def forget(ctx: Context, person: Annotated[str, Argument(help="An email, a customer id, or slack:U0123.")]) -> None:
    """Erase one person's data."""
    from helpkin.bots.commands import maintenance

    maintenance.forget(ctx.obj, person)


@app.command()
def backup(ctx: Context, file: Path) -> None:
    """Copy the database to a new file, even while it runs."""
    from helpkin.bots.commands import maintenance

    maintenance.backup(ctx.obj, file)


@app.command()
def restore(ctx: Context, file: Path) -> None:
    """Fill an empty database from a backup."""
    from helpkin.bots.commands import maintenance

    maintenance.restore(ctx.obj, file)


@app.command()
def move(ctx: Context) -> None:
    """Move helpkin.db into the database at DATABASE_URL."""
    from helpkin.bots.commands import maintenance

    maintenance.move(ctx.obj)
