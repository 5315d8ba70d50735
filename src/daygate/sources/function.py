"""A function of the user's own, for whatever no other kind can reach."""

import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from daygate.config.sources import DATE_NAMES, PythonSourceConfig
from daygate.context import Context
from daygate.errors import DaygateError, Fault, Transient, explain
from daygate.store.results import tables_from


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
        call, name = self._bound_call(), self._spec.python
        try:
            yield from tables_from(call(), name, dates_in_text=not self._spec.columns)
        except DaygateError:
            raise
        except (Exception, SystemExit) as error:
            kind = Transient if isinstance(error, ConnectionError | TimeoutError) else Fault
            raise kind(f"{name} failed. {explain(error)}.") from error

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
