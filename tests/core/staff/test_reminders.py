from helpkin.adapters.local import LOCAL
from helpkin.core.state.matter import Matter
from helpkin.core.state.people import Person
from helpkin.storage import entities
from helpkin.storage.transaction import Transaction
from tests.world import World


def digests(world):
    return [post.card for post in world.staff().posts if post.card.title == "Overdue"]


def recording(execute, read):
    """Run each query twice, once to count its rows."""

    def recorded(*given, **options):
        read.extend(execute(*given, **options))
        return execute(*given, **options)

    return recorded


async def rows_read_in_a_round(folder, monkeypatch, waiting):
    folder.mkdir()
    async with World(folder) as world:
        for number in range(waiting):
            await world.dm(Person(platform=LOCAL, id=f"p{number}", name="Pat")).says("I want to talk to a human")
        read = []
        with monkeypatch.context() as patch:
            patch.setattr(Transaction, "exec", recording(Transaction.exec, read))
            await world.wait(hours=5)
        assert len(digests(world)) == 1
        return len(read)


async def test_a_round_of_reminders_reads_in_proportion_to_the_queue(tmp_path, monkeypatch):
    few = await rows_read_in_a_round(tmp_path / "few", monkeypatch, 8)
    many = await rows_read_in_a_round(tmp_path / "many", monkeypatch, 40)

    assert 0 < many < 6 * few


async def test_a_card_that_turns_urgent_during_a_round_is_reminded_of_as_urgent(world, monkeypatch):
    await world.escalated()
    read_queue = world.desk.store.waiting_for_staff

    async def read_then_raise_priority():
        monkeypatch.undo()
        [matter], _ = found = await read_queue()
        with world.db.transaction() as tx:
            entities.save(tx, entities.load(tx, Matter, matter.id).model_copy(update={"priority": "urgent"}))
        return found

    monkeypatch.setattr(world.desk.store, "waiting_for_staff", read_then_raise_priority)
    await world.wait(hours=5)
    await world.wait(minutes=16)

    assert len(digests(world)) == 2
