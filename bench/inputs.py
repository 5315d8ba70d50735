"""Seeded tables, and cached files that hold them."""

import hashlib
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

import duckdb
from support import tables

from bench.harness import WORK, new_folder, say

SEED = 2027
DAY = "2026-03-31"
SQL_TYPES = {"text": "varchar", "integer": "bigint", "money": "decimal(18,2)", "date": "date"}


def draw(name: str, choices: int) -> str:
    """SQL for a whole number below `choices`, settled by the seed, the name and the row number `i`."""
    return f"(hash(hash(i, '{name}', {SEED})) % {choices})::bigint"


def one_of(name: str, words: str) -> str:
    return f"{words.split()}[1 + {draw(name, len(words.split()))}]"


def money(name: str) -> str:
    return f"{draw(name, 500_000)} * 0.01"


def recent_day(name: str) -> str:
    return f"date '{DAY}' - {draw(name, 90)}::integer"


@dataclass(frozen=True)
class Table:
    columns: dict[str, tuple[str, str]]  # Each one's daygate type, and the SQL that draws it.
    rows: int
    first: int = 0
    spelled: dict[str, str] = field(default_factory=dict)  # SQL for columns that files hold as text.

    @property
    def sql(self) -> str:
        values = (f"({sql})::{SQL_TYPES[kind]} as {name}" for name, (kind, sql) in self.columns.items())
        return f"select {', '.join(values)} from range({self.first}, {self.first + self.rows}) t(i)"

    @property
    def sql_as_written(self) -> str:
        values = (f"{self.spelled.get(name, name)} as {name}" for name in self.columns)
        return f"select {', '.join(values)} from ({self.sql})"

    @property
    def declared(self) -> str:
        """Its line in daygate.toml."""
        pairs = (f'{name} = "{kind}"' for name, (kind, _) in self.columns.items())
        return f"columns = {{ {', '.join(pairs)} }}"


def orders(rows: int) -> Table:
    columns = {
        "order_id": ("text", "printf('SO-%08d', i)"),
        "day": ("date", recent_day("day")),
        "customer": ("text", f"'Customer ' || {draw('customer', 500)}"),
        "region": ("text", one_of("region", "North South East West Zürich")),
        "product": ("text", f"'SKU-' || {draw('product', 2000)}"),
        "quantity": ("integer", f"1 + {draw('quantity', 50)}"),
        "price": ("money", money("price")),
        "amount": ("money", money("amount")),
    }
    return Table(columns, rows)


def cached(recipe: object, ending: str, make: Callable[[Path], object]) -> Path:
    """A file or folder, made only if this recipe has not been made before."""
    key = hashlib.sha256(repr((recipe, duckdb.__version__)).encode()).hexdigest()[:16]
    path = WORK / "inputs" / f"{key}{ending}"
    if not path.exists():
        say(f"Making {path.name}")
        draft = new_folder(key) / path.name
        path.parent.mkdir(parents=True, exist_ok=True)
        make(draft)
        draft.replace(path)
    return path


def file_of(table: Table, ending: str) -> Path:
    return cached(table, ending, lambda path: write(table, path))


def files_of(table: Table, ending: str, count: int) -> list[Path]:
    """The table, cut into equal files."""

    def make(folder: Path) -> None:
        folder.mkdir()
        size = table.rows // count
        if ending == ".csv":
            header, *lines = file_of(table, ending).read_bytes().splitlines(keepends=True)
            for number in range(count):
                body = b"".join(lines[number * size : (number + 1) * size])
                (folder / f"part{number:05}.csv").write_bytes(header + body)
            return
        for number in range(count):
            write(replace(table, rows=size, first=number * size), folder / f"part{number:05}{ending}")

    if count == 1:
        return [file_of(table, ending)]
    return sorted(cached((table, ending, count), "", make).iterdir())


def write(table: Table, path: Path) -> None:
    rows = duckdb.sql(table.sql_as_written)
    if path.suffix == ".xlsx":
        _write_xlsx(table, path)
    elif path.suffix == ".parquet":
        rows.write_parquet(str(path))
    elif path.suffix in (".csv", ".tsv"):
        rows.write_csv(str(path), sep="," if path.suffix == ".csv" else "\t")
    else:
        tables.write_table(path, [list(table.columns), *rows.fetchall()])


def _write_xlsx(table: Table, path: Path) -> None:
    """XlsxWriter's package, with the shared strings and rows that it would write, made in SQL for speed."""
    from xlsxwriter.utility import xl_col_to_name

    kinds = {name: "text" if name in table.spelled else kind for name, (kind, _) in table.columns.items()}
    # A header and a date give the package its first strings and its date style.
    tables.write_xlsx(path, [list(kinds), [date.fromisoformat(DAY)]])
    parts = tables.zip_parts(path)
    head, _, rest = parts.pop("xl/worksheets/sheet1.xml").decode().partition('<row r="2"')
    strings = parts.pop("xl/sharedStrings.xml").decode()

    duckdb.sql(f"create or replace table grid as {table.sql_as_written}")
    texts = " union all ".join(
        f"select {name} as text, rowid as r from grid" for name in kinds if kinds[name] == "text"
    )
    duckdb.sql(f"""create or replace table strings as
        select text, {len(kinds) - 1} + row_number() over (order by min(r), text) as number
        from ({texts}) group by text""")
    cells, joins = [], []
    for at, (name, kind) in enumerate(kinds.items()):
        style, value = "", f"grid.{name}"
        if kind == "text":
            style, value = ' t="s"', f"s{at}.number"
            joins.append(f"join strings s{at} on s{at}.text = grid.{name}")
        elif kind == "date":
            style, value = ' s="1"', f"grid.{name} - date '1899-12-30'"
        cells.append(f"""'<c r="{xl_col_to_name(at)}', grid.rowid + 2, '"{style}><v>', {value}, '</v></c>'""")
    rows = f"""select concat('<row r="', grid.rowid + 2, '" spans="1:{len(kinds)}">',
        {", ".join(cells)}, '</row>') from grid {" ".join(joins)} order by grid.rowid"""
    last = xl_col_to_name(len(kinds) - 1)
    namespace = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    streamed = {
        "xl/worksheets/sheet1.xml": (
            head.replace(f'"A1:{last}2"', f'"A1:{last}{table.rows + 1}"'),
            rows,
            rest.partition("</row>")[2],
        ),
        "xl/sharedStrings.xml": (
            f"<sst {namespace}>{strings[strings.index('<si>') :].removesuffix('</sst>')}",
            "select '<si><t>' || text || '</t></si>' from strings order by number",
            "</sst>",
        ),
    }
    with zipfile.ZipFile(tables.write_zip(path, parts), "a", zipfile.ZIP_DEFLATED) as archive:
        for name, (opening, query, closing) in streamed.items():
            with archive.open(name, "w") as part:
                part.write(opening.encode())
                result = duckdb.execute(query)
                while batch := result.fetchmany(10_000):
                    part.write("".join(text for (text,) in batch).encode())
                part.write(closing.encode())
