"""Where a report's rows come from. Each kind is imported only when a project uses it."""

from importlib import import_module
from pathlib import Path

from daygate.config.source_kinds import SourceConfig
from daygate.config.sources import PythonSourceConfig
from daygate.context import Context
from daygate.sources.source import Source

__all__ = ["Source", "is_dated", "open_source"]

_KINDS = {
    "file": ("file", "FileSource"),
    "database": ("database", "DatabaseSource"),
    "python": ("function", "FunctionSource"),
    "url": ("http", "HttpSource"),
    "preset": ("http", "PresetSource"),
    "google_sheet": ("google_sheet", "GoogleSheetSource"),
}


def open_source(spec: SourceConfig, context: Context) -> Source:
    """The source for one run, with its declared columns applied. Opening it touches nothing."""
    from daygate.sources.declared import Declared

    module, name = _KINDS[spec.kind]
    source: Source = getattr(import_module(f"{__name__}.{module}"), name)(spec, context)
    # The reader of files applies them itself, since it can name the cell that does not fit.
    return source if spec.kind == "file" else Declared(source, spec, context)


def is_dated(spec: SourceConfig, root: Path) -> bool:
    """Whether it is asked for a given date. Only a function's own parameters can tell this of a function."""
    if not isinstance(spec, PythonSourceConfig):
        return spec.dated
    from daygate.sources.function import dates_asked_for

    return bool(dates_asked_for(spec, root))
