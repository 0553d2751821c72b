"""Who the customer is, and where it is safe to tell them about their account."""
