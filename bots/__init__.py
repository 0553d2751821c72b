"""The command line, the settings, the wiring and the built-in desks."""
