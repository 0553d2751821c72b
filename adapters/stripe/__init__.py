"""Customers, payments and subscriptions in Stripe."""
