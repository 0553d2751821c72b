"""Send effects to their platform, with the ids of earlier posts resolved to addresses."""

from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary

from helpkin.core.desk.rate_queue import ChannelRateQueue
from helpkin.core.ports.errors import UndeliverableError
from helpkin.core.ports.platform import Platform
from helpkin.core.ports.store import Delivery, Outbox
from helpkin.core.state.cards import Card, Mention
from helpkin.core.state.effects import LOWEST_RANK, Edit, EphemeralReply, OpenThread, Post, Upload
from helpkin.core.state.people import Address
from helpkin.core.step.services import Services

Shown = OpenThread | Post | Edit | Upload | EphemeralReply


def in_doubt(delivery: Delivery) -> bool:
    """Return whether an earlier attempt may have got through."""
    return delivery.started_at is not None or delivery.failures > 0


class Poster:
    def __init__(self, services: Services, outbox: Outbox) -> None:
        self._services, self._outbox = services, outbox
        self._queues: WeakValueDictionary[str, ChannelRateQueue] = WeakValueDictionary()

    async def show(self, effect: Shown, delivery: Delivery) -> Address | None:
        """Send the effect. Return the address of the new post or thread, if there is one."""
        again = in_doubt(delivery)
        match effect:
            case EphemeralReply():
                await self._platform(effect.platform).reply_ephemeral(effect.reply, _with_urls(effect.card, delivery))
            case Edit() if at := delivery.addresses.get(effect.post):
                await self._edit(effect, at, _with_urls(effect.card, delivery))
            case Edit(side="staff") if effect.card.buttons:
                raise UndeliverableError("The card never arrived.", gone=True)
            case OpenThread():
                card = _with_urls(effect.card, delivery)
                return await self._send_queued(
                    effect.near,
                    effect,
                    lambda platform: platform.open(effect.id, effect.person, effect.near, card, again=again),
                )
            case Upload():
                to, file = (
                    await self._resolve_address(effect.to, delivery),
                    await self._services.store.file(effect.file),
                )
                if to and file:
                    return await self._send_queued(
                        to, effect, lambda platform: platform.upload(effect.id, to, file, again=again)
                    )
            case Post() if effect.needs is None or effect.needs in delivery.addresses:
                return await self._post(effect, delivery)
        return None

    async def _post(self, post: Post, delivery: Delivery) -> Address | None:
        under_staff_card = post.side == "staff" and isinstance(post.to, str)
        try:
            if to := await self._resolve_address(post.to, delivery):
                return await self._post_to(to, post, delivery)
        except UndeliverableError as error:
            if not (under_staff_card and error.gone):
                raise
        # What belonged under a card that is gone must still reach staff.
        channel = post.fallback or Address.of_channel(self._services.rules.staff.channel)
        return await self._post_to(channel, post, delivery) if under_staff_card else None

    async def _post_to(self, to: Address, post: Post, delivery: Delivery) -> Address | None:
        async def send(platform: Platform) -> Address | None:
            # Staff may have taken over while the post waited in the queue.
            if post.by_agent and not self._queue_of(to).free and await self._is_withdrawn(delivery):
                return None
            return await platform.post(post.id, to, _with_urls(post.card, delivery), again=in_doubt(delivery))

        return await self._send_queued(to, post, send)

    async def _is_withdrawn(self, delivery: Delivery) -> bool:
        """Return whether the effect has been removed from the outbox since it was read."""
        head = await self._outbox.next(delivery.lane, self._services.clock.now())
        return head is None or head.effect.id != delivery.effect.id

    async def _edit(self, edit: Edit, at: Address, card: Card) -> None:
        for part in at.earlier if edit.erases else ():
            await self._erase(edit, at.model_copy(update={"message": part}))
        if edit.erases and card == Card():
            await self._erase(edit, at)
        else:
            await self._send_queued(at, edit, lambda platform: platform.edit(at, card))

    async def _erase(self, edit: Edit, at: Address) -> None:
        try:
            await self._send_queued(at, edit, lambda platform: platform.erase(at))
        except UndeliverableError as error:
            if not error.gone:
                raise

    async def _resolve_address(self, to: Address | Mention | str, delivery: Delivery) -> Address | None:
        if isinstance(to, Mention):
            return await self._platform(to.platform).direct(to.id)
        return delivery.addresses.get(to) if isinstance(to, str) else to

    async def _send_queued[T](self, at: Address, effect: Shown, send: Callable[[Platform], Awaitable[T]]) -> T:
        """Call `send` through the channel's rate queue."""
        platform, rank = self._platform(at.platform), LOWEST_RANK if isinstance(effect, Upload) else effect.rank
        try:
            return await self._queue_of(at).send_in_turn(rank, lambda: send(platform))
        except UndeliverableError as error:
            if not error.no_access:
                raise
            # A post for staff waits only for a staff channel. Any other place counts as gone, so that it falls back.
            gone = effect.side == "staff" and at.channel_key not in self._services.rules.staff_channels
            raise UndeliverableError(f"{at.channel_key}: {error}", gone=gone, no_access=not gone) from None

    def _queue_of(self, at: Address) -> ChannelRateQueue:
        return self._queues.setdefault(at.channel_key, ChannelRateQueue())

    def _platform(self, name: str) -> Platform:
        if name not in self._services.platforms:
            raise UndeliverableError(f"{name} is not set up", gone=True)
        return self._services.platforms[name]


def _with_urls(card: Card, delivery: Delivery) -> Card:
    """Fill in the links' URLs. Drop a link whose target never arrived, or is a DM that staff cannot open."""
    for_staff = getattr(delivery.effect, "side", "") == "staff"
    urls = {ref: at.url for ref, at in delivery.addresses.items() if not (for_staff and at.direct)}
    links = (link.model_copy(update={"url": urls.get(link.to), "to": None}) if link.to else link for link in card.links)
    return card.but(links=tuple(link for link in links if link.url))
