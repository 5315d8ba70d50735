"""Every kind of [source.*]. The first whose key is there is the one."""

from daygate.config.google import GoogleSheetSourceConfig
from daygate.config.http import HttpSourceConfig, PresetSourceConfig
from daygate.config.sources import DatabaseSourceConfig, FileSourceConfig, PythonSourceConfig

SourceConfig = (
    FileSourceConfig
    | DatabaseSourceConfig
    | PythonSourceConfig
    | PresetSourceConfig
    | HttpSourceConfig
    | GoogleSheetSourceConfig
)
