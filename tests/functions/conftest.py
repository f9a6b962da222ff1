import pytest

import jaqldask


@pytest.fixture
def check():
    """Checks a query against its printed result, or against `error: part of the message`."""

    def check(query, expected, **variables):
        if expected.startswith("error: "):
            with pytest.raises(jaqldask.JaqlError) as raised:
                jaqldask.run(query, **variables)
            assert expected.removeprefix("error: ") in raised.value.message
        else:
            assert jaqldask.dumps(jaqldask.run(query, **variables)) == expected

    return check
