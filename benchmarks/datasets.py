"""The inputs: each is built once for a size, and kept in a cache folder."""

import gzip
import shutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random

import msgspec

ROWS_PER_CHUNK = 10_000


@dataclass(frozen=True)
class Dataset:
    name: str
    format: str
    """The Jaql function that describes it, such as `jsonl`."""
    build: Callable[[Path, float], None]
    """Writes it to a path, for a `--size` in megabytes."""
    examples: Callable[[], list[dict]]
    """Rows from which the peers get their column types."""
    source: "Dataset | None" = None
    """The JSON lines that it was converted from."""
    bucket: str | None = None
    """The S3 bucket to read it from."""

    def schema(self):
        import pyarrow as pa

        return pa.Table.from_pylist(self.examples()).schema

    def stored(self, cache: Path, megabytes: float) -> Path:
        path = cache / f"{megabytes:g}MB" / self.name
        if not path.exists():
            staging = path.parent / "staging"
            shutil.rmtree(staging, ignore_errors=True)
            if self.source:
                self.source.stored(cache, megabytes)
            staging.mkdir(parents=True, exist_ok=True)
            self.build(staging / self.name, megabytes)
            (staging / self.name).rename(path)
        return path

    def location(self, cache: Path, megabytes: float) -> str:
        path = self.stored(cache, megabytes)
        if not self.bucket:
            return str(path)
        import fsspec

        s3 = fsspec.filesystem("s3")
        if not s3.exists(self.bucket):
            s3.mkdir(self.bucket)
        url = f"s3://{self.bucket}/{megabytes:g}MB/{self.name}"
        if not s3.exists(url):
            s3.put_file(str(path), url)
        return url


def files_at(location: str | Path) -> list[Path]:
    """The file itself, or the data files under a folder in name order."""
    path = Path(location)
    if path.is_file():
        return [path]
    return sorted(file for file in path.rglob("[!_.]*") if file.is_file())


def _rows(maker, start, total):
    random = Random(f"{maker.__name__} {start}").random
    return [maker(random, n, total) for n in range(start, min(start + ROWS_PER_CHUNK, total))]


def _encoded_rows(maker, total, start):
    return msgspec.json.Encoder().encode_lines(_rows(maker, start, total))


def generated(name, maker, rows_per_megabyte, examples=None) -> Dataset:
    """JSON lines, with so many rows for each megabyte of `--size`."""

    def build(path, megabytes):
        total = int(rows_per_megabyte * megabytes)
        encode = partial(_encoded_rows, maker, total)
        with ProcessPoolExecutor() as pool, path.open("wb") as out:
            out.writelines(pool.map(encode, range(0, total, ROWS_PER_CHUNK)))

    return Dataset(f"{name}.jsonl", "jsonl", build, lambda: examples or _rows(maker, 0, 200))


def converted(source: Dataset, suffix: str, format: str, convert) -> Dataset:
    """The rows of `source`, as `convert(source_path, path)` writes them."""

    def build(path, megabytes):
        convert(path.parent.parent / source.name, path)

    name = source.name.removesuffix(".jsonl") + suffix
    return replace(source, name=name, format=format, build=build, source=source)


def by_duckdb(source: Dataset, format: str) -> Dataset:
    def convert(source_path, path):
        import duckdb

        getattr(duckdb.read_json(str(source_path)), f"write_{format}")(str(path))

    return converted(source, f".{format}", format, convert)


def in_files(source: Dataset, count: int, suffix: str = "", encode=bytes) -> Dataset:
    """A folder of `count` files, or fewer if the rows are too few."""

    def convert(source_path, folder):
        folder.mkdir()
        lines = source_path.read_bytes().splitlines(keepends=True)
        parts = min(count, max(len(lines) // 10, 1))
        for part in range(parts):
            chunk = lines[len(lines) * part // parts : len(lines) * (part + 1) // parts]
            (folder / f"{part:05}.jsonl{suffix}").write_bytes(encode(b"".join(chunk)))

    return converted(source, f"-{count}-files", "jsonl", convert)


def gzipped(source: Dataset, count: int) -> Dataset:
    return in_files(source, count, ".gz", partial(gzip.compress, compresslevel=4))


def repeated(name: str, format: str, content: Callable[[], bytes], share: float, example: dict):
    """Real data, repeated to fill `share` of `--size`. A CSV file keeps one header."""

    def build(path, megabytes):
        body = content()
        with path.open("wb") as out:
            if format == "csv":
                header, _, body = body.partition(b"\n")
                out.write(header + b"\n")
            copies, rest = divmod(int(share * megabytes * 1e6), len(body))
            out.writelines([body] * copies)
            out.write(body[: body.index(b"\n", rest) + 1])

    return Dataset(f"{name}.{format}", format, build, lambda: [example])
