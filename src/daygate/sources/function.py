"""A function of the user's own, for whatever no other kind can reach."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from daygate.config.sources import DATE_NAMES, PythonSourceConfig
from daygate.context import Context
from daygate.errors import DaygateError, Fault, Refused, Transient, explain
from daygate.sources.arrays import from_values
from daygate.sources.settling import settled

_CHUNK_ROWS = 16_384


def dates_asked_for(spec: PythonSourceConfig, root: Path) -> list[str]:
    """Those of `date`, `start` and `end` that the function has as parameters."""
    parameters = inspect.signature(_load(spec, root)).parameters
    return [name for name in DATE_NAMES if name in parameters]


def _load(spec: PythonSourceConfig, root: Path) -> Callable[..., Any]:
    function = spec.python.load(root)
    if not callable(function):
        raise Fault(f"{spec.python} is not a function.")
    return function


class FunctionSource:
    def __init__(self, spec: PythonSourceConfig, context: Context) -> None:
        self._spec = spec
        self._context = context

    def read(self) -> Iterator[pa.Table]:
        return settled(self._chunks(), dates_in_text=not self._spec.columns)

    def may_be_fresh(self) -> bool:
        return True

    def check(self) -> None:
        self._bound_call()

    def _bound_call(self) -> Callable[[], Any]:
        function = _load(self._spec, self._context.root)
        names = dates_asked_for(self._spec, self._context.root)
        dates = {name: self._context.period.parameters[name] for name in names}
        try:
            inspect.signature(function).bind(**dates)
        except TypeError as error:
            raise Fault(f"{self._spec.python} can be given only date, start and end: {error}.") from None
        return lambda: function(**dates)

    def _chunks(self) -> Iterator[pa.Table]:
        call, has_columns = self._bound_call(), False
        with self._blamed():
            for chunk in self._tables(call()):
                if len(set(chunk.column_names)) < chunk.num_columns:
                    raise Refused(f"{self._spec.python} gave a table in which two columns have one name.")
                has_columns = has_columns or chunk.num_columns > 0
                yield chunk
        if not has_columns:
            # No rows show no columns, which is not the same as columns that have gone.
            names = self._spec.columns or ([self._spec.fresh] if self._spec.fresh else [])
            yield pa.table({name: pa.nulls(0) for name in names})

    def _tables(self, result: Any) -> Iterator[pa.Table]:
        if hasattr(result, "__arrow_c_stream__"):
            stream = pa.RecordBatchReader.from_stream(result)
            yield stream.schema.empty_table()
            yield from (pa.table(batch) for batch in stream)
        elif isinstance(result, Mapping) and all(isinstance(values, list) for values in result.values()):
            yield pa.table({str(name): from_values(values) for name, values in result.items()})
        elif isinstance(result, Iterable) and not isinstance(result, str | bytes | Mapping):
            # Copied, since a generator may fill one dict again and again.
            items = (dict(item) if isinstance(item, Mapping) else item for item in result)
            for are_rows, run in groupby(items, lambda item: isinstance(item, dict)):
                yield from (_from_rows if are_rows else self._from_parts)(run)
        else:
            raise Fault(
                f"{self._spec.python} gave a value of type {type(result).__name__}. "
                "It must return or yield dicts, one for each row, or Arrow tables or data frames."
            )

    def _from_parts(self, parts: Iterator[Any]) -> Iterator[pa.Table]:
        return chain.from_iterable(map(self._tables, parts))

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except DaygateError:
            raise
        except (ConnectionError, TimeoutError) as error:
            raise Transient(f"{self._spec.python} failed. {explain(error)}.") from error
        except (Exception, SystemExit) as error:
            raise Fault(f"{self._spec.python} failed. {explain(error)}.") from error


def _from_rows(rows: Iterator[dict[Any, Any]]) -> Iterator[pa.Table]:
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        names = dict.fromkeys(chain.from_iterable(chunk))
        yield pa.table({str(name): from_values([row.get(name) for row in chunk]) for name in names})
