"""The unit of work: what one event may read, and the changes that it gathers."""
