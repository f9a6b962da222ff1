import sys

import pytest

import jaqldask


@pytest.fixture
def program(tmp_path):
    """The command that runs some Python."""

    def command(source):
        script = tmp_path / "program.py"
        script.write_text(f"import sys\n{source}")
        return f"{sys.executable} -S {script}"

    return command


def test_more_input_and_output_than_a_pipe_holds():
    lines = [f"é {number}" for number in range(50_000)]
    assert jaqldask.run("lines -> exec('cat')", lines=lines) == lines


def test_a_program_may_leave_its_input_unread(check):
    check("range(50000) -> transform toString($) -> exec('head -n 1')", '["0"]')


def test_there_is_no_shell(check):
    check("[] -> exec('echo $HOME; ls *')", '["$HOME; ls *"]')


def test_no_match_in_grep_is_no_failure(check):
    check("['a'] -> exec('grep b')", "[]")


def test_a_failure_shows_the_complaint(program):
    with pytest.raises(jaqldask.JaqlError, match=r"(?s)failed with status 1.*out of paper"):
        jaqldask.run("[] -> exec(command)", command=program("sys.exit('out of paper')"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("print('half'); sys.exit(3)", "failed with status 3"),
        (r"sys.stdout.buffer.write(b'\xff')", "is not UTF-8"),
    ],
)
def test_bad_output_is_an_error(check, program, source, message):
    check("[] -> exec(command)", f"error: {message}", command=program(source))


def test_a_missing_program_is_an_error(check, tmp_path):
    check("[] -> exec(command)", "error: cannot run", command=str(tmp_path / "missing"))


def test_the_modes_of_externalfn(check):
    check("externalfn({cmd: 'cat', mode: 'streaming'})([1, 'a'])", '["1", "a"]')
    check("externalfn({cmd: 'cat', mode: 'push'})([1, 'a'])", '["1 a"]')
    check("externalfn({cmd: 'cat'})", "error: 'streaming' or 'push'")
