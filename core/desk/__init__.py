"""Whose event this is, who handles it, and how effects get out. No business rules."""
