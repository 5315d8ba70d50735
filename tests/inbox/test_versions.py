"""Copies, dated files and files that are sent again after the settings have changed."""

import pytest
from support.drops import UPSERT, Drop

from daygate.config.patterns import Pattern

DATED = {"pattern": '"s_{day:%Y%m%d}.csv"'}


@pytest.mark.parametrize(
    "name",
    [
        "Copy of leeds.csv",
        "Copy of Copy of leeds (1).csv",
        "Kopie von leeds.csv",
        "Backup of leeds.csv",
        "leeds - Kopie (2).csv",
        "leeds - コピー.csv",
        "leeds.csv.csv",
    ],
)
def test_a_copy_is_not_another_branch(name):
    assert Pattern.parse("{branch}.csv").match(name) == {"branch": "leeds"}


def test_a_snapshot_dated_before_the_one_in_effect_is_held_back(tmp_path):
    drop = Drop(tmp_path, load='"snapshot"', **DATED)
    drop.deliver("s_20270105.csv", "A,Acme,5")
    assert "is dated before s_20270105.csv" in drop.deliver("s_20270104.csv", "A,Acme,4").reason
    assert drop.amounts() == [("A", 5)]
    drop.intake(force="s_20270104.csv")
    assert drop.amounts() == [("A", 4)]


@pytest.mark.parametrize("load", [UPSERT, {"load": '"snapshot"'}])
def test_dates_order_files_that_arrived_together(tmp_path, monkeypatch, load):
    for module in ("arrivals", "versions"):  # A busy machine cannot write three files within 5 ms.
        monkeypatch.setattr(f"daygate.inbox.{module}.SAME_MOMENT", 60)
    drop = Drop(tmp_path, **load, **DATED)
    for day in (6, 4, 5):
        drop.send(f"s_2027010{day}.csv", f"A,Acme,{day}")
    assert list(drop.outcomes().values()) == ["loaded"] * 3
    assert drop.amounts() == [("A", 6)]


def test_dates_do_not_reorder_upserts_whose_arrival_is_known(tmp_path):
    drop = Drop(tmp_path, **UPSERT, **DATED)
    for day in (6, 5):
        drop.send(f"s_2027010{day}.csv", f"A,Acme,{day}")
    drop.intake()
    assert drop.amounts() == [("A", 5)]
