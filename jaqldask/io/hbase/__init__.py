"""The descriptor type `hbase`: a table behind HBase's Thrift server."""

from __future__ import annotations

from jaqldask.io.base import Sink, Source
from jaqldask.io.hbase.reading import HBaseSource
from jaqldask.io.hbase.table import HBaseTable
from jaqldask.io.hbase.writing import HBaseSink
from jaqldask.io.registry import Connector
from jaqldask.values.types import Record, Value


class HBase(Connector):
    def source(self, location: Value, options: Record) -> Source:
        return HBaseSource(HBaseTable(location, options), options)

    def sink(self, location: Value, options: Record) -> Sink:
        return HBaseSink(HBaseTable(location, options))
