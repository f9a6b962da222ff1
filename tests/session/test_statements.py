import json
import re

import pytest

import jaqldask
from jaqldask import JaqlError, Session


@pytest.fixture
def jaql():
    with Session(scheduler="sync") as session:
        yield session


@pytest.fixture
def calls(jaql):
    made = []
    jaql.register("tick", lambda: made.append(1) or len(made))
    return made


@pytest.mark.parametrize(
    ("script", "result"),
    [
        ("", None),
        ("1; 2;", 2),
        ("x = 1", None),
        ("p = 1; q = p; p = 2; [p, q]", [2, 1]),
        ("x = 1; x = x + 1; x := x * 5; x", 10),
        ("x#1 = 1; x#2 = 2; [x#1, x]", [1, 2]),
        ("x = 1; (x = 2, [x, ::x])", [2, 1]),
        ("count = fn(a) 0; [count([1]), system::count([1])]", [0, 1]),
        ("x: long = 3; y: string := 'a'; [x, y]", [3, "a"]),
        ("f := fn(a) a + 1; [1, 2] -> transform f($)", [2, 3]),
        ("extern e := 1; twice = e * 2; e := 4; twice", 8),
        ("extern e := 1; extern e := 2; e", 1),
        ("extern e; extern e: long := 2; e", 2),
        ("x = 5; extern x: long := 1; x", 5),
        ("1; quit; nonsense (", None),
        ("a = 1; b := [{}]; listVariables() -> filter $.isTable -> transform $.var", ["b"]),
    ],
)
def test_result(jaql, script, result):
    assert jaql.run(script) == result


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("x: long := 'a'", "must match schema long"),
        ("x: long = 'a'; x", "long"),
        ("extern e; e", "has no value"),
        ("extern e; e = 1", "is an extern"),
        ("extern e: long; e := 'a'", "must match"),
        ("extern e: long; extern e: string", "cannot change"),
        ("extern e := 1; extern e: string", "must match"),
        ("extern e := 1; materialize e", "cannot be materialized"),
        ("x = missing", "missing"),
    ],
)
def test_error(jaql, script, message):
    with pytest.raises(JaqlError, match=message) as caught:
        jaql.run(script)
    assert caught.value.site


def test_a_lazy_variable_is_evaluated_once_for_each_statement(jaql, calls):
    jaql.run("x = tick(); y = [x, x]")
    assert not calls
    assert jaql.run("[y, [1, 2] -> transform x]") == [[1, 1], [1, 1]]
    assert jaql.run("x") == 2


def test_materialize_freezes_for_earlier_definitions(jaql, calls):
    assert jaql.run("x = tick(); y = x; materialize x; materialize x; y; [x, y]") == [1, 1]
    assert len(calls) == 1


def test_a_failed_assignment_declares_a_variable_without_a_value(jaql):
    with pytest.raises(JaqlError):
        jaql.run("x: long := 'a'")
    jaql.run("y = x")
    with pytest.raises(JaqlError, match="x has no value"):
        jaql.run("y")


def test_a_failed_assignment_leaves_an_extern_alone(jaql):
    with pytest.raises(JaqlError):
        jaql.run("extern e: long := 1; e := 'a'")
    assert jaql.run("e") == 1


def test_statements_before_a_syntax_error_run(jaql, calls):
    with pytest.raises(JaqlError):
        jaql.run("tick(); (;")
    assert calls == [1]


def test_a_long_chain_of_definitions(jaql):
    assert jaql.run("x = 0;" + "x = x + 1;" * 300 + "x") == 300


def test_passed_variables_last_for_one_call(jaql):
    assert jaql.run("kept = text; [text, $text]", text="'; quit") == ["'; quit"] * 2
    assert jaql.run("kept") == "'; quit"
    with pytest.raises(JaqlError, match="text"):
        jaql.run("text")


def test_passed_variables_hide_older_ones_and_fill_externs(jaql):
    jaql.run("x = 1")
    assert jaql.run("x", x=2) == 2
    assert jaql.run("x") == 1
    assert jaql.run("x = x + 1; x", x=5) == 6
    assert jaql.run("extern n: long := 1; n", n=7) == 7


def test_a_lazy_read_sees_the_file_as_it_is_now(jaql, tmp_path):
    file = tmp_path / "rows.jsonl"
    file.write_text("1\n")
    jaql.run("now = read(jsonl(path)); before := now", path=file)
    file.write_text("2\n")
    assert jaql.run("[before, now]") == [[1], [2]]


def test_explain_runs_nothing_and_its_text_gives_the_same_result(jaql, calls, tmp_path):
    script = """
        [1, 2] -> write(jsonl(path));
        extern step: long := 10;
        n := tick();
        rows = read(jsonl(path));
        rows -> transform $ * step + n
    """
    plan = jaql.explain(script, path=tmp_path / "out.jsonl")
    assert not calls
    assert not list(tmp_path.iterdir())
    assert jaql.run("listVariables()") == []
    assert jaql.run(plan, path=tmp_path / "out.jsonl") == [11, 21]


def test_explain_spells_out_a_value_that_lost_its_name(jaql):
    jaql.run("x := 1; old = x; x := 2")
    assert jaql.run(jaql.run("explain [old, x]")) == [1, 2]


def test_the_module_level_functions():
    assert json.loads(jaqldask.dumps(jaqldask.run("{a: [n]}", n=1))) == {"a": [1]}
    assert isinstance(jaqldask.run("schema long"), jaqldask.Schema)
    assert isinstance(jaqldask.run("fn(x) x"), jaqldask.Function)


@pytest.fixture
def modules(tmp_path):
    files = {
        "units.jaql": "_base = 10; kilo = _base * 100; where = [_packageName, _moduleName];",
        "counted.jaql": "n := tick();",
        "nosy.jaql": "seen = mine;",
        "ping.jaql": "import pong;",
        "pong.jaql": "import ping;",
        "geo/_geo.jaql": "tick();",
        "geo/geo.jaql": "kind = 'package';",
        "geo/units.jaql": "kilo = 'near';",
        "geo/deep/map.jaql": """
            import units; import ::units as far; both = [units::kilo, far::kilo, _packageName];
        """,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    made = []
    with Session(scheduler="sync", module_path=[tmp_path]) as session:
        session.register("tick", lambda: made.append(1) or len(made))
        yield session


@pytest.mark.parametrize(
    ("script", "result"),
    [
        ("import units; [units::kilo, units::_base]", [1000, 10]),
        ("import units as u (kilo); [kilo, u::where]", [1000, ["", "units"]]),
        ("import units (*); kilo", 1000),
        ("import geo; geo::kind", "package"),
        ("import geo::deep::map; map::both", ["near", 1000, "geo::deep"]),
        ("import counted; import counted as again; [again::n, tick()]", [1, 2]),
        ("import geo::units; import geo::deep::map; tick()", 2),
    ],
)
def test_import(modules, script, result):
    assert modules.run(script) == result


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("import nowhere", "no module nowhere"),
        ("import units (kilos)", "did you mean kilo?"),
        ("import units (*); _base", "_base"),
        ("mine = 1; import nosy", "nosy.jaql, line 1"),
        ("import ping", "imports itself"),
    ],
)
def test_import_error(modules, script, message):
    with pytest.raises(JaqlError, match=re.escape(message)):
        modules.run(script)


def test_the_module_path_comes_from_the_environment(tmp_path, monkeypatch):
    (tmp_path / "m.jaql").write_text("x = 3")
    monkeypatch.setenv("JAQL_PATH", f"{tmp_path}/none:{tmp_path}")
    assert jaqldask.run("import m; m::x") == 3
