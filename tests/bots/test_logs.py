import json
import logging

import pytest
import structlog

from helpkin.bots.logs import set_up_logs

SECRET = "xoxb-what-someone-wrote"


@pytest.fixture(autouse=True)
def _logging_as_before():
    handlers, config = logging.root.handlers[:], structlog.get_config()
    yield
    logging.root.handlers[:] = handlers
    structlog.configure(**config)


@pytest.mark.parametrize("level", ["info", "debug"])
def test_neither_errors_nor_libraries_get_their_words_into_the_log(level, capsys):
    set_up_logs(level)
    library = logging.getLogger("some.library")
    library.debug(SECRET)
    library.warning("Could not send %s", SECRET)
    try:
        raise ValueError(SECRET)
    except ValueError:
        library.exception(f"Could not read {SECRET}")
        structlog.get_logger().exception("lane.failed")

    written = capsys.readouterr().err
    warning, error, ours = map(json.loads, written.splitlines())
    assert SECRET not in written
    assert (warning["library"], warning["wording"]) == ("some.library", "Could not send %s")
    assert error["error"] == ours["error"] == "ValueError" and "test_logs.py" in ours["at"][0]
