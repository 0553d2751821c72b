"""Agents, their tools, and the turn."""
