"""helpkin on its own: the real program against stand-ins that answer at once."""
