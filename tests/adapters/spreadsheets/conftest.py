import pytest

from tests.adapters.spreadsheets.reader import Reader


@pytest.fixture
def read(tmp_path):
    return Reader(tmp_path)
