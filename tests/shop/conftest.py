from tests.core.conftest import logs, world

__all__ = ["logs", "world"]
