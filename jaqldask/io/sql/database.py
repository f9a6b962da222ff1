"""Reaching a database, and telling its failures without its password."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from jaqldask.errors import JaqlError
from jaqldask.io.registry import missing_extra
from jaqldask.values.types import Value

_CONNECT_SECONDS = 10
_LOCK_SECONDS = 30


class Database:
    def __init__(self, location: Value) -> None:
        self.url = url = _parsed(location)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.is_postgresql = url.get_backend_name() == "postgresql"
        #: With no user, password or settings.
        self.name = (
            str(url.database)
            if self.is_sqlite
            else str(sa.URL.create(url.drivername, None, None, url.host, url.port, url.database))
        )

    @property
    def is_missing(self) -> bool:
        """SQLite would make an empty database in its place."""
        return self.is_sqlite and not os.path.exists(self.name)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A connection whose transaction is never committed."""
        if self.is_missing:
            raise JaqlError(f"there is no database at {self.name}")
        with self._connection("read") as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("PRAGMA query_only = ON")
            elif self.is_postgresql:
                connection.exec_driver_sql("SET TRANSACTION READ ONLY")
            yield connection

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self._connection("write") as connection:
            if self.is_sqlite:
                # Python's driver would run CREATE TABLE outside the transaction.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    @contextmanager
    def _connection(self, action: str) -> Iterator[sa.Connection]:
        faults: tuple[type[Exception], ...] = (
            SQLAlchemyError,
            OSError,
            UnicodeError,
            OverflowError,
        )
        try:
            engine = self._engine()
            if self.is_sqlite and action == "write":
                os.makedirs(os.path.dirname(self.name), exist_ok=True)
            faults += (engine.dialect.loaded_dbapi.Error,)
            with engine.connect() as connection:
                yield connection
        except faults as error:
            cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
            raise JaqlError(f"cannot {action} {self.name}: {cause}") from None

    def _engine(self) -> sa.Engine:
        settings = {}
        if self.is_sqlite:
            settings["timeout"] = str(_LOCK_SECONDS)
        elif self.url.get_driver_name().startswith("psycopg"):
            settings["connect_timeout"] = str(_CONNECT_SECONDS)
        url = self.url.set(query={**settings, **self.url.query})
        try:
            return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)
        except ImportError as error:
            if url.get_driver_name() == "psycopg":
                raise missing_extra("PostgreSQL", "postgresql") from None
            raise JaqlError(f"the driver for {self.name} is not installed: {error}") from None
        except (ValueError, TypeError) as error:
            raise JaqlError(f"the URL of {self.name} has a bad setting: {error}") from None


def _parsed(location: Value) -> sa.URL:
    try:
        if type(location) is not str or "\0" in location:
            raise ValueError
        is_path = "://" not in location
        url = sa.URL.create("sqlite", database=location) if is_path else sa.make_url(location)
    except (ArgumentError, ValueError):
        raise JaqlError(
            "the location of sql must be a database's URL, or the path of a SQLite file",
            hint="such as postgresql://host/name or shop.db",
        ) from None
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        return url
    if not url.database or url.database == ":memory:":
        raise JaqlError("a SQLite database must be a file, which every task can open")
    # Workers keep the working folder that they started with.
    return url.set(database=os.path.abspath(os.path.expanduser(url.database)))
