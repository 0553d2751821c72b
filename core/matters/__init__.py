"""Matters, their tickets, escalation and closing."""
