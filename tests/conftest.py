import gc
import os

# Every stand-in is on loopback, which a proxy of the developer's own cannot reach.
os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(filter(None, [os.getenv("NO_PROXY"), "127.0.0.1,localhost"]))


def pytest_collection_finish() -> None:
    """Spare each garbage collection the walk through every module and every test."""
    gc.freeze()


def pytest_xdist_auto_num_workers() -> int:
    """One more than the cores, since some tests mostly wait for a process."""
    return (os.cpu_count() or 1) + 1
