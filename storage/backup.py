"""A backup is one SQLite file, whichever database the desk runs on."""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from helpkin.core.ports.errors import SetupError
from helpkin.storage.database import Database
from helpkin.storage.leader import stopped
from helpkin.storage.moving import copy_rows
from helpkin.storage.output_files import cannot_write, writing
from helpkin.storage.schema import copy_file


def backup(db: Database, path: Path) -> None:
    """Write a backup, even while the desk runs. The file appears whole or not at all."""
    if db.outdated and not db.path:
        raise SetupError(f"The database {db} is in another version's format. Back it up with that version.")
    try:
        with writing(path) as draft:
            if db.path:
                copy_file(db.path, draft)
            else:
                with Database.open(Database.url_of(draft)) as copy:
                    copy_rows(db, copy)
    except sqlite3.OperationalError as error:
        raise cannot_write(path, error) from None


def restore(path: Path, target: Database) -> dict[str, int]:
    """Restore into an empty database of either kind. The backup is left as it is, even if an older helpkin made it."""
    with TemporaryDirectory(prefix="helpkin-") as folder:
        copy = Path(folder, "backup.db")
        if not _is_backup(path):
            raise SetupError(f"{path} is not a helpkin backup. Name a file that `helpkin backup` wrote.")
        copy_file(path, copy)
        with Database.open(Database.url_of(copy)) as source, stopped(target):
            return copy_rows(source, target)


def _is_backup(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with closing(sqlite3.connect(path)) as file:
            return bool(file.execute("SELECT 1 FROM facts WHERE name = 'hash_key'").fetchall())
    except sqlite3.DatabaseError:
        return False
