"""`helpkin report`: its period, its sections, and the two ways to draw them."""
