"""A format of your own: logfmt, which is lines such as `level=warn msg="disk full"`.

Globs, stores, compression, parallel reads, `onError` and whole commits come with it.
Run this file with `python examples/plugin.py`.
"""

import shlex
from tempfile import TemporaryDirectory

import jaqldask
from jaqldask.io.formats.base import Batch, FileFormat, byte_ranges, line_chunks


class Logfmt(FileFormat):
    extension = ".log"

    def splits(self, file, size, request):
        return byte_ranges(file, size)

    def read(self, split, request, facts, rejects):
        for offset, chunk in line_chunks(split):
            rows = []
            for number, line in enumerate(chunk.removesuffix(b"\n").split(b"\n")):
                try:
                    rows.append(dict(pair.split("=", 1) for pair in shlex.split(line.decode())))
                except ValueError:
                    rejects.reject((offset, number), "not key=value pairs", line)
            yield Batch(rows)

    def write(self, batches, out, facts):
        for rows in batches:
            for row in rows:
                line = shlex.join(f"{name}={value}" for name, value in row.items())
                out.write(line.replace("\n", " ").encode() + b"\n")


if __name__ == "__main__":
    jaql = jaqldask.Session()
    jaql.register_format("logfmt", Logfmt)
    with TemporaryDirectory() as folder:
        query = """
            logs = {type: 'logfmt', location: path};
            [{level: 'info', msg: 'started'}, {level: 'warn', msg: 'disk full'}] -> write(logs);
            read(logs) -> filter $.level == 'warn' -> transform $.msg;
        """
        print(jaql.run(query, path=f"{folder}/app.log.gz"))
