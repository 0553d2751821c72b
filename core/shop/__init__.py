"""The shop desk: invoices, orders, refunds, returns and subscriptions."""
