"""Opening Parquet files on any store, for the `parquet` format and for tables."""

from __future__ import annotations

import io
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from tempfile import TemporaryFile
from typing import BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from jaqldask.errors import JaqlError
from jaqldask.io.arrow import table_of
from jaqldask.io.files import InputFile
from jaqldask.io.options import choice_option, count_option
from jaqldask.io.parquet_footer import Footer
from jaqldask.io.pruning import Leaves
from jaqldask.values.types import Record
from jaqldask.values.use import Condition

_CODECS = ("snappy", "zstd", "gzip", "lz4", "brotli", "none")
_BATCH_ROWS = 1 << 16
_BATCH_BYTES = 16 << 20


class _RangedFile(io.RawIOBase):
    """Fetches only what is asked for, and neighbouring column chunks in one request."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self.size = file.size
        self._position = 0
        self._stream: BinaryIO | None = None
        #: The bytes that the open stream has yet to give.
        self._left = range(0)
        #: The stretches that are about to be read from end to end.
        self.runs: list[range] = []
        self.fetched = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = (0, self._position, self.size)[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        start = self._position
        stop = self.size if size < 0 else min(start + size, self.size)
        if stop <= start:
            return b""
        with self._file.store.failing("read", self._file.entry.path):
            if not self._stream or self._left.start != start or self._left.stop < stop:
                self._drop_stream()
                end = max([stop, *(run.stop for run in self.runs if start in run)])
                self._stream, self._left = self._file.open(start, end), range(start, end)
            data = self._stream.read(stop - start)
        self._position += len(data)
        self._left = self._left[len(data) :]
        self.fetched += len(data)
        return data

    def _drop_stream(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None

    def close(self) -> None:
        self._drop_stream()
        super().close()


class Reader:
    """An open Parquet file. It starts no threads, since every core already has a task.

    With `dictionaries`, strings that repeat come as dictionary arrays, which are quicker to read,
    to group by and to turn into values. `schema` still calls them strings.
    """

    def __init__(self, file: InputFile, dictionaries: bool = False) -> None:
        self.url = file.url
        self._ranged = _RangedFile(file)
        with ExitStack() as held, self._decoding():
            source: io.IOBase = held.enter_context(self._ranged)
            if not file.splittable:
                # The index of a Parquet file is at its end.
                source = held.enter_context(TemporaryFile())
                with file.store.failing("read", file.entry.path), file.open() as stream:
                    shutil.copyfileobj(stream, source)
            opened = partial(
                pq.ParquetFile,
                source,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",
                page_checksum_verification=True,
            )
            self._file = opened()
            self._footer = Footer(self._file.metadata, source.seek(0, io.SEEK_END))
            self.metadata = self._file.metadata
            self.schema = self._file.schema_arrow
            self.leaves = Leaves(self._footer, self.schema)
            if dictionaries and (repetitive := self.leaves.repetitive_strings()):
                self._file = opened(metadata=self.metadata, read_dictionary=repetitive)
            self._held = held.pop_all()

    def close(self) -> None:
        self._held.close()

    @property
    def fetched(self) -> int:
        return self._ranged.fetched

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            reason = str(error).partition("\n")[0]
            raise JaqlError(f"cannot read {self.url} as Parquet: {reason}") from None

    def may_match(self, row_group: int, condition: Condition) -> bool:
        with self._decoding():
            return self.leaves.may_match(row_group, condition)

    def read(self, row_group: int, leaves: Sequence[int]) -> pa.Table:
        """These leaves of a whole row group."""
        with self._decoding():
            self._announce(self._footer.chunks(row_group, list(leaves)))
            return self._file.reader.read_row_group(row_group, leaves, use_threads=False)

    def stream(self, row_group: int, leaves: Sequence[int]) -> Iterator[pa.Table]:
        """Like `read`, in pieces: other programs write row groups of any size."""
        count = self.metadata.row_group(row_group).num_rows
        if not leaves:
            for start in range(0, count, _BATCH_ROWS):
                yield table_of({}, min(_BATCH_ROWS, count - start))
            return
        with self._decoding():
            chunks = self._footer.chunks(row_group, list(leaves))
            size = sum(chunk.total_uncompressed_size for chunk in chunks)
            rows = max(1, min(_BATCH_ROWS, count * _BATCH_BYTES // max(size, 1)))
            self._announce(chunks)
            batches = self._file.reader.iter_batches(rows, [row_group], leaves, use_threads=False)
            for batch in batches:
                count -= batch.num_rows
                yield pa.Table.from_batches([batch])
            if count:
                raise OSError("a row group does not hold the number of rows that it states")

    def _announce(self, chunks: Sequence[pq.ColumnChunkMetaData]) -> None:
        runs: list[range] = []
        for chunk in chunks:
            start = chunk.dictionary_page_offset or chunk.data_page_offset
            stop = min(start + chunk.total_compressed_size, self._ranged.size)
            runs.append(range(runs.pop().start if runs and runs[-1].stop == start else start, stop))
        self._ranged.runs = runs


class WriteSettings(msgspec.Struct, frozen=True):
    """The options `compression` and `rowGroupSize`."""

    codec: str
    row_group_rows: int

    @classmethod
    def of(cls, options: Record, usual_rows: int) -> WriteSettings:
        return cls(
            choice_option(options, "compression", _CODECS, "snappy"),
            count_option(options, "rowGroupSize", usual_rows, least=1),
        )

    def writer(self, out: BinaryIO, schema: pa.Schema) -> pq.ParquetWriter:
        """Closing it leaves `out` open."""
        return pq.ParquetWriter(out, schema, compression=self.codec, write_page_checksum=True)
