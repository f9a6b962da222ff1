"""The `jaqldask` command: its options, and how it ends."""

from __future__ import annotations

import logging
import os
import runpy
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

import click

from jaqldask.cli.output import FORMATS
from jaqldask.cli.running import Runner, report
from jaqldask.errors import JaqlError, mask_secrets
from jaqldask.session.api import Session
from jaqldask.session.modules import read_script
from jaqldask.values.json_lines import decode_line

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_SIGNALLED = 128


def _pairs(_: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    variables = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not (equals and name.isascii() and name.isidentifier()):
            raise click.BadParameter(f"write it as {option.metavar}")
        try:
            is_json = option.name == "json_var"
            variables[name] = decode_line(os.fsencode(value)) if is_json else value
        except ValueError as error:
            raise click.BadParameter(f"the value of {name} is not JSON: {error}") from None
    return variables


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("words", nargs=-1, metavar="[SCRIPT | describe LOCATION]")
@click.option("-e", "--eval", "query", metavar="QUERY", help="Run this text.")
@click.option("--var", multiple=True, metavar="NAME=TEXT", callback=_pairs, help="Pass a string.")
@click.option(
    "--json-var", multiple=True, metavar="NAME=JSON", callback=_pairs, help="Pass a JSON value."
)
@click.option("--format", "form", type=click.Choice(list(FORMATS)), help="Default: json.")
@click.option("--functions", multiple=True, type=_FILE, help="Register a Python file's functions.")
@click.option("--module-path", metavar="FOLDERS", help="Where import looks. Default: $JAQL_PATH.")
@click.option(
    "--scheduler", metavar="NAME-OR-ADDRESS", help="sync, threads, processes, or a cluster."
)
@click.option("--workers", type=click.IntRange(min=1), help="Default: one for each core.")
@click.option("--split-size", metavar="SIZE", help="Bytes of input for each task, such as 64MiB.")
@click.option("--memory-limit", metavar="SIZE", help="Memory to use before spilling to disk.")
@click.option("--spill-dir", metavar="FOLDER", help="Where temporary files go.")
@click.option("--explain", is_flag=True, help="Print the plan and its stages, and run nothing.")
@click.option("--stats", is_flag=True, help="Report each stage's rows, bytes and time.")
@click.version_option(package_name="jaqldask")
def main(
    words: tuple[str, ...],
    query: str | None,
    var: dict[str, Any],
    json_var: dict[str, Any],
    form: str | None,
    functions: tuple[Path, ...],
    explain: bool,
    stats: bool,
    **settings: Any,
) -> None:
    """Run Jaql: a SCRIPT file (- for stdin), a QUERY, or with neither an interactive shell.

    "describe LOCATION" lists the paths in unknown data, with their types and examples.
    """
    describing = words[:1] == ("describe",)
    if len(words) > 1 + describing or (words and query is not None):
        raise click.UsageError("give one script, or -e QUERY, or describe LOCATION")
    if words == ("describe",):
        raise click.UsageError("describe needs a LOCATION")
    if sys.stdout is None:
        raise click.UsageError("stdout is closed; redirect it to /dev/null to drop the results")
    with _ending(), ExitStack() as stack:
        session = stack.enter_context(_session(stack, **settings))
        for file in functions:
            _register(session, file)
        runner = Runner(session, session.scope_with(var | json_var), form, explain, stats)
        if describing:
            runner.describe(words[1])
        elif query is not None:
            runner.run(query)
        elif words and words != ("-",):
            file = _FILE(words[0])
            runner.run(read_script(file), str(file))
        elif words or not sys.stdin.isatty():
            runner.run(sys.stdin.buffer.read().decode("utf-8-sig", "replace"), "stdin")
        else:
            from jaqldask.cli.shell import Shell

            Shell(runner).run()


def _terminate(number: int, _: FrameType | None) -> None:
    signal.signal(number, signal.SIG_IGN)  # A second signal must not cut the clean-up short.
    sys.exit(_SIGNALLED + number)


@contextmanager
def _ending() -> Iterator[None]:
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


def _session(stack: ExitStack, scheduler: Any, **settings: Any) -> Session:
    if scheduler and ":" in scheduler:
        from distributed import Client

        try:
            scheduler = stack.enter_context(Client(scheduler))
        except (OSError, ValueError) as error:
            raise JaqlError(f"cannot connect to the scheduler {scheduler}: {error}") from None
    try:
        return Session(scheduler, **settings)
    except (JaqlError, ValueError) as error:
        raise click.UsageError(mask_secrets(str(error))) from None


def _register(session: Session, file: Path) -> None:
    """Register the names in the file's `__all__`, or else the public functions that it defines."""
    # No worker can import this name, so the functions travel by value.
    module = f"<{file}>"
    try:
        defined = runpy.run_path(str(file), run_name=module)
    except Exception as error:  # noqa: BLE001 - a user's code may raise anything
        message = f"cannot load {file}: {type(error).__name__}: {error}"
        raise JaqlError(message) from None
    for name, value in defined.items():
        is_own = not name.startswith("_") and getattr(value, "__module__", None) == module
        if callable(value) and (name in defined["__all__"] if "__all__" in defined else is_own):
            session.register(name, value)
