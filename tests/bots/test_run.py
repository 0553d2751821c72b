"""How `helpkin run` stops, and what the Docker image tells it."""

import asyncio
import re

import pytest

from helpkin.bots.commands.run import serve_while_leading
from tests.bots.command import SHOP, write
from tests.process.rig import ROOT


class BusyDesk:
    """Its work never ends by itself, so its own stop would last for ever."""

    def __init__(self):
        self.given, self._stopped = [], asyncio.Event()

    async def serve(self):
        try:
            await asyncio.Event().wait()
        finally:
            await self._stopped.wait()

    async def stop(self, seconds):
        self.given.append(seconds)
        self._stopped.set()


async def test_a_stop_is_shared_between_turns_and_deliveries():
    desk = BusyDesk()
    serving = asyncio.create_task(serve_while_leading(desk, lambda: False, stop_seconds=6))
    await asyncio.sleep(0)

    serving.cancel()
    await asyncio.wait([serving])

    assert desk.given == [3]


@pytest.mark.parametrize("seconds", ["soon", "-1", "21"])
def test_a_stop_that_makes_no_sense_is_refused_at_the_start(helpkin, tmp_path, monkeypatch, seconds):
    write(tmp_path, {"helpkin.toml": SHOP})
    monkeypatch.setenv("HELPKIN_STOP_SECONDS", seconds)
    monkeypatch.setattr("helpkin.bots.commands.run.set_up_logs", lambda _: None)

    result = helpkin("worker")

    assert result.status == 2 and "HELPKIN_STOP_SECONDS" in result.err


def test_the_image_can_be_reached_and_stops_within_dockers_ten_seconds():
    variables = dict(re.findall(r"(HELPKIN_\w+)=(\S+)", (ROOT / "Dockerfile").read_text()))

    assert variables["HELPKIN_HEALTH_HOST"] == "0.0.0.0"
    assert int(variables["HELPKIN_STOP_SECONDS"]) < 10
