"""The people whom one plays in `helpkin demo` and `helpkin chat`."""

from helpkin.adapters.local import LOCAL
from helpkin.adapters.playground.scene import Role
from helpkin.core.state.people import Customer, Person
from helpkin.storage import sample

STAFF_MEMBER = Person(platform=LOCAL, id="staff", name="Sam Rivera")


def _shopper(account: Customer, about: str, *openers: str) -> Role:
    """The chat does not vouch for their address, so they must prove it like anyone on Discord."""
    person = Person(platform=LOCAL, id=account.email.partition("@")[0], name=account.name)
    return Role(person, about, account.email, openers)


def _employee(name: str, about: str, *openers: str) -> Role:
    handle = name.split()[0].lower()
    return Role(Person(platform=LOCAL, id=handle, name=name, email=f"{handle}@example.com"), about, openers=openers)


ROLES = {
    "shop": (
        _shopper(
            sample.JANE,
            "Jane can confirm a small refund herself. A large one waits for staff, whom you also play.",
            "I was charged twice this month.",
            "I want a refund of my $240 invoice.",
            "I'd like to return my headphones.",
            "My API calls fail with ERR_4012.",
            "I want to talk to a person.",
        ),
        _shopper(
            sample.OMAR,
            "Omar has one invoice and a late parcel. He cannot reach Jane's records, however he asks.",
            "Where is my desk lamp? It should have come last week.",
            "Please refund invoice INV-1003.",
        ),
        _shopper(
            sample.MEI,
            "Mei is a top-tier customer, so her tickets have a high priority.",
            "My new monitor flickers. I want to send it back.",
            "How do I check the signature of a webhook?",
        ),
    ),
    "it": (
        _employee(
            "Erin Walsh",
            "The workspace vouches for Erin, so she needs no code. Access waits for staff, whom you also play.",
            "I need access to Figma for the new website.",
            "The VPN keeps disconnecting.",
            "I clicked a link in a phishing email.",
        ),
        _employee(
            "Noor Aziz",
            "Noor started this week.",
            "Could I get a second monitor?",
            "How do I join the office Wi-Fi?",
        ),
    ),
}
"""By kind of desk. The terminal plays the first."""
