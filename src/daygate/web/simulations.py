"""Plays simulated months behind the page: one at a time, with no queue, remembering the last few."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec import Struct, structs

from daygate import rehearsal
from daygate.errors import explain
from daygate.rehearsal.month import Month, Parameters

_REMEMBERED = 32
_LONGEST_PAUSE_SECONDS = 1.0  # So that a stream of visitors cannot hold a month up for ever.


class Progress(Struct):
    parameters: Parameters
    done: int = 0  # Mornings.
    rivals: int = 0  # Requests for other months since the last one for this.


class _Abandoned(Exception):
    pass


class Simulations:
    """A page asks again and again until its month is ready, so nothing needs to be kept waiting here."""

    # Enough that a few visitors, all asking at the same pace, do not cancel each other's months.
    _PATIENCE = 4

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._results: OrderedDict[Parameters, Month | str] = OrderedDict()
        self._playing: Progress | None = None
        self._thread: threading.Thread | None = None
        self._is_closed = False
        self._pauses = 0
        self._resumed = threading.Condition()

    def ask(self, parameters: Parameters) -> Month | Progress | str:
        """The month, how far it has got, or a sentence on why it failed. Never waits."""
        with self._lock:
            if parameters in self._results:
                self._results.move_to_end(parameters)
                result = self._results[parameters]
                # A failure is told once, so that asking again tries again.
                return self._results.pop(parameters) if isinstance(result, str) else result
            if self._playing is None:
                self._playing = Progress(parameters)
                self._thread = threading.Thread(target=self._play, args=(self._playing,), name="simulation")
                self._thread.start()
            if self._playing.parameters == parameters:
                self._playing.rivals = 0
                return self._playing
            self._playing.rivals += 1
            return Progress(parameters)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """No new morning starts meanwhile. Threads take turns, so a page would wait for it at each query."""
        with self._resumed:
            self._pauses += 1
        try:
            yield
        finally:
            with self._resumed:
                self._pauses -= 1
                self._resumed.notify()

    def close(self) -> None:
        self._is_closed = True
        if self._thread:
            self._thread.join()

    def _play(self, playing: Progress) -> None:
        def note(done: int, _total: int) -> None:
            playing.done = done
            with self._resumed:
                self._resumed.wait_for(lambda: not self._pauses, _LONGEST_PAUSE_SECONDS)
            if self._is_closed or playing.rivals >= self._PATIENCE:
                raise _Abandoned

        result: Month | str | None = None
        try:
            with suppress(_Abandoned):
                result = rehearsal.simulate(**structs.asdict(playing.parameters), progress=note)
        except Exception as error:
            result = explain(error)
        with self._lock:
            self._playing = None
            if result is not None:
                self._results[playing.parameters] = result
            if len(self._results) > _REMEMBERED:
                self._results.popitem(last=False)
