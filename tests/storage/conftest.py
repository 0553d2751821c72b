import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from sqlalchemy import delete, insert, select

from helpkin.storage import tables
from helpkin.storage.database import Database
from tests.standins.postgres import cluster
from tests.storage.bench import Bench


@pytest.fixture(scope="session")
def migrated_file(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("migrated") / "helpkin.db"
    Database.open(Database.url_of(path)).close()
    return path


@pytest.fixture
def sqlite_url(tmp_path: Path, migrated_file: Path) -> str:
    return Database.url_of(Path(shutil.copy(migrated_file, tmp_path)))


@pytest.fixture(scope="session")
def shared_postgres() -> Iterator[str]:
    with cluster().database() as url:
        yield url


@pytest.fixture
def postgres_url(shared_postgres: str) -> Iterator[str]:
    """Emptying one database is much quicker than making a new one."""
    with Database(shared_postgres) as db:
        with db.transaction() as tx:
            first = {
                table: tx.exec(select(table)).all()
                for table in map(tables.table_of, (tables.ConversationRow, tables.FactRow))
            }
        yield shared_postgres
        db.engine.dispose()
        with db.transaction() as tx:
            for table in tables.metadata.sorted_tables:
                tx.run(delete(table))
                for row in first.get(table, ()):
                    tx.run(insert(table), **row._asdict())


@pytest.fixture(params=["sqlite", "postgres"])
def url(request: pytest.FixtureRequest) -> str:
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def db(url: str) -> Iterator[Database]:
    with Database.open(url) as db:
        yield db


@pytest.fixture
def bench(db: Database) -> Bench:
    return Bench(db)
