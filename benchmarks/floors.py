"""What no engine in Python can beat: reading the bytes, and decoding the fields in use."""

import gc
from contextlib import contextmanager
from functools import partial
from typing import Any

import msgspec

from benchmarks.datasets import files_at
from benchmarks.engines import CORES, Engine, warm_pool

BLOCK_BYTES = 256 << 10
RANGE_BYTES = 8 << 20


def _ranges(location):
    """Each file as (path, start, end) pieces; a compressed file is one piece."""
    for file in files_at(location):
        size = file.stat().st_size
        step = size if file.suffix == ".gz" else RANGE_BYTES
        yield from ((file, start, min(start + step, size)) for start in range(0, size, step))


def _on_all_cores(function, location):
    ranges = list(_ranges(location))
    list(warm_pool().map(function, ranges, chunksize=max(len(ranges) // (8 * CORES), 1)))


def _read(piece):
    file, start, end = piece
    buffer = bytearray(min(BLOCK_BYTES, end - start))
    with file.open("rb", buffering=0) as stream:
        stream.seek(start)
        for _ in range(start, end, BLOCK_BYTES):
            stream.readinto(buffer)


def _type_with(paths):
    """The type that decodes these paths, each a list of names, and skips everything else."""
    if any(path in ([], ["*"]) for path in paths):
        return Any
    fields, names = [], {}
    for number, step in enumerate(dict.fromkeys(path[0] for path in paths)):
        inner = _type_with([path[1:] for path in paths if path[0] == step])
        fields.append((f"f{number}", list[inner] | None if step.endswith("[]") else inner, None))
        names[f"f{number}"] = step.removesuffix("[]").replace("~", " ")
    return msgspec.defstruct("Fields", fields, rename=names, gc=False) | None


def _decode(paths, piece):
    from isal import igzip

    file, start, end = piece
    compressed = file.suffix == ".gz"
    decoder = msgspec.json.Decoder(_type_with([path.split(".") for path in paths]))
    gc.disable()
    with igzip.open(file) if compressed else file.open("rb") as stream:
        if start:
            stream.seek(start)
            stream.readline()
        while (compressed or stream.tell() < end) and (block := stream.read(BLOCK_BYTES)):
            decoder.decode_lines(block + stream.readline())
    gc.enable()


class ReadFloor(Engine):
    package = "loky"
    reads_s3 = False

    @classmethod
    def version_of(cls, job):
        return job.fields

    @contextmanager
    def prepared(self, job, locations, out):
        def run():
            inputs = zip(job.inputs.items(), job.fields.split(";"), strict=True)
            for (name, dataset), paths in inputs:
                self.scan(dataset.format, locations[name], paths.split())

        yield run

    def scan(self, format, location, paths):
        _on_all_cores(_read, location)


class DecodeFloor(ReadFloor):
    package = "msgspec"

    @classmethod
    def can_run(cls, job):
        return super().can_run(job) and all(data.format != "lines" for data in job.inputs.values())

    def scan(self, format, location, paths):
        from pyarrow import csv, parquet

        columns = None if paths == ["*"] else paths
        if format == "csv":
            csv.read_csv(location, convert_options=csv.ConvertOptions(include_columns=columns))
        elif format == "parquet":
            parquet.read_table(location, columns=columns)
        else:
            _on_all_cores(partial(_decode, paths), location)
