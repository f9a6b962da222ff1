"""Tables: records in column groups, stored as Parquet files with a manifest."""

from jaqldask.io.table.connector import Table

__all__ = ["Table"]
