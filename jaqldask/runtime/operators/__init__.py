"""How each operator on a dataset becomes stages."""
