"""Which tables a query reads."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any

import duckdb

from daygate.store.sql import Connection

_NAME = re.compile(r'"((?:[^"]|"")+)"|(\w+)|(.)', re.DOTALL)
_BEFORE_A_TABLE = {"from", "join", "pivot", "pivot_wider", "unpivot", "pivot_longer"}
_MAKE_ROWS = {"range", "generate_series", "unnest"}
_UNSTEADY = re.compile(
    r"(?i)now|today|age|ago|(get_)?current_\w+|localtime(stamp)?|transaction_timestamp|random|\w*uuid(v\d)?"
)
_ENDS_A_FROM = {"select", "on", "using", "where", "group", "order", "having", "qualify", "limit"}


def tables_read(connection: Connection, query: str) -> set[str]:
    """Their names, case-folded. Raises DuckDB's own error for a query that does not parse."""
    connection.extract_statements(query)
    tree = _tree_of(connection, query)
    # DuckDB has no syntax tree to give for a PIVOT whose columns come from the data.
    return set(_in_tokens(query) if tree["error"] else _in_tree(tree["statements"], frozenset()))


def is_repeatable(connection: Connection, query: str, tables: Collection[str]) -> bool:
    """Whether a query goes by these tables alone, and not by a file, the clock or chance."""
    tree = _tree_of(connection, query)
    if tree["error"] or not set(_in_tree(tree["statements"], frozenset())) <= {*map(str.casefold, tables)}:
        return False
    return not any(map(_may_vary, _nodes(tree["statements"])))


def has_open_pivot(connection: Connection, query: str) -> bool:
    """Whether some of a query's columns come from its data, as those of a PIVOT with no IN list do."""
    return any(statement.type.name == "MULTI" for statement in connection.extract_statements(query))


def _tree_of(connection: Connection, query: str) -> Any:
    return json.loads(connection.execute("select json_serialize_sql(?)", [query]).fetchall()[0][0])


def _nodes(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _nodes(child)


def _may_vary(node: dict[str, Any]) -> bool:
    if node.get("type") == "TABLE_FUNCTION":
        return node["function"].get("function_name", "").lower() not in _MAKE_ROWS
    names = [node.get("function_name", ""), *node.get("column_names", ())]
    return bool(node.get("sample")) or any(_UNSTEADY.fullmatch(name) for name in names)


def _in_tree(node: Any, local: frozenset[str]) -> Iterator[str]:
    """`local` holds the names that a WITH has defined at this point."""
    if isinstance(node, list):
        for item in node:
            yield from _in_tree(item, local)
    elif isinstance(node, dict):
        if node.get("type") == "BASE_TABLE" and (name := node["table_name"].casefold()) not in local:
            yield name
        if node.get("type") == "RECURSIVE_CTE_NODE":
            local |= {node["cte_name"].casefold()}
        for definition in node.get("cte_map", {}).get("map", ()):
            yield from _in_tree(definition["value"], local)
            local |= {definition["key"].casefold()}
        yield from _in_tree([value for key, value in node.items() if key != "cte_map"], local)


def _in_tokens(query: str) -> Iterator[str]:
    encoded = query.encode()  # Token positions count bytes.
    matches = (_NAME.match(encoded[start:].decode()) for start, _ in duckdb.tokenize(query))
    words = [((match[1] or "").replace('""', '"') or match[0]).casefold() for match in matches if match]
    defined = {
        name for name, *after in zip(words, words[1:], words[2:], strict=False) if after == ["as", "("]
    }
    in_from = False
    for before, word in pairwise(words):
        in_from = before == "from" or (in_from and before not in _ENDS_A_FROM)
        if (before in _BEFORE_A_TABLE or (in_from and before in ",.")) and word not in defined:
            yield word
