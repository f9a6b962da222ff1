"""Runs the examples of the README and the manual, each page top to bottom in an empty folder.

A `jaql` block holds `jaql> statement` lines, continued by `....> `. What follows a statement is
its result as `dumps` prints it, or `error: text`, or nothing if the result is not checked.
A `python` block is executed; the blocks of one page share their variables.
"""

import re
from pathlib import Path

import pytest

import jaqldask

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(?P<language>\S*)\n(?P<body>.*?)^```$", re.MULTILINE | re.DOTALL)
EXAMPLE = re.compile(
    r"^jaql> (?P<statement>.*\n(?:\.{4}>.*\n)*)(?P<result>(?:(?!jaql> ).*\n)*)", re.MULTILINE
)
LINK = re.compile(r"\]\((?!\w+:|#)([^)#\s]+)")


def page_name(page):
    return page.relative_to(ROOT).as_posix()


def without_whitespace(text):
    return "".join(text.split())


def check_example(session, example):
    statement = re.sub(r"^\.{4}> ?", "", example["statement"], flags=re.MULTILINE)
    expected = example["result"].strip()
    if expected.startswith("error:"):
        with pytest.raises(jaqldask.JaqlError) as failure:
            session.run(statement)
        message = without_whitespace(expected.removeprefix("error:"))
        assert message in without_whitespace(str(failure.value)), statement
        return
    result = session.run(statement)
    if expected:
        assert without_whitespace(jaqldask.dumps(result)) == without_whitespace(expected), statement


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_examples_give_the_results_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    session = jaqldask.Session()
    variables = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block["language"] == "python":
            lines_above = "\n" * text.count("\n", 0, block.start("body"))
            exec(compile(lines_above + block["body"], page, "exec"), variables)
        elif block["language"] == "jaql":
            assert block["body"].startswith("jaql> "), f"a block without a prompt:\n{block[0]}"
            for example in EXAMPLE.finditer(block["body"]):
                check_example(session, example)


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_to_files(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [link for link in LINK.findall(prose) if not (page.parent / link).exists()] == []


def test_the_translations_from_other_tools_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / "coming-from.md").read_text(encoding="utf-8")
    queries = re.findall(r"^\| `.*` \| `(.*)` \|$", text, flags=re.MULTILINE)
    rows = [{"b": 2, "s": "x", "xs": [1, 2]}]
    jaqldask.run("rows -> write(jsonl('t.jsonl'))", rows=rows)
    assert queries
    for query in queries:
        assert jaqldask.run(query, t=rows, u=rows) is not None, query
