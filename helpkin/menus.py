"""For a kind of desk's menu in guided mode, which answers when no model can."""

from helpkin.core.extensions.menus import CallTool, MenuContext, MenuStep, Screen, to_staff

__all__ = ["CallTool", "MenuContext", "MenuStep", "Screen", "to_staff"]
