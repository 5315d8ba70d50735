"""to_excel with XlsxWriter, formatted by whole columns."""

import pandas as pd


def write_workbook(path, tabs):
    with pd.ExcelWriter(path, engine="xlsxwriter", datetime_format="yyyy-mm-dd") as writer:
        heading = writer.book.add_format({"bold": True, "bg_color": "#1F3864", "font_color": "white"})
        money = writer.book.add_format({"num_format": "#,##0.00"})
        for title, frame in tabs.items():
            frame.to_excel(writer, sheet_name=title, index=False, freeze_panes=(1, 0))
            sheet = writer.sheets[title]
            sheet.write_row(0, 0, frame.columns, heading)
            sheet.autofilter(0, 0, len(frame), frame.shape[1] - 1)
            for at, kind in enumerate(frame.dtypes):
                sheet.set_column(at, at, 16, money if kind == "float64" else None)


if __name__ == "__main__":
    write_workbook("out.xlsx", {"Orders": pd.read_csv("orders.csv", parse_dates=["day"])})
