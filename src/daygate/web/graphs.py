"""Remembers each report's dependency graph, since working one out takes the SQL engine."""

import threading

from daygate.config.loading import Config
from daygate.engine.views.lanes import Needs, needs_of


class Graphs:
    def __init__(self) -> None:
        self._known: dict[str, tuple[str, Needs]] = {}
        self._warming = threading.Lock()

    def needs(self, config: Config, report: str) -> Needs:
        version, needs = self._known.get(report, (None, {}))
        if version != config.version:
            needs = needs_of(config, report)
            self._known[report] = (config.version, needs)
        return needs

    def warm_up(self, config: Config) -> None:
        """The engine is slow to import: do that once someone is looking, and before they open a run."""
        report = next(iter(config.project.reports), None)
        if report and self._warming.acquire(blocking=False):
            threading.Thread(target=self.needs, args=(config, report)).start()
