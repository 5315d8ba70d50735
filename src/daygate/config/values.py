"""Durations, sizes and percentages, as they are typed in daygate.toml."""

import re
from datetime import timedelta
from typing import Any, ClassVar, Self

from daygate import wording
from daygate.config.section import Value

_SECONDS = {
    **dict.fromkeys(("ms",), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
}
_AMOUNT = r"(\d{1,6}(?:\.\d+)?)\s*([a-z]+)\s*"
_LONGEST_SECONDS = 100 * 366 * 86400


def words(raw: object) -> str:
    """A setting's text, whatever its case and spacing."""
    if not isinstance(raw, str):
        raise ValueError
    return " ".join(raw.lower().replace("_", " ").split())


class Duration(timedelta, Value):
    spelling = 'a duration such as "30s", "45m" or "1h 30m"'

    @classmethod
    def parse(cls, raw: object) -> Self:
        text = words(raw)
        parts = re.findall(_AMOUNT, text)
        if not re.fullmatch(f"(?:{_AMOUNT})+", text) or any(unit not in _SECONDS for _, unit in parts):
            raise ValueError
        seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in parts)
        if seconds > _LONGEST_SECONDS:
            raise ValueError
        return cls(seconds=seconds)

    def __str__(self) -> str:
        return wording.duration(self)


class Size(int, Value):
    """A number of bytes."""

    spelling = 'a size such as "500MB"'
    _UNITS: ClassVar = {"gb": 1000**3, "mb": 1000**2, "kb": 1000, "b": 1}

    @classmethod
    def parse(cls, raw: object) -> Self:
        match = re.fullmatch(_AMOUNT, words(raw))
        if not match or match[2] not in cls._UNITS:
            raise ValueError
        return cls(float(match[1]) * cls._UNITS[match[2]])

    def __str__(self) -> str:
        unit, size = next((item for item in self._UNITS.items() if self >= item[1]), ("b", 1))
        return f"{round(self / size, 1):g}{unit.upper()}"


class Tolerance(float, Value):
    """A share by which something may change; infinite when the limit is switched off."""

    spelling = 'a percentage such as "20%", or false'
    schema: ClassVar[dict[str, Any]] = {"anyOf": [{"type": "string"}, {"const": False}]}

    @classmethod
    def parse(cls, raw: object) -> Self:
        if raw is False:
            return cls("inf")
        match = re.fullmatch(r"(\d+(?:\.\d+)?) ?%", words(raw))
        if not match:
            raise ValueError
        return cls(float(match[1]) / 100)

    @property
    def is_off(self) -> bool:
        return self == float("inf")

    def __str__(self) -> str:
        return "false" if self.is_off else f"{self * 100:g}%"
