"""One module or package for each outside thing. Adapters translate and decide nothing."""
