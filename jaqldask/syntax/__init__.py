"""Jaql text to a tree, and back."""
