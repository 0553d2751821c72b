import asyncio
import random
from datetime import datetime

from helpkin.core.state.changes import Reservation
from helpkin.storage.database import Database
from tests.storage.bench import HOUR, NOW, Bench, everything


async def test_a_reservation_takes_all_of_its_claims_or_none(bench: Bench) -> None:
    def reservations(owner: str) -> list[Reservation]:
        return [Reservation("desk", owner, 25 * 10**9), Reservation("jane@example.com", owner, 6, most=10)]

    assert await bench.store.reserve(reservations("one"), NOW) == [25 * 10**9, 6]
    assert await bench.store.reserve(reservations("two"), NOW) is None
    assert await bench.store.reserved("desk", None) == {"one": 25 * 10**9}
    await bench.store.settle("one", 4)
    assert await bench.store.reserve(reservations("two"), NOW) == [25 * 10**9 + 4, 10]
    assert "jane" not in str(everything(bench.db))


async def test_processes_racing_for_a_limit_never_pass_it(bench: Bench, url: str) -> None:
    async def call(store: Bench, number: int) -> bool:
        reservations = [Reservation("a", str(number), 3, most=20), Reservation("b", str(number), 3)]
        taken = await store.store.reserve(reservations[:: 1 if number % 2 else -1], NOW)
        await store.store.settle(str(number), 2)
        return taken is not None

    with Database.open(url) as other:
        taken = sum(await asyncio.gather(*(call((bench, Bench(other))[number % 2], number) for number in range(24))))
    assert 6 <= taken <= 9
    assert await bench.store.reserve([Reservation("a", "last", 0), Reservation("b", "last", 0)], NOW) == [2 * taken] * 2


async def test_running_totals_agree_with_adding_up(bench: Bench) -> None:
    chance = random.Random(7)
    model: dict[tuple[str, str], tuple[int, datetime]] = {}
    for _ in range(120):
        key, owner, amount = chance.choice("ab"), chance.choice("wxyz"), chance.randrange(9)
        now, since = NOW + chance.randrange(3) * HOUR, chance.choice([None, *[NOW + HOUR] * 5])
        match chance.choice(["claim"] * 4 + ["settle", "release"]):
            case "claim":
                after = model | {(key, owner): (amount, now)}
                total = sum(n for (k, _), (n, at) in after.items() if k == key and at >= (since or at))
                totals = await bench.store.reserve([Reservation(key, owner, amount, 12, since)], now)
                assert totals == ([total] if total <= 12 else None)
                model = after if totals else model
            case "settle":
                await bench.store.settle(owner, amount)
                model = {pair: (amount if pair[1] == owner else n, at) for pair, (n, at) in model.items()}
            case "release":
                await bench.step(releases={owner})
                model = {pair: held for pair, held in model.items() if pair[1] != owner}
    recent = {owner: n for (key, owner), (n, at) in model.items() if key == "a" and at >= NOW + HOUR}
    assert await bench.store.reserved("a", NOW + HOUR) == recent


async def test_a_step_releases_before_it_claims(bench: Bench) -> None:
    await bench.step(reservations=[Reservation("key", "one", most=1), Reservation("other", "one")])
    await bench.step(reservations=[Reservation("key", "two", most=1)], releases={"one"})
    assert (await bench.store.reserved("key", None), await bench.store.reserved("other", None)) == ({"two": 1}, {})
