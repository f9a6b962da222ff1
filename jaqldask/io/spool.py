"""A sink for databases, which are touched only once the query has given all its rows."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import IO, Any

from jaqldask.errors import JaqlError
from jaqldask.io.base import Sink
from jaqldask.io.formats.packed_values import blocks_of_rows, pack_in_pieces, unpack
from jaqldask.values.text import describe
from jaqldask.values.types import Array, Record


class SpoolingSink(Sink):
    """Records wait in a temporary file, so a query may also be reading what it replaces."""

    serial = True
    _spool: IO[bytes] | None = None

    @abstractmethod
    def accept(self, records: list[Record]) -> Array:
        """Check some records, and give what `load` will need of them."""

    @abstractmethod
    def load(self, blocks: Iterator[Array]) -> None:
        """Store all that `accept` gave."""

    def write(self, part: int, batches: Iterable[Array], facts: Any) -> list[int]:
        self.abort()
        self._spool = TemporaryFile()  # noqa: SIM115 - closed by commit or abort
        sizes: list[int] = []
        for block in blocks_of_rows(batches):
            if set(map(type, block)) != {dict}:
                odd = next(row for row in block if type(row) is not dict)
                raise JaqlError(f"the {self.describe()} takes records, not {describe(odd)}")
            sizes += map(self._spool.write, pack_in_pieces(self.accept(block)))
        return sizes

    def commit(self, receipts: list[Any], facts: Any) -> None:
        assert self._spool
        [sizes] = receipts
        with self._spool as spool:
            spool.seek(0)
            self.load(unpack(spool.read(size)) for size in sizes)

    def abort(self) -> None:
        if self._spool:
            self._spool.close()
