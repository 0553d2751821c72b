"""An IT desk where HR has a staff channel of its own."""

from helpkin.adapters.local import LOCAL
from helpkin.core.state.people import Address
from helpkin.testing.harness import SUE, Chat
from tests.script import escalate, hand_off
from tests.world import MEMBER

SECRET = "For HR only: I want to report harassment by Sam in IT"


class Receiver:
    def __init__(self):
        self.told = []

    async def send(self, key, payload):
        self.told.append(payload)
        return {}


def hr(world):
    return Chat(world, SUE, Address(platform=LOCAL, channel="hr"), lambda at: at.channel == "hr")


async def reported(world, chat):
    world.model.will(hand_off("hr"), escalate("A complaint"))
    await chat.says(SECRET)


async def without_a_model(world):
    world.integrations.model = None
    await world.start()


async def waiting_for_it(world):
    """An employee waits for IT, at a desk where HR has a channel of its own."""
    world.write("agents/hr.md", "---\ntitle: HR\ndescription: HR matters.\nstaff_channel: local:hr\n---\nYou are HR.\n")
    world.integrations.receivers = {"webhook": Receiver(), "tickets": Receiver()}
    await world.start(desk={"kind": "it"})
    world.model.verdicts["harassment"] = {"new_matter": True, "own_team": True}
    chat = world.dm(MEMBER)
    await chat.says("My VPN is broken, I want to talk to a human")
    return chat
