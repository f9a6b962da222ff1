"""Trees to Python functions."""
