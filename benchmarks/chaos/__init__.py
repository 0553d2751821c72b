"""The real program under kills and faults. The method is in docs/safety.md."""
