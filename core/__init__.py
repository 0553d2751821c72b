"""The desk itself, with no knowledge of any platform, vendor or database."""
