from contextlib import contextmanager


class Stoppable:
    """A test server with `start` and `stop`."""

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()
