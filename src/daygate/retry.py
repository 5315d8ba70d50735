"""The one retry policy, for every source and destination."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TypeVar

from daygate.clock import Clock
from daygate.errors import DaygateError, Fault, Transient
from daygate.wording import count

T = TypeVar("T")

FEWEST_RETRIES = 4
LONGEST_BACKOFF = timedelta(seconds=60)
# A wait longer than this is spent between steps, so that a tick can exit.
LONGEST_PAUSE = timedelta(seconds=20)
# Past the deadline, a service that asks for more than this is not waited for.
LONGEST_OVERRUN = timedelta(minutes=2)


class TryLater(DaygateError):
    """The next retry is too far off to sleep for: the step ends, and the run resumes at `moment`."""

    def __init__(self, message: str, moment: datetime, failures: int) -> None:
        super().__init__(message)
        self.moment = moment
        self.failures = failures


def backoff(failures: int) -> timedelta:
    """2, 4, 8, 16, 32, 60, 60... seconds."""
    return min(timedelta(seconds=2 ** min(failures, 6)), LONGEST_BACKOFF)


class Retrier:
    """Retries the calls of one extract or one publication, and counts the retries.

    Calls may nest: an inner call that gives up raises a plain Fault, which an outer one lets through.
    `failures` carries on from an earlier step that ended with TryLater. `fewest` retries are made even past
    the deadline.
    """

    def __init__(
        self,
        clock: Clock,
        deadline: datetime,
        *,
        failures: int = 0,
        fewest: int = FEWEST_RETRIES,
        on_retry: Callable[[str, timedelta], None] = lambda reason, wait: None,
    ) -> None:
        self.retries = 0
        self._clock = clock
        self._deadline = deadline
        self._earlier_failures = failures
        self._fewest = fewest
        self._on_retry = on_retry
        self._has_progress = False

    def call(self, action: Callable[[], T]) -> T:
        """Return what `action` returns, retrying it for as long as it raises Transient."""
        failures = 0
        first_failure = None
        while True:
            try:
                result = action()
            except Transient as error:
                failures += 1
                first_failure = first_failure or self._clock.now()
                self._wait_out(error, failures + self._earlier_failures, first_failure)
            else:
                self._has_progress = True
                self._earlier_failures = 0
                return result

    def _wait_out(self, error: Transient, failures: int, first_failure: datetime) -> None:
        now = self._clock.now()
        wait = backoff(failures) if error.wait is None else max(error.wait, timedelta(seconds=1))
        in_quota_window = now < first_failure + error.at_least
        if error.most is not None and failures > error.most:
            allowed = False
        elif now + wait <= self._deadline:
            allowed = True
        else:
            allowed = (
                failures <= self._fewest or (in_quota_window and self._fewest > 0)
            ) and wait <= LONGEST_OVERRUN
        if not allowed:
            tried = count(failures - 1, "retry", "retries")
            raise Fault(f"{error} Gave up after {tried}." if failures > 1 else str(error)) from error
        self.retries += 1
        self._on_retry(str(error), wait)
        # Ending the step would throw away the pages fetched so far, or forget when the window opened.
        if wait > LONGEST_PAUSE and not (self._has_progress or in_quota_window):
            raise TryLater(str(error), now + wait, failures) from error
        self._clock.sleep_until(now + wait)
