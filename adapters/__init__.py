"""One module or package for each external system. Adapters only translate; the core makes the decisions."""
