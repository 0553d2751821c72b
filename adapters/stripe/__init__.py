"""Stripe, as a back end for the shop."""

from helpkin import Environment, Extension, SetupError
from helpkin.shop import Shop

extension = Extension(
    variables={
        "STRIPE_API_KEY": 'A restricted key from Stripe\'s dashboard, for `records = "stripe"`.',
        "STRIPE_API_URL": "Another address for Stripe's API.",
    }
)


@extension.backend("stripe", kind="shop")
def open_stripe(env: Environment) -> Shop:
    # Stripe's library is slow to import, so only a desk that uses it does.
    from helpkin.adapters.stripe.shop import StripeShop

    if not (key := env.secret("STRIPE_API_KEY")):
        raise SetupError("Set STRIPE_API_KEY in .env or the environment: a restricted key from Stripe's dashboard.")
    return StripeShop(key, zone=env.desk.timezone, api_url=env.secret("STRIPE_API_URL"))
