"""Workbooks such as an analyst would make, to publish into."""

from contextlib import contextmanager
from datetime import date

import xlsxwriter
from support.workbooks import rewrite_parts

REGIONS = ("North", "South", "West")
OLD_TOTAL = 777_777

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_LINKS = f"{_SCHEMAS}/officeDocument/2006/relationships"


def sales(rows):
    """Row n is worth 10n, and the regions take turns."""
    return f"""
        select {list(REGIONS)}[1 + (n - 1) % 3] as region, date '2027-02-01' + n::int as day,
               (10 * n)::decimal(18, 2) as amount
        from range(1, {rows + 1}) as numbers(n)
    """


@contextmanager
def template(root, name="mine.xlsx", **options):
    """An XlsxWriter workbook and its first sheet, Data."""
    with xlsxwriter.Workbook(root / name, options) as book:
        yield book, book.add_worksheet("Data")


def write_dashboard(root, name="mine.xlsx"):
    """A table with a calculated column and totals, formulas, a name, a chart, a sparkline and a pivot."""
    with template(root, name) as (book, data):
        money, day = book.add_format({"num_format": "£#,##0"}), book.add_format({"num_format": "d mmm"})
        total = "=SUBTOTAL(109,Sales[Amount])"
        columns = [
            {"header": "Region", "total_string": "Total"},
            {"header": "Day", "format": day},
            {"header": "Amount", "format": money, "total_function": total, "total_value": OLD_TOTAL},
            {"header": "Double", "formula": "=Sales[[#This Row],[Amount]]*2"},
        ]
        rows = [["Old", date(2020, 1, n), 111_111] for n in range(1, 5)]
        data.add_table("A1:D6", {"name": "Sales", "columns": columns, "data": rows, "total_row": True})
        data.conditional_format("C2:C5", {"type": "data_bar"})
        data.write("F3", "A note beside the data")
        book.define_name("Amounts", "=Data!$C$2:$C$5")

        summary = book.add_worksheet("Summary")
        formulas = {
            "By table": "=SUM(Sales[Amount])",
            "By range": "=SUM(Data!C2:C5)",
            "By name": "=SUM(Amounts)",
            "By totals cell": "=Data!C6",
            "Calculated": "=SUM(Data!$D$2:$D$5)",
            "Top two": "=SUM(Data!C2:C3)",
        }
        for row, (label, formula) in enumerate(formulas.items()):
            summary.write(row, 0, label)
            summary.write_formula(row, 1, formula, money, OLD_TOTAL)
        summary.set_column(0, 1, 16)
        summary.add_sparkline("C1", {"range": "Data!C2:C5"})
        chart = book.add_chart({"type": "column"})
        chart.add_series({"name": "=Data!$C$1", "categories": "=Data!$B$2:$B$5", "values": "=Data!$C$2:$C$5"})
        summary.insert_chart("A8", chart)

        pivot = book.add_worksheet("Pivot")
        for row, cells in enumerate(
            [("Region", "Sum of Amount"), ("Old", OLD_TOTAL), ("Total", OLD_TOTAL)], 2
        ):
            pivot.write_row(row, 0, cells)
        notes = book.add_worksheet("Notes")
        notes.insert_textbox("B2", "Ask finance before changing this.")
    rewrite_parts(root / name, _add_pivot)


def link(parts, owner, kind, target, link_id):
    folder, _, name = owner.rpartition("/")
    links = f"{folder}/_rels/{name}.rels"
    empty = f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships"></Relationships>'.encode()
    entry = f'<Relationship Id="{link_id}" Type="{_LINKS}/{kind}" Target="/{target}"/></Relationships>'
    parts[links] = parts.get(links, empty).replace(b"</Relationships>", entry.encode())


def add_part(parts, name, kind, xml):
    parts[name] = xml.encode()
    content_type = f"application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"
    entry = f'<Override PartName="/{name}" ContentType="{content_type}"/></Types>'
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(b"</Types>", entry.encode())


def _add_pivot(parts):
    cache, pivot = "xl/pivotCache/pivotCacheDefinition1.xml", "xl/pivotTables/pivotTable1.xml"
    add_part(
        parts,
        cache,
        "pivotCacheDefinition",
        f"""<pivotCacheDefinition {_MAIN} saveData="0" createdVersion="6" refreshedVersion="6">
        <cacheSource type="worksheet"><worksheetSource ref="A1:C5" sheet="Data"/></cacheSource>
        <cacheFields count="3">
        <cacheField name="Region" numFmtId="0"><sharedItems count="1"><s v="Old"/></sharedItems></cacheField>
        <cacheField name="Day" numFmtId="0"><sharedItems/></cacheField>
        <cacheField name="Amount" numFmtId="0"><sharedItems containsNumber="1"/></cacheField>
        </cacheFields></pivotCacheDefinition>""",
    )
    add_part(
        parts,
        pivot,
        "pivotTable",
        f"""<pivotTableDefinition {_MAIN} name="ByRegion" cacheId="1" dataCaption="Values">
        <location ref="A3:B5" firstHeaderRow="1" firstDataRow="1" firstDataCol="1"/>
        <pivotFields count="3"><pivotField axis="axisRow" showAll="0">
        <items count="2"><item x="0"/><item t="default"/></items></pivotField>
        <pivotField showAll="0"/><pivotField dataField="1" showAll="0"/></pivotFields>
        <rowFields count="1"><field x="0"/></rowFields>
        <dataFields count="1"><dataField name="Sum of Amount" fld="2"/></dataFields>
        </pivotTableDefinition>""",
    )
    link(parts, "xl/workbook.xml", "pivotCacheDefinition", cache, "rId90")
    link(parts, "xl/worksheets/sheet3.xml", "pivotTable", pivot, "rId1")
    link(parts, pivot, "pivotCacheDefinition", cache, "rId1")
    caches = b'<pivotCaches><pivotCache cacheId="1" r:id="rId90"/></pivotCaches></workbook>'
    parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace(b"</workbook>", caches)
