"""A file that moves under the reader is read again, and never blamed."""

import pytest

from daygate import reading

PROJECT = """
    [source.sales]
    file = "sales.csv"
    stable_for = "0s"
    columns = { id = "text", amount = "money" }

    [report.daily]
    tabs = { Sales = "sales" }
    publish = [{ file = "daily.csv" }]
"""


@pytest.mark.parametrize("half", ["id,amount\na,1", "id,amount\na,1.25\nb"])
def test_a_file_that_grows_while_it_is_read_is_read_again(workspace, monkeypatch, half):
    workspace.write("sales.csv", half)
    read_table = reading.read_table

    def overtaken(*arguments, **keys):
        monkeypatch.undo()
        try:
            return read_table(*arguments, **keys)
        finally:
            workspace.write("sales.csv", "id,amount\na,1.25\nb,2\n")

    monkeypatch.setattr(reading, "read_table", overtaken)
    assert workspace.configure(PROJECT).run("daily").status == "RETRIED"
    assert workspace.lines("daily.csv")[1:] == ["a,1.25", "b,2.00"]
