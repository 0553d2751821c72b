"""/health, on a real database that stops taking writes."""

import asyncio
import sqlite3
from contextlib import asynccontextmanager

import aiohttp
import pytest
from sqlalchemy import event, text
from sqlalchemy.exc import OperationalError
from structlog.testing import capture_logs

from helpkin.adapters.health import Health
from helpkin.storage import writability
from helpkin.storage.database import Database
from tests.process.rig import free_port
from tests.standins.postgres import cluster
from tests.standins.stage import until


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, monkeypatch):
    monkeypatch.setattr(writability, "LOCK_MILLISECONDS", 20)
    if request.param == "sqlite":
        with Database.open("sqlite://") as db:
            yield db
    else:
        with cluster().database() as url, Database.open(url) as db:
            yield db


@asynccontextmanager
async def served(db):
    """Gives a function that returns the status of /health, once it has seen that /metrics agrees."""

    async def figures():
        return {"escalations": 3}

    async def status():
        health, metrics = await http.get("/health"), await (await http.get("/metrics")).text()
        assert (await health.json())["database"] == health.ok == ("helpkin_database_up 1.0" in metrics)
        assert "helpkin_escalations 3" in metrics
        return health.status

    port = free_port()
    with capture_logs() as logs:
        serving = asyncio.create_task(Health({}, figures, lambda: writability.check(db)).serve("127.0.0.1", port))
        await until(lambda: logs, "the port")
        async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http:
            yield status
    serving.cancel()
    await asyncio.wait([serving])


async def test_a_held_lock_is_unhealthy_until_it_is_released(db):
    async with served(db) as status:
        with db.transaction() as tx:
            if tx.postgres:
                tx.run(text("LOCK TABLE inbox IN SHARE MODE"))
            assert await status() == 503
        assert await status() == 200


async def test_a_read_only_database_is_unhealthy(db):
    def make_read_only(driver, _):
        driver.execute("PRAGMA query_only=ON" if db.path else "SET default_transaction_read_only = on")
        driver.commit()

    async with served(db) as status:
        assert await status() == 200
        db.engine.dispose()
        event.listen(db.engine, "connect", make_read_only)
        assert await status() == 503


@pytest.mark.parametrize("recovery", ["a write", "time"])
async def test_a_disk_with_room_for_the_check_but_not_for_the_desks_writes_is_unhealthy(db, monkeypatch, recovery):
    def fill(tx):
        if tx.postgres:
            tx.run(text("DO $$ BEGIN RAISE disk_full; END $$"))
        tx.run(text("PRAGMA max_page_count=1"))
        tx.set_fact("large", "x" * 100_000)

    async with served(db) as status:
        with pytest.raises((sqlite3.OperationalError, OperationalError)):
            await db.write(fill)
        assert await status() == 503
        if recovery == "time":
            monkeypatch.setattr(writability, "REMEMBERED_SECONDS", 0)
        else:
            await db.write(lambda tx: tx.set_fact("small", "x"))
        assert await status() == 200
