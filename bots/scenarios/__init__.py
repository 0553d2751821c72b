"""Scenarios: short conversations with what must and must not happen."""
