from tests.bots.command import helpkin

__all__ = ["helpkin"]
