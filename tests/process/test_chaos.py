from benchmarks.chaos.storm import Plan, storm


async def test_a_short_storm_loses_and_doubles_nothing(tmp_path):
    """On PostgreSQL, with workers. `test_main_job.py` crashes a desk on SQLite."""
    result = await storm(Plan("postgres", conversations=12, kills=1, seed=2, drop_every=4), tmp_path)

    assert result.problems == []
    assert result.refunds and result.endings["question"]
