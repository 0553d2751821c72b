"""Measurements of helpkin. They are not installed with it."""
