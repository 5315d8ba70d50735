"""Checks Sheets API messages against the discovery document that Google's own client ships."""

import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_TYPES = {"string": (str,), "boolean": (bool,), "integer": (int,), "number": (int, float)}


@cache
def document():
    package = Path(find_spec("googleapiclient").origin).parent
    return json.loads((package / "discovery_cache/documents/sheets.v4.json").read_text(encoding="utf-8"))


def _resolved(schema):
    return document()["schemas"][schema["$ref"]] if "$ref" in schema else schema


def check_call(name, query, body=None):
    """Raise ValueError for a parameter or a body that the method `name` does not take."""
    method = document()["resources"]["spreadsheets"]["methods"][name]
    if unknown := query.keys() - method["parameters"].keys() - document()["parameters"].keys():
        raise ValueError(f"Unknown parameters: {unknown}")
    if "fields" in query:
        check_mask(parse_mask(query["fields"]), method["response"])
    if body is not None:
        check_value(body, method["request"])


def check_value(value, schema, where="body"):
    schema = _resolved(schema)
    kind = schema["type"]
    if type(value) not in _TYPES.get(kind, (dict,) if kind == "object" else (list,)):
        raise ValueError(f"{where} must be {kind}, not {value!r}")
    if kind == "array":
        for item in value:
            check_value(item, schema["items"], where)
    elif kind == "object":
        for name, item in value.items():
            inner = schema.get("properties", {}).get(name) or schema.get("additionalProperties")
            if inner is None or inner.get("readOnly"):
                raise ValueError(f'Unknown name "{name}" at {where}')
            check_value(item, inner, f"{where}.{name}")
    elif "enum" in schema and value not in schema["enum"]:
        raise ValueError(f"Invalid value at {where}: {value}")
    elif schema.get("format") == "int32" and abs(value) >= 2**31:
        raise ValueError(f"{where} is out of range")


def parse_mask(text):
    """ "a.b,c(d,e)" as {"a": {"b": {}}, "c": {"d": {}, "e": {}}}."""
    node = root = {}
    parents = [root]
    for token in re.findall(r"\w+|[(),]", text):
        if token == "(":
            parents.append(node)
        elif token == ")":
            parents.pop()
        elif token == ",":
            node = parents[-1]
        else:
            node = node.setdefault(token, {})
    return root


def check_mask(mask, schema):
    schema = _resolved(schema)
    schema = _resolved(schema.get("items", schema))
    for name, inner in mask.items():
        if name not in schema.get("properties", {}):
            raise ValueError(f'Invalid field "{name}"')
        check_mask(inner, schema["properties"][name])


def selected(value, mask):
    """A reply cut to its mask, and without the zeros and empty lists that Google may leave out."""
    if isinstance(value, list):
        return [selected(item, mask) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {name: selected(v, mask.get(name, {})) for name, v in value.items() if not mask or name in mask}
    return {name: v for name, v in kept.items() if v or name in ("numberValue", "boolValue")}


def updated(old, new, mask):
    """`old` with the masked fields taken from `new`, or cleared where `new` has none."""
    result = dict(old)
    for name, inner in mask.items():
        value = updated(old.get(name, {}), new.get(name, {}), inner) if inner else new.get(name)
        if value is None or value == {}:
            result.pop(name, None)
        else:
            result[name] = value
    return result
