"""The entries of a report's `publish` list."""

from typing import Annotated

from daygate.config.section import Key, Section


class FileDestinationConfig(Section, frozen=True, kw_only=True):
    """A file."""

    kind = "file"

    file: Annotated[str, Key("A path that ends in .xlsx, .csv, .parquet or .html.", path=True)]


DestinationConfig = FileDestinationConfig
