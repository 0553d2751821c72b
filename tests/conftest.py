import gc
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pytest
from sqlalchemy import Engine
from sqlalchemy.util import LRUCache

from helpkin.core.text import decoding
from helpkin.storage import engines

# Every stand-in is on loopback, which a proxy of the developer's own cannot reach.
os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(filter(None, [os.getenv("NO_PROXY"), "127.0.0.1,localhost"]))


def pytest_collection_finish() -> None:
    """Spare each garbage collection the walk through every module and every test."""
    gc.freeze()


def pytest_xdist_auto_num_workers() -> int:
    """One more than the cores, since some tests mostly wait for a process."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture(autouse=True, scope="session")
def _do_the_same_work_once() -> Iterator[None]:
    """SQLAlchemy compiles statements anew for each engine and dialect, and most tests open their own database."""
    create, dialects, compiled = engines.sqlite_engine, [], LRUCache(2000)

    def sharing(path: Path) -> Engine:
        engine = create(path)
        dialects[:] = dialects or [engine.dialect]
        engine.dialect = dialects[0]
        engine.update_execution_options(compiled_cache=compiled)
        return engine

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engines, "sqlite_engine", sharing)
        # Each desk reads the same built-in files.
        patch.setattr(decoding, "_encoding", cache(decoding._encoding))
        yield
