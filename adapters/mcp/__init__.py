"""The Model Context Protocol: the operator's servers as back ends and tools."""
