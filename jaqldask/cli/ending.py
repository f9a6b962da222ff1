"""How the command ends: on errors, signals and a closed pipe."""

from __future__ import annotations

import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import click

from jaqldask.cli.running import report
from jaqldask.errors import JaqlError

_SIGNALLED = 128


def _terminate(number: int, _: FrameType | None) -> None:
    signal.signal(number, signal.SIG_IGN)  # A second signal must not cut the clean-up short.
    sys.exit(_SIGNALLED + number)


@contextmanager
def ending() -> Iterator[None]:
    """Logs and errors go to stderr, and each way of stopping gets its exit status."""
    logger, handler = logging.getLogger("jaqldask"), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    previous = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    except (JaqlError, BrokenPipeError) as error:
        if isinstance(error, JaqlError) and not _is_closed_pipe(error):
            report(error)
            sys.exit(1)
        # Python would complain when it flushes stdout on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        click.echo("interrupted", err=True)
        sys.exit(_SIGNALLED + signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, previous)
        logger.removeHandler(handler)


def _is_closed_pipe(error: BaseException | None) -> bool:
    while error and not isinstance(error, BrokenPipeError):
        error = error.__context__
    return error is not None
