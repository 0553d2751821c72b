"""Cancelling a subscription, and changing its plan or card."""

from helpkin import Customer, Environment
from helpkin.policies import Action, ActionKind, ActionRequest, AskCustomer, Refuse, Relation, Situation, Terms, Verdict
from helpkin.shop import example_facts
from helpkin.shop.records import Shop, Subscription


async def own_subscriptions(shop: Shop, customer: Customer) -> list[Subscription]:
    return [one for one in await shop.subscriptions(customer.id) if customer.owns(one.customer_id)]


class Cancellation(ActionKind[Subscription]):
    name = "cancellation"
    examples = example_facts.CANCELLATIONS

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        self.shop: Shop = env.backend
        self.performer = self.shop

    async def find(self, customer: Customer, reference: str) -> Subscription | Refuse:
        """Find the subscription with this id, or the customer's only one if no id is given."""
        found = [
            one
            for one in await own_subscriptions(self.shop, customer)
            if reference.casefold() in ("", one.id.casefold())
        ]
        return found[0] if len(found) == 1 else Refuse("which_subscription" if found else "not_found")

    def terms(self, request: ActionRequest, record: Subscription) -> Terms:
        return Terms(record.id, details=request.details)

    def judge(self, action: Action, record: Subscription, situation: Situation) -> Verdict:
        return Refuse("cancelled_already") if record.ending else AskCustomer()

    def basis(self, record: Subscription) -> object:
        return record.plan, record.ending

    def record_of(self, action: Action) -> Subscription:
        return Subscription.model_validate(action.record)


class PlanChange(Cancellation):
    """A change of plan or card, as a task for staff where the back end has no portal."""

    name = "plan_change"
    examples = example_facts.PLAN_CHANGES

    def judge(self, action: Action, record: Subscription, situation: Situation) -> Verdict:
        return AskCustomer()

    def relation(self, action: Action, other: Action) -> Relation:
        """Keep each change, such as a new card after a new plan, as a task of its own."""
        return "repeats" if super().relation(action, other) == "repeats" else "beside"

    def performer_of(self, action: Action) -> None:
        return None
