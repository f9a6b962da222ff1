"""Jaql, the pipe-style query language for nested JSON, on Dask."""
