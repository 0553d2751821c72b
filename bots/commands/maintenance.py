"""`helpkin forget`, `articles`, `backup`, `restore` and `move`."""

from collections.abc import Mapping
from pathlib import Path

from typer import echo

from helpkin.bots.folder import DeskFolder, read_folder
from helpkin.bots.terminal import counted, fail
from helpkin.core.ports.errors import SetupError
from helpkin.core.text.printable import printable
from helpkin.storage import backup as backups
from helpkin.storage import engines, moving, retention
from helpkin.storage.database import Database
from helpkin.storage.saved_articles import remove_saved_article, saved_articles

_NOUNS = {
    "conversations": "conversation",
    "tickets": "ticket",
    "files": "file",
    "links": "account link",
    "records": "record",
    "articles": "article",
    "actions": "action",
}
_NOT_ERASED = (
    "Their messages in Slack or Discord, your back end, the files you imported and older backups are unchanged."
)


def forget(desk: Path, person: str) -> None:
    folder = read_folder(desk)
    with _open_existing(folder) as db:
        try:
            counts = retention.forget(db, person, kept=folder.extensions.kept_when_forgotten)
        except (retention.UnsettledError, retention.StillReadingError) as error:
            fail(str(error))
    if not counts:
        fail(
            f"{person!r} is a stranger to this desk, so nothing was erased. Give a verified email, a customer id, "
            "or a handle such as slack:U0123 or discord:123."
        )
    kept = counts.pop("actions", 0)
    echo(f"Erased {person!r}: {_listed(counts) or 'what was left of them'}.")
    if kept:
        echo(f"Kept for the books, without their name: {counted(kept, 'action')}.")
    echo(_NOT_ERASED)


def list_articles(desk: Path) -> None:
    with _open_existing(read_folder(desk)) as db, db.transaction("read") as tx:
        found = saved_articles(tx)
    for saved in found:
        remark = "" if saved.conversation else "  (its customer was forgotten)"
        echo(f"{saved.id}  {printable(saved.article.title)}{remark}")
    if not found:
        echo("Staff have saved no articles.")


def remove_article(desk: Path, article_id: str) -> None:
    with _open_existing(read_folder(desk)) as db:
        try:
            removed = remove_saved_article(db, article_id)
        except retention.StillReadingError as error:
            fail(str(error))
    if not removed:
        fail(f"No saved article has the id {article_id!r}. `helpkin articles list` shows their ids.")
    echo(f"Removed {article_id}.")


def backup(desk: Path, file: Path) -> None:
    with _open_existing(read_folder(desk), upgrade=False) as db:
        backups.backup(db, file)
    echo(f"Backed up {db} to {file}. It holds customers' data, and not the desk's folder.")


def restore(desk: Path, file: Path) -> None:
    with Database.open(read_folder(desk).database_url) as db:
        counts = backups.restore(file, db)
    echo(f"Restored {_summary(counts)} into {db}.")
    echo("It knows of nothing since the backup: check later actions in your back end, and repeat any later `forget`.")


def move(desk: Path) -> None:
    folder, file = read_folder(desk), desk / "helpkin.db"
    if not (url := folder.secret("DATABASE_URL")):
        raise SetupError(
            "Set DATABASE_URL in .env or the environment: "
            "the database to move to, such as postgresql://user:password@host/name."
        )
    if not file.is_file():
        raise SetupError(f"There is no {file.resolve()} to move. Name the desk's folder with --desk.")
    with Database.open(Database.url_of(file)) as source, Database.open(url) as target:
        counts = moving.move(source, target)
    echo(f"Moved {_summary(counts)} into {target}.")
    echo(f"{source} is left as it was. Delete it once the desk runs, since `forget` no longer reaches it.")


def _open_existing(folder: DeskFolder, *, upgrade: bool = True) -> Database:
    """Open the database only if it exists. In the wrong folder, a new and empty one would pass for the desk's."""
    url = engines.parse(folder.database_url)
    if url.drivername == "sqlite" and not Path(url.database or "").is_file():
        fail(f"There is no database at {url.database}, so nothing was done. Check --desk and DATABASE_URL.")
    return Database.open(folder.database_url, upgrade=upgrade)


def _summary(rows: Mapping[str, int]) -> str:
    # One row among the conversations is the desk's own.
    return _listed({**rows, "conversations": rows["conversations"] - 1}) or "an empty desk"


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(counted(counts[table], noun) for table, noun in _NOUNS.items() if counts.get(table))
