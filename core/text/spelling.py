"""Suggest the name that was probably meant."""

from collections.abc import Collection
from difflib import get_close_matches


def suggest(name: str, known: Collection[str]) -> str:
    close = get_close_matches(name.lower(), list(known), n=1)
    return f"Did you mean `{close[0]}`?" if close else f"The choices are: {', '.join(sorted(known))}."
