"""CSV: records named by a header row, with one type for each column."""

from jaqldask.io.formats.csv.format import Csv

__all__ = ["Csv"]
