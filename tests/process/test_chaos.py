import pytest

from benchmarks.chaos.storm import Plan, storm


@pytest.mark.parametrize(("database", "seed"), [("sqlite", 1), ("postgres", 2)])
async def test_a_short_storm_loses_and_doubles_nothing(database, seed, tmp_path):
    result = await storm(Plan(database, conversations=12, kills=1, seed=seed, drop_every=4), tmp_path)

    assert result.problems == []
    assert result.refunds and result.endings["question"]
