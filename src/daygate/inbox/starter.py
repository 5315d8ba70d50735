"""The first daygate.toml of a new project."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from zoneinfo import ZoneInfo

STARTER_FOLDER = "drop/inbox"

_EXAMPLE_COLUMNS = {"order": "text", "date": "date", "customer": "text", "amount": "money"}
_BY_KEY = """\
load = {{ upsert = {key} }}    # a guess: check that this never names two different rows
# pattern = "{{branch}}_{{week:%Y%m%d}}*.xlsx"    # parts of a file's name can become columns"""
_BY_NAME = """\
# No column is sure to tell rows apart, so a file replaces the earlier one of the same name.
load = { replace = ["sent_as"] }
pattern = "{sent_as}"       # or capture parts of the name, as in "{branch}_{week:%Y%m%d}*.xlsx\""""
_TEMPLATE = """\
timezone = {zone}

# Files dropped into drop/inbox become the rows of the table `{name}`. Take them in with: daygate intake
[inbox.{name}]
folder = "drop"
# What a new file does to the rows of earlier ones:
#   {{ upsert = ["id"] }}       it adds rows, and updates those whose key it repeats
#   {{ replace = ["day"] }}     it replaces all rows with the same values, such as a whole day's
#   "snapshot"                it replaces everything
#   "append"                  it only adds rows, so a corrected file counts twice
{load}
# stable_for = "30s"        # a file is taken once it has stayed unchanged for this long
{extras}
# Types: text, integer, money, decimal, float, date, datetime, boolean. Other columns are ignored.
[inbox.{name}.columns]
{columns}

[table.{name}_summary]
sql = {sql}

# Build it with: daygate run {name}_report
[report.{name}_report]
title = {title}
# at = "07:00"              # then `daygate tick`, run every minute, builds it each day
tabs = {{ Summary = "{name}_summary", Rows = "{name}" }}
publish = [{{ file = "out/{name}.xlsx" }}]
"""


def starter_config(sample: Path | None, zone: ZoneInfo) -> str:
    """A working project that takes files like the sample, which belongs in STARTER_FOLDER."""
    if sample is None:
        return _text("orders", _EXAMPLE_COLUMNS, ["order"], "", zone)
    from daygate.reading import propose

    found = propose(sample, zone=zone)
    columns = {name: str(kind) for name, kind in found.columns.items()}
    keys = ({"sheet": found.sheet} if found.sheet else {}) | found.keys
    lines = [f"{name} = {_toml(value)}" for name, value in keys.items()]
    lines += [f"# {' '.join(remark.split())}" for remark in found.remarks]
    return _text(_name_for(sample), columns, found.key, "".join(f"{line}\n" for line in lines), zone)


def _text(name: str, columns: Mapping[str, str], key: Sequence[str], extras: str, zone: ZoneInfo) -> str:
    from daygate.store.sql import identifier

    load = _BY_KEY.format(key=_toml(list(key))) if key else _BY_NAME
    totals = [
        f", sum({identifier(column)}) as {identifier(column)}"
        for column, kind in columns.items()
        if kind.startswith(("money", "decimal"))
    ]
    sql = f"select _file as file, count(*) as rows{''.join(totals)} from {name} group by 1 order by 1"
    return _TEMPLATE.format(
        zone=_toml(zone.key),
        name=name,
        title=_toml(name.replace("_", " ").capitalize()),
        load=load,
        extras=extras,
        columns="\n".join(f"{_key(column)} = {_toml(kind)}" for column, kind in columns.items()),
        sql=_toml(sql) if "'" in sql or not sql.isprintable() else f"'{sql}'",
    )


def _name_for(sample: Path) -> str:
    """The words of the file's name, without its dates, as a name that SQL needs no quotes for."""
    from daygate.store.sql import connect

    name = "_".join(re.findall("[a-z]{2,}", sample.stem.lower())[:3]) or "data"
    with connect(ZoneInfo("UTC")) as connection:
        query = "select 1 from duckdb_keywords() where keyword_name = ? and keyword_category <> 'unreserved'"
        return f"{name}_rows" if connection.execute(query, [name]).fetchall() else name


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)
