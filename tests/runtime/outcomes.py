from jaqldask import JaqlError, dumps


def outcome(session, query, **variables):
    """The answer as text, which tells 1 from 1.0 and true; or that the query failed."""
    try:
        return dumps(session.run(query, **variables))
    except JaqlError:
        return "error"
