"""The interfaces through which the core reaches platforms, models, storage and back ends."""
