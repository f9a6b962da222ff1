"""Descriptors to splits, splits to batches, and batches to a committed output."""
