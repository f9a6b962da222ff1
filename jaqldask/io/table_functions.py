"""Built-ins that describe tables."""

from __future__ import annotations

from jaqldask.errors import JaqlError
from jaqldask.functions.declare import Effect, builtin
from jaqldask.io.descriptor import side_options
from jaqldask.values.types import Record


@builtin("tableInfo", effects=Effect.READS)
def table_info(location: str | Record, options: Record | None = None) -> Record:
    """The `schema`, `storage` hint, `sort` order, column `groups` and `rows` of a table.

    It reads only the manifest. A `table` descriptor may stand for the location.

    jaql> tableInfo([{a: 1, b: 2}] -> write(table('pairs', {storage: '[b]', sort: 'a desc'})))
    {"schema": null, "storage": "[b]", "sort": "a desc", "comparator": null,
     "groups": {"group-0": ["b"], "group-1": ["a"]}, "rows": 1}
    """
    # The classes of a manifest take a few milliseconds to build, which other queries need not pay.
    from jaqldask.io.table.connector import tables_at
    from jaqldask.io.table.grammar import path_text, sort_text
    from jaqldask.io.table.tagged import untag

    if isinstance(location, dict):
        options = side_options(location, "inoptions") | (options or {})
        location = location.get("location", {})
    tables = tables_at(location, options or {}) if isinstance(location, str) else []
    if len(tables) != 1:
        raise JaqlError("tableInfo needs the location of exactly one table")
    manifest = tables[0].manifest
    groups: dict[str, list[str]] = {}
    for path, column in manifest.row.columns():
        groups.setdefault(column.group, []).append(path_text(path))
    return {
        "schema": untag(manifest.schema),
        "storage": manifest.storage or None,
        "sort": sort_text(manifest.sort) or None,
        "comparator": manifest.comparator,
        "groups": {name: groups[name] for name in sorted(groups, key=lambda n: (len(n), n))},
        "rows": manifest.rows,
    }
