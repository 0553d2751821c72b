"""Putting records into a desk's database, and reading them back, outside any conversation."""

from helpkin.bots.extensions import built_in_extensions
from helpkin.shop import sample
from helpkin.storage import retention
from helpkin.storage.records import SqlRecords


def save_samples(db, *records):
    SqlRecords(db, sample=True).save_blocking(records)


def replace_records(db, records):
    SqlRecords(db, sample=False).save_blocking(records)


def all_records(db, kind, *, sample=False):
    return SqlRecords(db, sample=sample).stream(kind)


async def load_sample(db, today):
    await SqlRecords(db, sample=True).save_once(sample.JANE, sample.OMAR, sample.MEI, *sample.DATA.records(today))


def forget(db, person, now=None):
    return retention.forget(db, person, now, kept=built_in_extensions().kept_when_forgotten)
