"""A table that the user's own function computes."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daygate.calendar import Period
from daygate.config.functions import Function
from daygate.errors import DaygateError, Fault, explain
from daygate.store.sql import Connection, fetch, identifier

if TYPE_CHECKING:
    import pyarrow as pa


def parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """By case-folded name, as tables are."""
    return {name.casefold(): value for name, value in inspect.signature(function).parameters.items()}


def call(
    connection: Connection, name: Function, needs: Sequence[str], root: Path, period: Period
) -> "pa.Table":
    import pyarrow as pa

    from daygate.store.results import tables_from

    function = name.load(root)
    wanted = parameters(function)
    arguments: dict[str, object] = {
        wanted[key].name: day for key, day in period.parameters.items() if key in wanted
    }
    try:
        for table in needs:
            parameter = wanted[table.casefold()]
            arguments[parameter.name] = _as_annotated(
                fetch(connection.sql(f"from {identifier(table)}")), parameter
            )
        return pa.concat_tables(tables_from(function(**arguments), name))
    except DaygateError:
        raise
    except (Exception, SystemExit) as error:
        raise Fault(f"{name} failed. {explain(error)}") from error


def _as_annotated(table: "pa.Table", parameter: inspect.Parameter) -> object:
    """An Arrow table, unless the parameter asks for a pandas DataFrame or a list of dicts."""
    annotation = str(parameter.annotation).removeprefix("<class '").removeprefix("typing.").casefold()
    if annotation.startswith(("pd.", "pandas.", "dataframe")):
        return table.to_pandas()
    return table.to_pylist() if annotation.startswith("list") else table
