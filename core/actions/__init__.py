"""Anything that moves money or changes the outside world, from proposal to receipt."""
