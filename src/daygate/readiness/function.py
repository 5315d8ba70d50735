"""The user's own function as a check."""

import inspect
from collections.abc import Callable

from msgspec import Struct

from daygate.calendar import Period
from daygate.errors import DaygateError, Fault, explain
from daygate.readiness.check import NotYet, Ready


class UserFunction(Struct, frozen=True):
    """It is given the period's `date`, `start` or `end` by name, and the date for any other parameter."""

    function: Callable[..., object]
    period: Period

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def look(self) -> Ready | NotYet:
        dates = self.period.parameters
        wanted = inspect.signature(self.function).parameters.values()
        arguments = {
            p.name: dates.get(p.name, self.period.date)
            for p in wanted
            if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
            and (p.name in dates or p.default is p.empty)
        }
        try:
            answer = self.function(**arguments)
        except DaygateError:
            raise
        except (Exception, SystemExit) as error:
            raise Fault(f"The check {self.name} raised {explain(error)}") from error
        if isinstance(answer, Ready | NotYet):
            return answer
        if isinstance(answer, str):
            return NotYet(answer)
        return (
            Ready(f"{self.name} says that it is ready.") if answer else NotYet(f"{self.name} says not yet.")
        )
