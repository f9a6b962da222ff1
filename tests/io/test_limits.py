"""Small compressed files that unpack to far more than a query may hold in memory."""

import subprocess
import sys

import pytest

from jaqldask.io.compression import compressor

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's account of memory")

SCRIPT = """if True:
    import resource, sys, jaqldask
    resource.setrlimit(resource.RLIMIT_DATA, (6 << 30, 6 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
    try:
        print(jaqldask.Session("sync").run(sys.argv[1]))
    except jaqldask.JaqlError as error:
        print(error.message)
    print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


def packed(codec, data):
    packer = compressor(codec)
    return packer.compress(data) + packer.flush()


def outcome_and_mebibytes(query, folder):
    command = [sys.executable, "-c", SCRIPT, query]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True)
    outcome, peak = done.stdout.splitlines()
    return outcome, int(peak) >> 10


@pytest.mark.parametrize(
    ("form", "codec", "start", "filler", "most", "refusal"),
    [
        ("jsonl", "gzip", b'"', b"a", 1300, "a line is longer than the limit"),
        ("lines", "zstd", b"", b"a", 1300, "a line is longer than the limit"),
        ("csv", "xz", b'a,b\n1,2\n3,4\n5,"', b"a", 800, "a row is longer than the limit"),
        ("csv", "gzip", b"", b"a", 400, "no header row ends"),
        ("file", "zstd", b'["', b"a", 2500, "over 2^30 characters"),
        ("xml", "zstd", b"<a><b>", b"a", 400, "an element is longer than the limit"),
        ("xml", "zstd", b"<a><!--", b"a", 400, "comment is longer than the limit"),
        ("xml", "zstd", b"<a><b>", b"<c>", 200, "levels deep"),
    ],
)
def test_an_endless_record(tmp_path, form, codec, start, filler, most, refusal):
    data = packed(codec, start) + packed(codec, filler * (4 << 20)) * 2000
    (tmp_path / f"f.{codec}").write_bytes(data)
    outcome, peak = outcome_and_mebibytes(f"read({form}('f.{codec}')) -> count()", tmp_path)
    assert refusal in outcome
    assert peak < most


@pytest.mark.parametrize("form", ["jsonl", "file"])
def test_memory_does_not_grow_with_a_file_that_cannot_be_split(tmp_path, form):
    line = b'{"ok": %s, "pad": "' + b"x" * 2000 + b'"}\n'
    member = packed("gzip", (line % b"true" + line % b"false") * 500)
    query = f"read({form}('f.gz')) -> filter $.ok -> write(jsonl('out')) -> read() -> count()"
    peaks = []
    for members in (20, 200):
        (tmp_path / "f.gz").write_bytes(member * members)
        outcome, peak = outcome_and_mebibytes(query, tmp_path)
        assert outcome == str(500 * members)
        peaks.append(peak)
    assert peaks[1] - peaks[0] < 80
