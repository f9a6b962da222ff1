"""The `jaqldask` command and its options."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from jaqldask.cli.ending import ending
from jaqldask.cli.functions import register_file
from jaqldask.cli.output import FORMATS
from jaqldask.cli.running import Runner
from jaqldask.errors import JaqlError, mask_secrets
from jaqldask.runtime.settings import LOCAL_SCHEDULERS
from jaqldask.session.api import Session
from jaqldask.session.modules import read_script
from jaqldask.values.json_lines import decode_line

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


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
@click.option("-e", "--eval", "queries", multiple=True, metavar="QUERY", help="Run this text.")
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
    queries: tuple[str, ...],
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
    if len(words) > 1 + describing or bool(words) + len(queries) > 1:
        raise click.UsageError("give one script, or one -e QUERY, or describe LOCATION")
    if words == ("describe",):
        raise click.UsageError("describe needs a LOCATION")
    if describing and explain:
        raise click.UsageError("describe reads the data, so it cannot go with --explain")
    if sys.stdout is None:
        raise click.UsageError("stdout is closed; redirect it to /dev/null to drop the results")
    with ending(), ExitStack() as stack:
        session = stack.enter_context(_session(stack, **settings))
        for file in functions:
            register_file(session, file)
        runner = Runner(session, session.scope_with(var | json_var), form, explain, stats)
        if describing:
            runner.describe(words[1])
        elif queries:
            runner.run(queries[0])
        elif words and words != ("-",):
            runner.run(_script(words[0]), words[0])
        elif words or not (sys.stdin and sys.stdin.isatty()):
            runner.run(_piped_script(), "stdin")
        else:
            from jaqldask.cli.shell import Shell

            Shell(runner).run()


def _script(name: str) -> str:
    if not os.path.exists(name):
        raise click.UsageError(
            f"there is no script {mask_secrets(name)!r}; to run a query, put -e before it"
        )
    if os.path.isdir(name):
        raise click.UsageError(f"{name!r} is a folder; to see its data, put describe before it")
    return read_script(Path(name))


def _piped_script() -> str:
    if sys.stdin is None:
        raise click.UsageError("stdin is closed; give a script, or -e QUERY")
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise JaqlError("cannot read the script on stdin: it is not UTF-8 text") from None


def _session(stack: ExitStack, scheduler: Any, **settings: Any) -> Session:
    if scheduler and ":" in scheduler:
        from distributed import Client

        try:
            scheduler = stack.enter_context(Client(scheduler))
        except (OSError, ValueError) as error:
            raise JaqlError(f"cannot connect to the scheduler {scheduler}: {error}") from None
    elif scheduler and scheduler not in LOCAL_SCHEDULERS:
        raise click.UsageError(
            f"--scheduler must be {', '.join(LOCAL_SCHEDULERS)} or an address such as"
            f" tcp://host:8786, not {scheduler!r}"
        )
    try:
        return Session(scheduler, **settings)
    except (JaqlError, ValueError) as error:
        raise click.UsageError(mask_secrets(str(error))) from None
