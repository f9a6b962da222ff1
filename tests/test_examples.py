"""Runs each example as a user would, from an empty folder."""

import json
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parent.parent / "examples"
REVENUE = [
    "{'plan': 'free', 'orders': 18000, 'cents': 4500000}",
    "{'plan': 'team', 'orders': 2000, 'cents': 490000}",
]
EXPECTED_LINES = {
    "cluster.py": REVENUE,
    "dask_pipeline.py": [
        "3000 orders, 1000000 cents, lines by product: [('a', 1000), ('b', 2000), ('c', 3000)]"
    ],
    "logs.py": [
        "{'path': '/checkout', 'errors': 235}",
        "{'service': 'payments', 'calls': 4025, 'mean': 197, 'worst': 400}",
        "{'country': 'unknown', 'requests': 1837}",
    ],
    "model.py": ["rent = 200 + 12 * area", "overpriced: [7, 1007, 2007]"],
    "ratings.py": [
        "user 1: 20 ratings, 1 to 1, 1.00 +- 0.00",
        "user 5: 100 ratings, 1 to 5, 3.02 +- 1.47",
        "280 ratings from users [2, 3, 4, 5]",
    ],
}


def output_lines(*arguments, folder):
    command = [sys.executable, *map(str, arguments)]
    output = subprocess.check_output(command, cwd=folder, stdin=subprocess.DEVNULL, text=True)
    return [line.strip() for line in output.splitlines()]


@pytest.mark.parametrize("name", EXPECTED_LINES)
def test_a_script_prints_its_findings_and_leaves_no_files(name, tmp_path):
    assert set(EXPECTED_LINES[name]) <= set(output_lines(EXAMPLES / name, folder=tmp_path))
    assert list(tmp_path.iterdir()) == []


def test_the_cluster_example_uses_a_running_cluster(cluster, tmp_path):
    arguments = [EXAMPLES / "cluster.py", cluster.scheduler.address, tmp_path]
    assert output_lines(*arguments, folder=tmp_path) == REVENUE


def test_the_queries_of_the_2008_talk(tmp_path):
    arguments = ["-m", "jaqldask", "--format", "jsonl", EXAMPLES / "books.jaql"]
    reviewed = [
        {"author": "J. K. Rowling", "title": "Chamber of Secrets"},
        {"author": "R. L. Stine", "title": "Monster Blood IV"},
    ]
    assert [json.loads(line) for line in output_lines(*arguments, folder=tmp_path)] == [
        *reviewed,
        *reviewed,
        {"title": "Chamber of Secrets", "prices": [10.99, 6.75]},
        {"title": "Deathly Hallows", "prices": [6.5]},
        {"title": "Monster Blood IV", "prices": [3.43]},
        {"region": "east", "stddev": 0.0},
        {"region": "west", "stddev": 1.5},
    ]


def test_the_notebook(tmp_path):
    notebook = nbformat.read(EXAMPLES / "notebook.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": str(tmp_path)}}).execute()
    table, *_, printed, plan = [out for cell in notebook.cells for out in cell.get("outputs", [])]
    assert "Bo &lt;b&gt;" in table.data["text/html"]
    assert printed.text == "best seller: pen\n"
    assert "image/svg+xml" in plan.data


def test_every_example_has_a_test():
    # tests/io/test_plugins.py runs the plug-in.
    tested = {*EXPECTED_LINES, "books.jaql", "notebook.ipynb", "plugin.py"}
    assert {path.name for path in EXAMPLES.glob("[!.]*.*")} == tested
