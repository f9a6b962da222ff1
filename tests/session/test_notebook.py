import os
import shutil
import subprocess
from xml.etree import ElementTree

import nbformat
import pytest
from nbclient import NotebookClient

HOSTILE = "<img src=x onerror=\"document.title='attacked'\">"
CELLS = {
    "start": f"""
%load_ext jaqldask
import jaqldask, json, pathlib
rows = [{{"n": n, {HOSTILE!r}: {{"tags": [{{"text": {HOSTILE!r}}}]}}}} for n in range(30)]
count = 3
mine = jaqldask.Session("sync")
mine.register("shout", str.upper)
_ = pathlib.Path("a.jsonl").write_text("1")
""",
    "table": "%%jaql -n 2\nleast = 5; rows -> filter $.n >= least",
    "kept": "%%jaql -o total\nrows -> filter $.n >= least -> count()",
    "line": "value = %jaql total + $count\nprint(value)",
    "session": "%%jaql -s mine\nshout('a')",
    "plan": "%%jaql --plan\nread(jsonl('a.jsonl')) -> group by k = '<b>' + $.k into count($)",
    "error": "%%jaql\nrowz",
}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    cells = [nbformat.v4.new_code_cell(source) for source in CELLS.values()]
    folder = {"metadata": {"path": str(tmp_path_factory.mktemp("notebook"))}}
    notebook = nbformat.v4.new_notebook(cells=cells)
    NotebookClient(notebook, allow_errors=True, resources=folder).execute()
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}


def test_cells_share_variables_with_python(outputs):
    assert outputs["start"] == []
    assert outputs["kept"][0].data["text/plain"] == "25"
    assert outputs["line"][0].text == "28\n"
    assert outputs["session"][0].data["text/plain"] == '"A"'


def test_the_plan_is_a_picture(outputs):
    picture = ElementTree.fromstring(outputs["plan"][0].data["image/svg+xml"])
    assert picture.findall("{*}rect")
    assert not picture.findall(".//{*}b")


def test_an_error_shows_the_query_and_no_traceback(outputs):
    (error,) = outputs["error"]
    assert error.ename == "JaqlError"
    assert error.traceback[0].startswith("JaqlError: ")
    assert "    rowz" in error.traceback


def test_a_browser_shows_data_as_text(outputs, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium")
    page = tmp_path / "page.html"
    page.write_text(
        f"""<meta charset="utf-8">{outputs["table"][0].data["text/html"]}<script>
        const all = selector => [...document.querySelectorAll(selector)];
        onload = () => document.body.textContent = [
            "title=" + document.title,
            "images=" + all("img").length,
            "rows=" + all(".jaql > table > tbody > tr").map(row => row.cells[0].innerText),
            "nested=" + all("td td td").filter(c => /^<img/.test(c.innerText)).length,
        ].join(" ");
        </script>"""
    )
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    command = [browser, *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={tmp_path}/profile", page.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert "title= images=0 rows=5,6 nested=2" in shown
