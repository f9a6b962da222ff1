"""Generated queries give one answer, however they are run. See `cases.SEEDS` for a long run."""

import os
import pickle
import subprocess
import sys

import duckdb
import pytest

from jaqldask import JaqlError, Session
from tests.properties import data
from tests.properties.cases import Case, lines, plainly, seeds

FLAVOURS = {"jsonl": "messy", "table": "messy", "parquet": "nested", "csv": "flat"}
LARGE = [("flat", "jsonl"), ("messy", "jsonl"), ("nested", "parquet"), ("flat", "csv")]


def fails(session, text, **tables):
    try:
        session.run(text, **tables)
    except JaqlError:
        return True
    return False


@pytest.mark.parametrize("seed", seeds(100))
def test_the_optimiser_keeps_the_answer(seed):
    case = Case(seed, "messy")
    with Session("sync") as session:
        case.check(lambda term: session.run(term.jaql, **case.tables))


@pytest.mark.parametrize("seed", seeds(40))
@pytest.mark.parametrize("format", FLAVOURS)
def test_files_in_any_splits_give_the_answer_of_arrays(format, seed, tmp_path):
    case = Case(f"{format} {seed}", FLAVOURS[format])
    files = case.in_files(format, tmp_path)
    with Session("sync", case.split_size(), optimize=case.random.random() < 0.8) as session:
        case.check(lambda term: session.run(files + term.jaql))


@pytest.mark.parametrize("seed", seeds(8))
def test_large_inputs_give_the_answer_of_arrays(seed, tmp_path):
    """Some paths are taken only past many thousands of rows or groups."""
    flavour, format = LARGE[seed % len(LARGE)]
    case = Case(f"large {seed}", flavour, sizes={"A": 20_000, "B": 3000})
    files = case.in_files(format, tmp_path)
    with Session("sync", case.random.choice([300_000, 10**8])) as session:
        case.check(lambda term: session.run(files + term.jaql))


@pytest.mark.parametrize("seed", seeds(120))
def test_arrow_after_decoding_keeps_the_answer(seed, tmp_path, arrow_at_any_size):
    flavour, format = LARGE[seed % len(LARGE)]
    case = Case(f"arrow {seed}", flavour)
    files = case.in_files(format, tmp_path)
    memory = case.random.choice([None, 20_000])
    with Session("sync", case.split_size(), memory_limit=memory, spill_dir=tmp_path) as session:
        case.check(lambda term: session.run(files + term.jaql))


@pytest.mark.parametrize("seed", seeds(8))
def test_spilling_keeps_the_answer(seed, tmp_path):
    case = Case(f"spill {seed}", "messy", sizes={"A": 5000, "B": 2500})
    files = case.in_files("jsonl", tmp_path)
    with Session("sync", "100kB", memory_limit=20_000, spill_dir=tmp_path) as session:
        case.check(lambda term: session.run(files + term.jaql))


@pytest.mark.parametrize("seed", seeds(4))
def test_every_scheduler_gives_the_same_answer(scheduler, seed, tmp_path):
    format = list(FLAVOURS)[seed % len(FLAVOURS)]
    case = Case(f"scheduler {seed}", FLAVOURS[format])
    files = case.in_files(format, tmp_path)
    with Session(scheduler, case.split_size(), workers=2) as session:
        case.check(lambda term: session.run(files + term.jaql))


@pytest.mark.parametrize("seed", seeds(20))
def test_a_lazy_bag_holds_the_answer(seed, tmp_path):
    case = Case(f"bag {seed}", "messy")
    files = case.in_files("jsonl", tmp_path)
    with Session("sync", case.split_size()) as session:
        case.check(lambda term: session.bag(files + term.jaql).compute(scheduler="sync"))


@pytest.mark.parametrize("seed", seeds(20))
def test_written_output_holds_the_answer(seed, tmp_path):
    case = Case(f"write {seed}", "messy")
    files = case.in_files("jsonl", tmp_path)
    out = str(tmp_path / case.random.choice(["parts", "one.jsonl"]))
    with Session("sync", case.split_size()) as session:
        case.check(
            lambda term: session.run(
                f"{files}{term.jaql} -> write(jsonl(out)); read(jsonl(out))", out=out
            )
        )


@pytest.mark.parametrize("seed", seeds(30))
@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_columns_are_written_as_rows_are(format, seed, tmp_path, arrow_at_any_size):
    flavour, source = LARGE[seed % len(LARGE)]
    case = Case(f"columns {seed}", flavour, length=1)
    files = case.in_files(source, tmp_path)

    def written(rows, optimize):
        text = f"{files}{rows} -> write({format}(out)); read({format}(out))"
        try:
            with Session("sync", case.split_size(), optimize=optimize) as session:
                return ascii(session.run(text, out=str(tmp_path / f"out.{format}")))
        except JaqlError as error:
            return error.message

    for rows in ["A", *[case.query.term.jaql] * (case.query.ordered and case.query.exact)]:
        assert written(rows, optimize=True) == written(rows, optimize=False), rows


@pytest.mark.parametrize("seed", seeds(40))
def test_the_plan_runs_and_gives_the_answer(seed, tmp_path):
    case = Case(f"explain {seed}", "messy")
    files = case.in_files("jsonl", tmp_path)
    with Session("sync", case.split_size()) as session:
        case.check(lambda term: session.run(session.explain(files + term.jaql)))


@pytest.mark.parametrize("seed", seeds(60))
def test_duckdb_gives_the_same_answer(seed, tmp_path):
    case = Case(f"sql {seed}", "flat", sql_only=True)
    files = case.in_files(case.random.choice(["jsonl", "csv", "parquet"]), tmp_path)
    with duckdb.connect() as database, Session("sync", case.split_size()) as session:
        for name, rows in case.tables.items():
            database.from_arrow(data.as_arrow(rows, "flat")).create(name)

        def by_duckdb(term):
            result = database.sql(term.sql)
            return [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]

        case.check(lambda term: session.run(files + term.jaql), by_duckdb)


@pytest.mark.parametrize("seed", seeds(60))
def test_a_value_of_the_wrong_type_is_met_in_files_as_in_arrays(seed, tmp_path):
    """The decoder expects a field's type to stay, and generated code relies on that."""
    case = Case(f"wrong {seed}", "messy", sizes={"A": 60, "B": 12}, length=1)
    for _ in range(case.random.choice([1, 3, 10])):
        row = case.random.choice(case.tables["A"])
        row[case.random.choice(list(data.NESTED))] = case.random.choice(data.INTRUDERS)
    files = case.in_files("jsonl", tmp_path)
    with Session("sync", case.split_size()) as session:
        try:
            plainly(case.query.term.jaql, **case.tables)
        except JaqlError:
            # The optimiser may skip the failing step, but must then do so wherever the rows are.
            assert fails(session, files + case.query.term.jaql) == fails(
                session, case.query.term.jaql, **case.tables
            ), case.query.term.jaql
        else:
            case.check(lambda term: session.run(files + term.jaql))


@pytest.mark.parametrize("hash_seed", ["0", "12345"])
def test_the_hash_seed_does_not_matter(hash_seed, tmp_path):
    cases, scripts = [Case(f"hash {seed}", "messy") for seed in seeds(15)[:200]], []
    for number, case in enumerate(cases):
        (folder := tmp_path / str(number)).mkdir()
        scripts.append((case.in_files("jsonl", folder) + case.query.term.jaql, case.split_size()))
    program = """if True:
        import pickle, sys, jaqldask
        scripts = pickle.load(sys.stdin.buffer)
        answers = [jaqldask.Session("sync", size).run(text) for text, size in scripts]
        pickle.dump(answers, sys.stdout.buffer)"""
    output = subprocess.check_output(
        [sys.executable, "-c", program],
        input=pickle.dumps(scripts),
        env=os.environ | {"PYTHONHASHSEED": hash_seed},
    )
    for case, answer in zip(cases, pickle.loads(output), strict=True):
        expected = plainly(case.query.term.jaql, **case.tables)
        assert lines(answer, case.query) == lines(expected, case.query), case.query.term.jaql
