"""Data and its transitions, with no I/O."""
