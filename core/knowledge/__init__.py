"""Finding articles, and routing by example."""
