"""Reading and checking text, with no model."""
