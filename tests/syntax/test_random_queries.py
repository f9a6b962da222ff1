"""The optimiser, a printed plan and reading from a file all leave a query's answer as it was."""

import json

import pytest

from jaqldask import JaqlError, Session, dumps
from tests.syntax.queries import Queries


@pytest.mark.parametrize("batch", range(4))
def test_every_route_gives_one_answer(batch, tmp_path):
    plain, optimised = Session("sync", optimize=False), Session("sync", split_size=100)
    path, answered = tmp_path / "rows.jsonl", 0
    for seed in range(batch * 20, batch * 20 + 20):
        queries = Queries(seed)
        rows, query = queries.rows(), queries.query("rows", 4)
        try:
            expected = dumps(plain.run(query, data=rows))
        except JaqlError:
            continue
        answered += 1
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        assert dumps(optimised.run(query, data=rows)) == expected, query
        assert dumps(plain.run(optimised.explain(query, data=rows), data=rows)) == expected, query
        from_file = f"(data = read(jsonl(path)), {query})"
        assert dumps(optimised.run(from_file, path=str(path))) == expected, query
    assert answered > 15
