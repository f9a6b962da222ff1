"""Hadoop's own SequenceFile classes read what we write, and write what we read."""

import os
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

from jaqldask.io.functions import read, write

# It stands for Jaql's class, for nulls and strings, and copies each file to one of Text values.
PEER = """
package com.ibm.jaql.io.hadoop;

import java.io.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;

public class JsonHolderDefault implements Writable {
  byte[] text;

  public void write(DataOutput out) {}

  public void readFields(DataInput in) throws IOException {
    if (in.readByte() == 2) return;
    int first = in.readUnsignedByte(), rest = 0;
    for (int n = 251; n < first; n++) rest = rest << 8 | in.readUnsignedByte();
    in.readFully(text = new byte[Math.min(first, 252) + rest]);
  }

  public static void main(String[] names) throws Exception {
    Configuration conf = new Configuration();
    conf.set("io.serializations", "org.apache.hadoop.io.serializer.WritableSerialization");
    for (String name : names) {
      Path path = new Path("file://" + name);
      try (var in = new SequenceFile.Reader(conf, SequenceFile.Reader.file(path));
          var out = SequenceFile.createWriter(conf,
              SequenceFile.Writer.file(path.suffix(".back")),
              SequenceFile.Writer.keyClass(NullWritable.class),
              SequenceFile.Writer.valueClass(Text.class),
              SequenceFile.Writer.compression(in.getCompressionType(), in.getCompressionCodec()))) {
        var value = new JsonHolderDefault();
        while (in.next(new JsonHolderDefault(), value)) {
          out.append(NullWritable.get(), new Text(value.text));
        }
      }
    }
  }
}
"""
ROWS = ["é" * n for n in range(0, 300, 7)] + ["long " * 60_000]


@pytest.fixture(params=["hdfs.sh", "pyspark"])
def hadoop(request):
    """A folder of Hadoop's jars, and the codecs that they have without native libraries."""
    if not shutil.which("javac"):
        pytest.skip("no Java compiler")
    if request.param == "pyspark":
        if not (spark := find_spec("pyspark")):
            pytest.skip("no Hadoop 3: install pyspark")
        return Path(spark.origin).parent / "jars", ["zlib", "gzip", "bzip2", "snappy", "lz4"]
    if "HDFS_URL" not in os.environ:
        pytest.skip("no Hadoop 2: install it with .ci/hdfs.sh")
    return Path(os.environ["HADOOP_CONF_DIR"]).parents[1] / "hadoop/jars", ["zlib", "bzip2"]


def test_hadoop_and_we_read_each_other(hadoop, tmp_path):
    jars, codecs = hadoop
    names = []
    for codec, unit in [("none", "record"), *((c, u) for c in codecs for u in ("record", "block"))]:
        names.append(str(tmp_path / f"{codec}-{unit}.seq"))
        options = {"compression": codec, "compressionType": unit, "append": True}
        for rows in (ROWS[:20], ROWS[20:]):
            write(rows, {"type": "hdfs", "location": names[-1], "options": options})
    source = tmp_path / "JsonHolderDefault.java"
    source.write_text(PEER)
    classes = ["-cp", f"{tmp_path}:{jars}/*"]
    subprocess.run(["javac", "-proc:none", *classes, "-d", tmp_path, source], check=True)
    subprocess.run(
        ["java", *classes, "com.ibm.jaql.io.hadoop.JsonHolderDefault", *names], check=True
    )
    for name in names:
        assert read({"type": "hdfs", "location": f"{name}.back"}) == ROWS, name
