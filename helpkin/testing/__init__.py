"""For testing an extension: the real desk with a scripted model, and the contract of a shop's back end."""

from helpkin.testing.harness import Chat, Harness
from helpkin.testing.model import ScriptedModel, call, hand_off
from helpkin.testing.shop_contract import ShopData, check_shop_backend

__all__ = ["Chat", "Harness", "ScriptedModel", "ShopData", "call", "check_shop_backend", "hand_off"]
