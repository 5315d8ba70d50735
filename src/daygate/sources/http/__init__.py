"""JSON APIs as sources."""

from daygate.sources.http.source import HttpSource, PresetSource

__all__ = ["HttpSource", "PresetSource"]
