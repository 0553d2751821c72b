"""Where a post waits while the bot has no access to its channel.

It leaves its lane, so that the conversation goes on in its other places, for a lane of that conversation and place.
Later posts for the same thread or channel, and whatever needs the post's address, queue behind it there.
"""

from datetime import datetime, timedelta

from helpkin.core.ports.store import Delivery
from helpkin.core.state.effects import Edit, OpenThread, Post, Upload
from helpkin.core.state.people import Address
from helpkin.core.state.rules import Rules

_SHORTEST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=1), timedelta(minutes=5)


def destination(delivery: Delivery) -> Address | None:
    """Return the place where the effect is to be shown, if that is known before it is sent."""
    match effect := delivery.effect:
        case Post(to=to) | Upload(to=to) | Edit(post=to):
            return to if isinstance(to, Address) else delivery.addresses.get(to) if isinstance(to, str) else None
        case OpenThread():
            return effect.near
    return None


def waiting_lane(delivery: Delivery) -> str:
    """Return the lane to wait in. An upload or a new thread needs permissions of its own, so each waits alone."""
    to = destination(delivery) if isinstance(delivery.effect, Post | Edit) else None
    return f"{delivery.conversation}/waiting/{to.key if to else delivery.effect.id}"


def lane_to_join(delivery: Delivery) -> str | None:
    """Return the lane of a waiting effect that this one must not overtake, unless it is in that lane already."""
    # A link to a waiting post is left out instead.
    needed = (getattr(delivery.effect, field, None) for field in ("to", "needs", "post"))
    lanes = [delivery.waiting_refs[ref] for ref in needed if isinstance(ref, str) and ref in delivery.waiting_refs]
    lane = lanes[0] if lanes else waiting_lane(delivery)
    return lane if lane != delivery.lane and (lanes or lane in delivery.waiting_lanes) else None


def waits_without_limit(delivery: Delivery, rules: Rules) -> bool:
    """Return whether to wait indefinitely. Access to a channel that the settings do not name may never come back."""
    to = destination(delivery)
    return (
        to is None or to.direct or to.channel_key in rules.help_channels | rules.private_channels | rules.staff_channels
    )


def next_try(delivery: Delivery, now: datetime) -> datetime:
    """Return when to retry. The pause grows, since Discord blocks an address that sends too many refused requests."""
    return now + min(max((now - delivery.made_at) / 4, _SHORTEST_PAUSE), _LONGEST_PAUSE)
