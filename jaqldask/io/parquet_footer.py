"""Looking at a Parquet footer that may be damaged.

pyarrow aborts the process when `RowGroupMetaData.column` or `.statistics` meets a column chunk that
contradicts the schema. Its readers raise an exception for the same chunk.
"""

from __future__ import annotations

import io

import pyarrow as pa
import pyarrow.parquet as pq


class _NoData(io.RawIOBase):
    def __init__(self, size: int) -> None:
        self._size = size
        self.requests = 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._size

    def tell(self) -> int:
        return self._size

    def read(self, size: int = -1) -> bytes:
        self.requests += 1
        return b""


class Footer:
    """Damage is an `OSError` or an `ArrowException`."""

    def __init__(self, metadata: pq.FileMetaData, file_size: int) -> None:
        self.metadata = metadata
        self._trial = pq.ParquetReader()
        self._no_data = _NoData(file_size)
        self._trial.open(self._no_data, metadata=metadata, buffer_size=1, pre_buffer=False)
        counts = [metadata.row_group(number).num_rows for number in range(metadata.num_row_groups)]
        # Some writers leave the total at 0.
        if min(counts, default=0) < 0 or metadata.num_rows not in (0, sum(counts)):
            raise OSError("the row groups do not hold the number of rows that the footer states")

    def chunks(self, row_group: int, leaves: list[int]) -> list[pq.ColumnChunkMetaData]:
        # A reader sets up all its columns before it asks for the first byte.
        requests = self._no_data.requests
        try:
            self._trial.read_row_group(row_group, leaves, use_threads=False)
        except (OSError, pa.ArrowException):
            if self._no_data.requests == requests:
                raise
        chunks = list(map(self.metadata.row_group(row_group).column, leaves))
        for leaf, chunk in zip(leaves, chunks, strict=True):
            if chunk.physical_type != self.metadata.schema.column(leaf).physical_type:
                raise OSError("a column chunk does not have the type of its column")
        return chunks
