"""A self-hosted support desk for Slack and Discord. `helpkin/api.py` lists the public names."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from helpkin.api import *  # noqa: F403
else:
    # They load on first use, since every `helpkin` command passes through here, even --help.

    def __getattr__(name):
        if name[0].isupper() or name in ("tool", "__all__"):
            return getattr(import_module("helpkin.api"), name)
        raise AttributeError(f"module 'helpkin' has no attribute {name!r}")

    def __dir__():
        return __getattr__("__all__")
