"""The descriptor `hbase`, against a stand-in that speaks HBase's Thrift protocol on loopback."""

import re
import socket
import socketserver
import sys
import threading
from contextlib import suppress
from itertools import count, islice

import happybase  # noqa: F401 - loads HBase's interface as Hbase_thrift
import pytest
from thriftpy2.protocol.binary import TBinaryProtocol
from thriftpy2.thrift import TProcessor
from thriftpy2.transport import TSocket, TTransportException
from thriftpy2.transport.buffered import TBufferedTransport

from jaqldask import JaqlError, Session

thrift = sys.modules["Hbase_thrift"]
QUOTED = rb"((?:[^']|'')*)'"
EQUALITY = re.compile(
    rb"SingleColumnValueFilter\('%s, '%s, =, 'binary:%s, true, true\)" % (QUOTED, QUOTED, QUOTED)
)
REGION_STARTS = [b"", b"k03", b"k07"]
ROWS = [
    {"key": f"k{n:02}", "n": n} | ({"x#city": f"o'{n % 4}"} if n % 2 else {}) for n in range(10)
]


class StandIn:
    """Keeps tables in memory, and remembers each scan."""

    def __init__(self):
        self.families, self.rows, self.scans, self.scanners = {}, {}, [], {}
        self.numbers = count()

    def getTableNames(self):
        return list(self.rows)

    def createTable(self, table, families):
        self.families[table], self.rows[table] = {each.name: each for each in families}, {}

    def getColumnDescriptors(self, table):
        return self.families[table]

    def getTableRegions(self, table):
        ends = [*REGION_STARTS[1:], b""]
        return [thrift.TRegionInfo(*keys) for keys in zip(REGION_STARTS, ends, strict=True)]

    def check(self, table, columns):
        if any(c.partition(b":")[0] + b":" not in self.families[table] for c in columns):
            raise thrift.IOError(b"NoSuchColumnFamilyException")

    def mutateRows(self, table, batches, attributes):
        for batch in batches:
            cells = {change.column: change.value for change in batch.mutations}
            self.check(table, cells)
            self.rows[table].setdefault(batch.row, {}).update(cells)

    def scannerOpenWithScan(self, table, scan, attributes):
        self.check(table, scan.columns or ())
        self.scans.append(scan)
        self.scanners[number := next(self.numbers)] = self.results(table, scan)
        return number

    def results(self, table, scan):
        keys_only = scan.filterString == b"FirstKeyOnlyFilter() AND KeyOnlyFilter()"
        text = b"" if keys_only else scan.filterString or b""
        if EQUALITY.sub(b"", text).replace(b" AND ", b""):
            raise thrift.IOError(b"the filter cannot be parsed")
        tests = [[part.replace(b"''", b"'") for part in test] for test in EQUALITY.findall(text)]
        for key, row in sorted(self.rows[table].items()):
            cells = {c: v for c, v in row.items() if not scan.columns or c in scan.columns}
            in_range = key >= scan.startRow and (not scan.stopRow or key < scan.stopRow)
            if cells and in_range and all(cells.get(f + b":" + q) == v for f, q, v in tests):
                cells = {min(cells): b""} if keys_only else cells
                yield thrift.TRowResult(key, {c: thrift.TCell(v, 1) for c, v in cells.items()})

    def scannerGetList(self, number, most):
        return list(islice(self.scanners[number], most))

    def scannerClose(self, number):
        del self.scanners[number]


@pytest.fixture
def hbase(monkeypatch):
    stand_in = StandIn()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            client = TSocket()
            client.set_handle(self.request)
            protocol = TBinaryProtocol(TBufferedTransport(client), decode_response=False)
            with suppress(TTransportException):
                while True:
                    TProcessor(thrift.Hbase, stand_in).process(protocol, protocol)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("HBASE_THRIFT", f"127.0.0.1:{server.server_address[1]}")
        yield stand_in
        server.shutdown()
    assert not stand_in.scanners


@pytest.fixture
def filled(hbase):
    run("rows -> hbaseWrite('t')", rows=ROWS[::-1])
    return hbase


def run(text, **variables):
    return Session(scheduler="sync").run(text, **variables)


def test_a_split_a_region(filled, scheduler):
    assert Session(scheduler=scheduler).run("hbaseRead('t')") == ROWS
    assert sorted(scan.startRow for scan in filled.scans) == REGION_STARTS


def test_values_and_names_read_back(hbase):
    rows = [
        {"key": "a", "default#a#b": 1, "default#key": None, "links": [{"to": "b"}], "x#y:z": 0.5},
        {"key": b"\xff", "page": b"\0"},
    ]
    assert run("rows -> write(hbase('t')) -> read()", rows=rows) == rows
    assert set(hbase.rows[b"t"][b"a"]) == {
        b"default:a#b",
        b"default:key",
        b"default:links",
        b"x:y:z",
    }


def test_a_write_keeps_other_cells(filled):
    run("[{key: 'k01', n: 7}, {key: 'k01', n: 8}] -> hbaseWrite('t')")
    assert run("hbaseRead('t')") == [ROWS[0], ROWS[1] | {"n": 8}, *ROWS[2:]]


@pytest.mark.parametrize(
    "test",
    ["== 'k03'", "< 'k03'", "<= 'k03'", "> 'k07'", ">= 'k07'", "in ['k04', 'k06']", "== 'z'"],
)
def test_key_ranges_skip_regions(filled, test):
    found = run(f"hbaseRead('t') -> filter $.key {test}")
    assert found == run(f"rows -> filter $.key {test}", rows=ROWS)
    assert len(filled.scans) < len(REGION_STARTS)


def test_bounds_as_options(filled):
    assert run("hbaseRead('t', {lowKey: 'k02', highKey: 'k07'})") == ROWS[2:8]
    assert run("hbaseRead('t', {lowKey: 'k07', highKey: 'k02'})") == []


def test_pushed_columns_keep_the_rows_that_lack_them(filled):
    found = run("hbaseRead('t') -> transform [$.'x#city', $.'no#family']")
    assert found == [[row.get("x#city"), None] for row in ROWS]
    assert {tuple(scan.columns) for scan in filled.scans if not scan.filterString} == {(b"x:city",)}
    assert run("hbaseRead('t') -> count()") == len(ROWS)


def test_equality_is_a_filter_on_the_server(filled):
    assert run("hbaseRead('t') -> filter $.'x#city' == c -> transform $.n", c="o'1") == [1, 5, 9]
    assert all(b"o''1" in scan.filterString for scan in filled.scans)


def test_cells_of_other_programs(hbase):
    run("[{key: 'a', n: 12, s: 'é', none: null}] -> hbaseWrite('t', {cells: 'string'})")
    assert hbase.rows[b"t"] == {b"a": {b"default:n": b"12", b"default:s": "é".encode()}}
    assert run("hbaseRead('t', {cells: 'string'})") == [{"key": "a", "n": "12", "s": "é"}]
    assert run("hbaseRead('t', {cells: 'binary'}) -> transform [$.key, $.n]") == [[b"a", b"12"]]
    with pytest.raises(JaqlError, match=r"(?s)row a.*cells: 'string'"):
        run("hbaseRead('t')")


@pytest.mark.parametrize(
    "bad", [1, {"n": 1}, {"key": "", "n": 1}, {"key": "z"}, {"key": "z", "no#n": 1}]
)
def test_a_bad_record_stops_the_write_before_any_put(filled, bad):
    rows = [{"key": f"new{n}", "n": n} for n in range(2500)]
    with pytest.raises(JaqlError):
        run("rows -> write(hbase('t'))", rows=[*rows, bad])
    assert len(filled.rows[b"t"]) == len(ROWS)


def test_a_missing_table_or_server(hbase):
    with pytest.raises(JaqlError, match="there is no HBase table t"):
        run("hbaseRead('t')")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(JaqlError, match="cannot read the HBase table t at 127"):
            run("hbaseRead('t', {server: s})", s=f"127.0.0.1:{unheard.getsockname()[1]}")
