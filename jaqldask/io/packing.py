"""The way from a format's bytes to a stored file: the encoding, then the compression."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple

from jaqldask.io.compression import compressor
from jaqldask.io.encoding import from_utf8
from jaqldask.io.streams import writer


class Packing(NamedTuple):
    compression: str | None
    encoding: str | None

    @contextmanager
    def into(self, file: BinaryIO, starts_file: bool = True) -> Iterator[BinaryIO]:
        """A file for plain bytes, whose `tell` counts them."""
        encode = self.encoding and from_utf8(self.encoding, starts_file)
        packer = self.compression and compressor(self.compression)
        steps: list[Callable[[Any], Any]] = [encode] if encode else []
        steps += [packer.compress, file.write] if packer else [file.write]

        def take(block: Any) -> None:
            for step in steps:
                block = step(block)

        out = writer(take)
        try:
            yield out
            out.flush()
        finally:
            # After a failure, what is still buffered must go nowhere.
            steps.clear()

            out.close()
        if packer:
            file.write(packer.flush())
