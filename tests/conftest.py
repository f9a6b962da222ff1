"""Fixtures for every test: servers, schedulers, and an environment that cannot reach Amazon."""

import os
import signal
import uuid
from urllib.parse import urlsplit

import pytest

_ENDPOINT = os.environ.get("AWS_ENDPOINT_URL", "")
HAS_S3 = urlsplit(_ENDPOINT).hostname == "127.0.0.1"
_ENDPOINT = _ENDPOINT if HAS_S3 else "http://127.0.0.1:9"

# Before any client is imported, and before any worker starts.
for _name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
    os.environ.pop(_name, None)
os.environ.update(
    AWS_ENDPOINT_URL=_ENDPOINT,
    FSSPEC_S3_ENDPOINT_URL=_ENDPOINT,
    AWS_ACCESS_KEY_ID="test",
    AWS_SECRET_ACCESS_KEY="test",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    no_proxy="127.0.0.1,localhost",
)


@pytest.fixture(scope="session")
def s3_bucket():
    if not HAS_S3:
        pytest.skip("no S3 server: start one with .ci/s3.sh")
    import s3fs

    bucket = f"test-{uuid.uuid4().hex}"
    s3fs.S3FileSystem(endpoint_url=_ENDPOINT, key="test", secret="test").mkdir(bucket)
    return bucket


@pytest.fixture
def s3_url(s3_bucket):
    """The URL of a new, empty prefix."""
    return f"s3://{s3_bucket}/{uuid.uuid4().hex}"


def _hdfs_folder(variable):
    if variable not in os.environ:
        pytest.skip("no HDFS server: start one with .ci/hdfs.sh")
    return f"{os.environ[variable]}/test-{uuid.uuid4().hex}"


@pytest.fixture
def hdfs_url():
    """The URL of a folder that does not exist yet."""
    return _hdfs_folder("HDFS_URL")


@pytest.fixture
def webhdfs_url():
    """The URL of a folder that does not exist yet."""
    return _hdfs_folder("WEBHDFS_URL")


@pytest.fixture(scope="session")
def cluster():
    """A client of two worker processes. It is not Dask's default: pass it as the scheduler."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(params=["sync", "threads", "processes", "cluster"])
def scheduler(request):
    """Each value of `Session(scheduler=...)` in turn."""
    return request.getfixturevalue("cluster") if request.param == "cluster" else request.param


@pytest.fixture
def arrow_at_any_size(monkeypatch):
    """In this process, small inputs take the paths that are meant for large ones."""
    monkeypatch.setattr("jaqldask.runtime.stages._REPAYS_ARROW", 0)
    monkeypatch.setattr("jaqldask.runtime.operators.sorting._SORTED_IN_ARROW", 1)
    monkeypatch.setattr("jaqldask.runtime.operators.partial_tables._FEW_GROUPS", 1)
    monkeypatch.setattr("jaqldask.runtime.operators.partial_tables._SMALL_TABLE", 3)


@pytest.fixture(autouse=True, scope="session")
def interruptible():
    """A shell's background job ignores Ctrl-C, and so would the commands that tests start."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
