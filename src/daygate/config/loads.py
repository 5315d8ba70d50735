"""How a delivery changes an inbox's table."""

from enum import StrEnum
from typing import Any, ClassVar, Self

from msgspec import Struct

from daygate.config.section import Value
from daygate.config.values import words


class Mode(StrEnum):
    APPEND = "append"
    SNAPSHOT = "snapshot"
    REPLACE = "replace"
    UPSERT = "upsert"


_KEYED = (Mode.REPLACE, Mode.UPSERT)
_NAMES = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}, "minItems": 1}]}


class Load(Struct, Value, frozen=True):
    spelling = '{ replace = ["branch", "week"] }, { upsert = ["order"] }, "snapshot" or "append"'
    schema: ClassVar[dict[str, Any]] = {
        "anyOf": [
            {"enum": ["append", "snapshot"]},
            {
                "type": "object",
                "properties": {"replace": _NAMES, "upsert": _NAMES},
                "additionalProperties": False,
                "minProperties": 1,
                "maxProperties": 1,
            },
        ]
    }

    mode: Mode
    keys: tuple[str, ...] = ()

    @classmethod
    def parse(cls, raw: object) -> Self:
        spelled, names = next(iter(raw.items())) if isinstance(raw, dict) and len(raw) == 1 else (raw, [])
        if words(spelled) not in list(Mode):
            raise ValueError
        mode, keys = Mode(words(spelled)), names if isinstance(names, list) else [names]
        if mode in _KEYED and not keys:
            raise ValueError(f'Name what to {mode} by, as in {{ {mode} = ["order"] }}.')
        if (keys and mode not in _KEYED) or not all(isinstance(key, str) for key in keys):
            raise ValueError
        return cls(mode, tuple(dict.fromkeys(keys)))

    def __str__(self) -> str:
        names = ", ".join(f'"{key}"' for key in self.keys)
        return f"{{ {self.mode} = [{names}] }}" if self.keys else f'"{self.mode}"'
