"""External programs. A command is split at blanks and runs without a shell, on lines of UTF-8.

A program that fails is an error, but status 1 with nothing on stderr, grep's "no match", is not.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from jaqldask.errors import JaqlError, suggest
from jaqldask.functions.checks import elements, wrong
from jaqldask.functions.declare import Effect, builtin
from jaqldask.functions.hashes import utf8
from jaqldask.functions.signature import bind
from jaqldask.values.text import dumps, text_of
from jaqldask.values.types import Function, Record, Value

_COMPLAINT_BYTES = 2000
_SETTINGS = ("cmd", "mode", "perPartition")


def _run(command: str, lines: Iterable[str]) -> Iterator[str]:
    import subprocess
    from tempfile import TemporaryFile

    if not (words := command.split()):
        raise JaqlError("the command to run is empty")
    # Files, unlike pipes, cannot fill up and stall the program while we read its output.
    with TemporaryFile() as stdin, TemporaryFile() as stderr:
        try:
            stdin.writelines(utf8(line) + b"\n" for line in lines)
            stdin.seek(0)
            process = subprocess.Popen(words, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr)
        except (OSError, ValueError) as error:
            raise JaqlError(f"cannot run {words[0]}: {error}") from None
        with process:
            try:
                for line in process.stdout or ():
                    yield line.decode().removesuffix("\n").removesuffix("\r")
                status = process.wait()
            except UnicodeDecodeError:
                raise JaqlError(f"the output of {words[0]} is not UTF-8") from None
            finally:
                process.kill()
        stderr.seek(max(stderr.seek(0, 2) - _COMPLAINT_BYTES, 0))
        complaint = stderr.read().decode(errors="replace")
    if status != 0 and (status != 1 or complaint):
        raise JaqlError(f"{words[0]} failed with status {status}", detail=complaint or None)


def _only_strings(values: Iterable[Value]) -> Iterator[str]:
    for value in values:
        if type(value) is str:
            yield value
        elif value is not None:
            raise wrong("exec", "strings", value, "toString(x) gives the text of any value")


@builtin("exec", effects=Effect.CALLS)
def execute(strings: Iterable[Value] | None, command: str) -> Iterator[Value] | None:
    """Runs a command with the strings as its input lines, and gives its output lines.

    jaql> ['pear', null, 'apple'] -> exec('sort')
    ["apple", "pear"]
    """
    return None if strings is None else _run(command, _only_strings(strings))


class Program(Function):
    def __init__(self, command: str, mode: str) -> None:
        self.command = command
        self.mode = mode

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return ("input",)

    def __call__(self, /, *arguments: Value, **named: Value) -> Value:
        given = bind("externalfn", self.parameter_names, 1, arguments, named.items())[0]
        if self.mode == "streaming":
            lines: Iterable[str] = map(text_of, elements(given, "the input of a streaming program"))
        else:
            lines = [" ".join(map(text_of, given)) if type(given) is list else text_of(given)]
        return list(_run(self.command, lines))

    def text(self) -> str:
        return f"system::externalfn({dumps({'cmd': self.command, 'mode': self.mode})})"


@builtin("externalfn", effects=Effect.CALLS)
def external_function(settings: Record) -> Function:
    """A function that runs `settings.cmd` on each call, and gives its output lines.

    With `mode: 'streaming'` it takes an array, and sends each element's text as a line. With
    `mode: 'push'` it sends one value's text, an array being joined by blanks. To run a program
    once for each partition, pass the function to `perPartition`.

    jaql> sorted = externalfn({cmd: 'sort', mode: 'streaming'})
    jaql> [2, 1] -> sorted()
    ["1", "2"]
    """
    command, mode = settings.get("cmd"), settings.get("mode")
    stray = next((name for name in settings if name not in _SETTINGS), "")
    if type(command) is not str or not command.strip():
        raise wrong("externalfn", "a command for cmd", command, suggest(stray, _SETTINGS))
    if mode not in ("streaming", "push"):
        raise wrong("externalfn", "'streaming' or 'push' for mode", mode, suggest(stray, _SETTINGS))
    return Program(command, mode)
