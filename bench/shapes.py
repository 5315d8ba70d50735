"""Files unlike the usual one: wide, wordy, oddly typed, in each format, wrong throughout, or hostile."""

import json
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import duckdb
from support import tables

from bench import goals
from bench.harness import Job, Row, expect
from bench.importing import INTAKE, dropping, inbox_config, intake
from bench.inputs import Table, cached, draw, file_of, orders
from bench.verifying import in_daygate

USUAL, SMALL = orders(100_000), orders(500)
WIDE = Table({f"{name}_{n}": column for n in range(25) for name, column in USUAL.columns.items()}, 10_000)
LONG = Table(
    {
        "id": ("integer", "i"),
        "note": (
            "text",
            f"array_to_string([md5(i || '.' || n) for n in range(1 + {draw('words', 240)})], ' ')",
        ),
    },
    10_000,
)
DISTINCT = Table({f"text_{n}": ("text", f"md5(i || '.{n}')") for n in range(8)}, 100_000)
TYPED_DATES = replace(USUAL, spelled={"day": "strftime(day, '%-d %b %Y')"})
TYPED_ALL = replace(
    USUAL,
    spelled={"day": "strftime(day, '%d.%m.%Y')"}
    | {name: f"translate(format('{{:,.2f}}', {name}::double), ',.', '.,')" for name in ("price", "amount")},
)
WRONG = replace(USUAL, spelled={"amount": "'TBC ' || order_id", "day": "'soon after ' || order_id"})
SHEET = "xl/worksheets/sheet1.xml"


def rejected(file: Path, phrase: str) -> list[Job]:
    def verify(folder: Path, printed: str) -> None:
        (outcome,) = json.loads(printed)["files"]
        expect((outcome["outcome"], phrase in outcome["reason"] or outcome["reason"]), ("rejected", True))
        expect((folder / "drop/rejected" / file.name).exists(), True)

    return [Job("", INTAKE, verify, dropping([file], inbox_config(USUAL)), exit_code=3)]


def stray_cell() -> list[Job]:
    def make(path: Path) -> None:
        rows = [list(SMALL.columns), *duckdb.sql(SMALL.sql).fetchall()]
        tables.write_xlsx(path, rows, edit=lambda _, sheet: sheet.write("CQ1048576", "x"))

    prepare = dropping([cached(("stray", SMALL), ".xlsx", make)], inbox_config(SMALL))
    return [Job("", INTAKE, lambda folder, _: in_daygate(SMALL, folder), prepare)]


def zip_bomb() -> list[Job]:
    def make(path: Path) -> None:
        parts = tables.zip_parts(file_of(SMALL, ".xlsx"))
        opening, tag, rest = parts.pop(SHEET).partition(b"<sheetData>")
        with (
            zipfile.ZipFile(tables.write_zip(path, parts), "a", zipfile.ZIP_DEFLATED) as archive,
            archive.open(SHEET, "w") as part,
        ):
            for piece in (opening, tag, *[b" " * 1_000_000] * 1000, rest):
                part.write(piece)

    return rejected(cached(("bomb", SMALL), ".xlsx", make), "unpacks to")


def loaded(table: Table, ending: str) -> Callable[[], list[Job]]:
    return lambda: [intake(table, ending, name="")]


SHAPES = {
    "usual": ("100,000 rows of the usual 8 columns", USUAL),
    "wide": ("10,000 rows of 200 columns", WIDE),
    "long": ("10,000 texts of up to 8,000 characters", LONG),
    "distinct": ("800,000 strings, all distinct", DISTINCT),
    "dates": ("100,000 rows, with dates typed as 31 Mar 2026", TYPED_DATES),
    "typed": ("100,000 rows, typed as 31.03.2026 and 1.234,56", TYPED_ALL),
}
QUICK = [goals.within(2), goals.under(500)]
ALONE = [
    *(
        Row(f"{name}-{kind}", f"{title}, {kind}", loaded(table, f".{kind}"))
        for name, (title, table) in SHAPES.items()
        for kind in ("xlsx", "csv")
    ),
    *(
        Row(
            f"rejected-{kind}",
            f"100,000 rows, all rejected, {kind}",
            lambda k=kind: rejected(file_of(WRONG, f".{k}"), "soon"),
        )
        for kind in ("xlsx", "csv")
    ),
    # The most that xls holds is 65,536 rows.
    *(
        Row(f"format-{kind}", f"50,000 rows, {kind}", loaded(orders(50_000), f".{kind}"))
        for kind in ("xlsx", "xlsm", "xlsb", "xls", "ods", "csv", "tsv", "parquet")
    ),
    Row("stray-cell", "500 rows and a stray cell at CQ1048576", stray_cell, QUICK),
    Row("zip-bomb", "A 1 MB workbook that unpacks to 1 GB, rejected", zip_bomb, QUICK),
]
