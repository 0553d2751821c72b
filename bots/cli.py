"""The `helpkin` command. Each command's module is imported only when it runs, so that --help is quick."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Context, Option

from helpkin.core.ports.errors import SetupError

app = typer.Typer(
    help="A support desk for Slack and Discord, where Claude agents propose and people approve.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
importing = typer.Typer(help="Load records or help articles.", no_args_is_help=True)
app.add_typer(importing, name="import")
articles = typer.Typer(help="List or remove the articles that staff saved in chat.", no_args_is_help=True)
app.add_typer(articles, name="articles")
Kind = Literal["shop", "it"]


def main() -> None:
    try:
        app()
    except SetupError as error:
        sys.stderr.write(f"{error}\n")
        sys.exit(2)


def _call(command: str, *arguments: object) -> None:
    """`module.function`, or the function that has its module's name."""
    from helpkin.bots.logs import set_up_logs

    set_up_logs()
    module, _, function = command.partition(".")
    getattr(import_module(f"helpkin.bots.commands.{module}"), function or module)(*arguments)


@app.callback()
def _desk(ctx: Context, desk: Annotated[Path, Option(metavar="DIR", help="The desk's folder.")] = Path()) -> None:
    ctx.obj = desk


@app.command()
def demo(
    ctx: Context,
    kind: Annotated[Kind | None, Option(help="Which built-in desk.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1; 0 takes a free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
) -> None:
    """Try the desk in your browser, with no account or key."""
    _call("demo", ctx.obj, kind, port, browser)


@app.command()
def chat(ctx: Context) -> None:
    """Have one conversation in the terminal, on sample data."""
    _call("chat", ctx.obj)


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR")], kind: Kind = "shop") -> None:
    """Write a desk folder to edit. It overwrites nothing."""
    _call("init", folder, kind)


@app.command()
def doctor(ctx: Context) -> None:
    """Check the set-up, and say how to fix each fault."""
    _call("doctor", ctx.obj)


@app.command()
def run(ctx: Context) -> None:
    """Serve on Slack and Discord until stopped."""
    _call("run", ctx.obj)


@app.command()
def worker(ctx: Context) -> None:
    """Add capacity to a desk on PostgreSQL."""
    _call("run.worker", ctx.obj)


def _import_records(
    ctx: Context,
    file: Path,
    dates: Annotated[
        Literal["dmy", "mdy"] | None, Option(help="Day or month first, if the file leaves it open.")
    ] = None,
) -> None:
    _call("import_records", ctx.obj, ctx.info_name, file, dates)


for _records in ("customers", "orders", "invoices"):
    importing.command(_records, help=f"Load {_records} from CSV or Excel.")(_import_records)


@importing.command()
def knowledge(
    ctx: Context,
    source: Annotated[str, Argument(metavar="PATH|URL")],
    internal: Annotated[bool, Option("--internal", help="Only staff and employees may read them.")] = False,
    public: Annotated[bool, Option("--public", help="Undo an earlier --internal.")] = False,
    remove: Annotated[bool, Option("--remove", help="Remove what came from this source.")] = False,
) -> None:
    """Load help articles from files or a sitemap."""
    _call("import_knowledge", ctx.obj, source, internal, public, remove)


@articles.command("list")
def list_articles(ctx: Context) -> None:
    """Show each saved article's id and title."""
    _call("maintenance.list_articles", ctx.obj)


@articles.command("remove")
def remove_article(ctx: Context, article_id: Annotated[str, Argument(metavar="ID")]) -> None:
    """Erase one saved article."""
    _call("maintenance.remove_article", ctx.obj, article_id)


@app.command()
def ask(
    ctx: Context,
    question: Annotated[str, Argument(help="Or - to read one a line.")],
    as_json: Annotated[bool, Option("--json", help="Write JSON.")] = False,
) -> None:
    """Show a question's local route and best articles."""
    _call("ask", ctx.obj, question, as_json)


@app.command()
def export(
    ctx: Context,
    what: Literal["actions", "tickets", "conversations", "customers", "orders", "invoices"],
    form: Annotated[Literal["jsonl", "csv"], Option("--format")] = "jsonl",
) -> None:
    """Write the desk's records to standard output."""
    _call("export", ctx.obj, what, form)


@app.command()
def show(ctx: Context, wanted: Annotated[str, Argument(metavar="ID")]) -> None:
    """Show a conversation, ticket or action in full."""
    _call("show", ctx.obj, wanted)


@app.command()
def mcp(ctx: Context, server: Literal["orders", "tickets"]) -> None:
    """Serve the desk's tools to an MCP client, over stdio."""
    _call("mcp", ctx.obj, server)


@app.command()
def report(
    ctx: Context,
    since: Annotated[str | None, Option(metavar="DATE", help="The first day, such as 2026-03-01.")] = None,
    days: Annotated[int | None, Option(min=1, max=36500, metavar="N", help="How many days; 30 unless given.")] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="The last day; today unless given.")] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write a page with charts.")] = None,
) -> None:
    """Show outcomes, ratings, waits, refunds and cost."""
    _call("report", ctx.obj, since, days, until, html)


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
    _call("scenarios", ctx.obj, paths or [], repeat, junit, source, stored)


@app.command()
def forget(ctx: Context, person: Annotated[str, Argument(help="An email, a customer id, or slack:U0123.")]) -> None:
    """Erase one person's data."""
    _call("maintenance.forget", ctx.obj, person)


@app.command()
def backup(ctx: Context, file: Path) -> None:
    """Copy the database to a new file, even while it runs."""
    _call("maintenance.backup", ctx.obj, file)


@app.command()
def restore(ctx: Context, file: Path) -> None:
    """Fill an empty database from a backup."""
    _call("maintenance.restore", ctx.obj, file)


@app.command()
def move(ctx: Context) -> None:
    """Move helpkin.db into the database at DATABASE_URL."""
    _call("maintenance.move", ctx.obj)
