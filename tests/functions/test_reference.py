"""The function reference is complete, current and true."""

import inspect
import re
import subprocess
import sys

import pytest

import jaqldask
from docs import generate_functions
from jaqldask.functions.library import BUILTINS, FAMILIES

MODULES = {family.__name__ for family in FAMILIES} - {"jaqldask.functions.internal"}
NAMES = sorted({each.name for each in BUILTINS.values() if each.declaration.__module__ in MODULES})


def squeezed(text):
    return "".join(text.split())


@pytest.mark.parametrize("name", NAMES)
def test_the_examples_hold_on_their_own(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prose, *examples = re.split(r"(?m)^jaql> ", inspect.getdoc(BUILTINS[name].declaration))
    assert prose.strip()
    assert examples
    session = jaqldask.Session(scheduler="sync")
    for example in examples:
        query, _, expected = example.replace("\n....>", " ").partition("\n")
        if expected.startswith("error: "):
            with pytest.raises(jaqldask.JaqlError) as raised:
                session.run(query)
            assert expected.removeprefix("error: ").strip() in raised.value.message
        else:
            printed = jaqldask.dumps(session.run(query))
            assert squeezed(expected) in ("", squeezed(printed))


def test_the_page_is_current():
    current = generate_functions.PAGE.read_text(encoding="utf-8") == generate_functions.page()
    assert current, "run python docs/generate_functions.py"


def test_the_library_loads_no_slow_library():
    script = "import sys, jaqldask.functions.library; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"dask", "fsspec", "lxml", "numpy", "pyarrow", "regex", "zoneinfo"} & set(loaded)
