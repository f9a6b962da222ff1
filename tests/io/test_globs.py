"""Which files a location means."""

import pytest

import jaqldask
from jaqldask import JaqlError

NAMES = ["a1", "a2", "ab", "b1", "d/a1", "d/e/a3", "d/e/c", "run[1]", "run1", "x,y", "d-e"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [*NAMES, "_SUCCESS", ".hidden", "d/_tmp/a9", "d/.a8"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{name}\n")
    return tmp_path


def read(location):
    return jaqldask.run("read(lines(f))", f=location)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("a?", "a1 a2 ab"),
        ("*1", "a1 b1 run1"),
        ("a[1-2]", "a1 a2"),
        ("a[^1]", "a2 ab"),
        ("a[!1]", "a1"),
        ("{b1,a1}", "a1 b1"),
        ("{a1,a*,nothing}", "a1 a2 ab"),
        ("{d/{a1,e/c},b?}", "b1 d/a1 d/e/c"),
        ("b1,a1", "b1 a1"),
        (["b1", "a?", "b1"], "b1 a1 a2 ab b1"),
        ("**/a?", "a1 a2 ab d/a1 d/e/a3"),
        ("d/**", "d/a1 d/e/a3 d/e/c"),
        ("d*", "d/a1 d/e/a3 d/e/c d-e"),
        ("./d/", "d/a1 d/e/a3 d/e/c"),
        ("*/*/c", "d/e/c"),
        ("d/../a[1]", "a1"),
        ("run[1]", "run[1]"),
        (r"ru?\[1\]", "run[1]"),
        ("run*", "run1 run[1]"),
        ("x,y", "x,y"),
        ("_SUCCESS", "_SUCCESS"),
        (".h*", ".hidden"),
    ],
)
def test_patterns(pattern, expected):
    assert read(pattern) == expected.split()


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("z*", "no file matches"),
        ("a1,z*", "no file matches"),
        (["a1", "z"], "no file or folder"),
        ("a11", "did you mean a1"),
        ("a[1", r"\[ with no \]"),
        ("{a1", "{ with no }"),
        ("a[9-1]", "backwards range"),
        ("a\\", "ends in a backslash"),
        ("{a,b}" * 30, "more than 100,000"),
        ("", "cannot be empty"),
        (7, "a location is a string"),
    ],
)
def test_bad_locations(pattern, message):
    with pytest.raises(JaqlError, match=message):
        read(pattern)


def test_many_stars_end_quickly(folder):
    (folder / ("a" * 200)).touch()
    assert jaqldask.run("ls(f)", f="*a" * 50 + "*z") == []


def test_an_alternative_may_be_a_whole_path(folder):
    assert read(f"{{{folder}/b1,file://{folder}/a1}}") == ["a1", "b1"]


def test_the_working_folder_is_no_pattern(folder, monkeypatch):
    (folder / "d").rename(folder / "d[x]{")
    monkeypatch.chdir(folder / "d[x]{")
    assert read("a*") == ["d/a1"]


def test_ls_gives_matches_and_does_not_open_folders(folder):
    listing = jaqldask.run("ls('{d,a1}')")
    assert [(each["path"], each["length"]) for each in listing] == [
        (f"{folder}/a1", 3),
        (f"{folder}/d", 0),
    ]
    assert listing[0]["modifyTime"].timestamp() == pytest.approx((folder / "a1").stat().st_mtime)
    assert jaqldask.run("ls('z*')") == []


def test_a_loop_of_links_is_an_error(folder):
    (folder / "d/e/up").symlink_to(folder / "d")
    with pytest.raises(JaqlError, match="cannot list"):
        read("d")


def test_many_small_files_come_in_name_order(folder):
    (folder / "many").mkdir()
    for number in range(3000):
        (folder / f"many/{number:04}.jsonl").write_text(f"{number}\n")
    assert jaqldask.run("read(jsonl('many'))") == list(range(3000))
