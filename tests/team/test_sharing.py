"""`daygate share`, and the ways in which a project might end up with two histories."""

import os
import shutil

import pytest
from support.databases import PASSWORD
from support.mornings import FIRST, sales
from support.teams import DAILY, ORDERS

from daygate.admin.share import share
from daygate.errors import Fault, UsageError
from daygate.ledger import sharing

PROJECT = (ORDERS, DAILY)


def move(machine):
    return share(machine.project.config, machine.clock)


@pytest.fixture
def laptop(team):
    """With a history of its own, and no [shared] yet."""
    machine = team.machine("laptop", *PROJECT, shared=False)
    team.drop("leeds_1.csv", "1,10")
    team.drop("yörk_1.csv", "2,20")
    team.drop("hull_1.csv", "3,many")
    team.share.write(f"exports/sales_{FIRST}.csv", sales(FIRST))
    machine.project.intake()
    assert machine.project.run("daily").status == "CLEAN"
    return machine


def story(machine):
    project = machine.project
    return (
        project.deliveries(),
        project.history(),
        project.sql("from orders order by 1"),
        project.sql("from sales"),
    )


@pytest.mark.parametrize("store", ["folder", "s3"])
def test_a_moved_project_goes_on_from_another_machine(team, laptop, store, request):
    before, keys = story(laptop), {}
    if store == "s3":
        s3 = request.getfixturevalue("s3")
        keys = {"store": s3.url, "more": s3.toml}
    team.machine("laptop", *PROJECT, **keys)
    refused = laptop.cli("intake")
    assert refused.returncode == 2 and "daygate share" in refused.stderr

    done = laptop.json("share")

    assert done["files"] == 4 and done["rows"] > 10
    server = team.machine("server", *PROJECT, **keys)
    assert story(server) == story(laptop) == before
    team.drop("leeds_again.csv", "1,10")
    team.drop("hull_2.csv", "3,30")
    assert [(f.outcome, f.delivery) for f in server.project.intake()] == [("duplicate", 4), ("loaded", 5)]
    assert "already published" in server.project.run("daily").message
    assert "already" in move(laptop).message and "already" in move(server).message
    assert len(laptop.project.sql("from orders")) == 3


def test_the_old_state_is_kept_but_cannot_be_used_even_by_a_running_process(team, laptop):
    with laptop.project.site() as running:
        move(team.machine("laptop", *PROJECT))
        with pytest.raises(UsageError, match="has been moved"), running.ledger.write():
            pass
    with pytest.raises(UsageError, match="has been moved"):
        team.machine("laptop", *PROJECT, shared=False).project.intake()
    assert len(list((laptop.root / ".daygate/store").rglob("*.parquet"))) == 3
    elsewhere = team.machine("laptop", *PROJECT, schema="typo", store="../another")
    for attempt in (lambda: move(elsewhere), elsewhere.project.intake):
        with pytest.raises(UsageError, match="another shared ledger"):
            attempt()


def test_no_machine_starts_a_shared_state_by_accident(team):
    machine = team.machine("server", *PROJECT)
    team.drop("leeds_1.csv", "1,10")
    with pytest.raises(UsageError, match="daygate share"):
        machine.project.intake()
    assert "no history" in machine.cli("share").stdout
    assert [file.outcome for file in machine.project.intake()] == ["loaded"]


def test_a_shared_state_that_was_set_up_but_never_used_still_takes_a_history(team, laptop):
    before = story(laptop)
    move(server := team.machine("server", *PROJECT))
    with pytest.raises(UsageError, match="daygate share"):
        team.machine("laptop", *PROJECT).project.intake()
    move(laptop)
    assert story(server) == before


def test_a_ledger_or_store_that_holds_something_else_is_refused(team, laptop):
    before = story(laptop)
    move(other := team.machine("other", *PROJECT))
    team.drop("bath_1.csv", "9,90")
    taken = other.project.intake(recover=True)
    team.share.write("documents/letter.txt", "Dear all")
    for keys, words in [
        ({}, "cannot be merged"),
        ({"schema": "mine"}, "holds other files"),
        ({"schema": "mine", "store": "SHARE/documents"}, "holds other files"),
    ]:
        with pytest.raises(UsageError, match=words):
            move(team.machine("laptop", *PROJECT, **keys))
    assert story(team.machine("laptop", *PROJECT, shared=False)) == before
    assert len(other.project.deliveries()) == len(taken) > 0 and team.names("documents") == ["letter.txt"]


def test_a_store_that_is_not_the_ledgers_own_is_never_filled(team):
    move(team.machine("one", *PROJECT, store="store"))
    other = team.machine("other", *PROJECT, store="store")
    for attempt in (other.project.intake, lambda: move(other)):
        with pytest.raises(Fault, match="same place from every machine"):
            attempt()
    assert not (other.root / "store").exists()


def test_a_move_that_fails_changes_nothing_and_can_be_repeated(team, laptop):
    before = story(laptop)
    move(server := team.machine("server", *PROJECT))
    team.ask("alter table deliveries alter rank type real")  # Loses digits.
    with pytest.raises(Fault, match="deliveries changed in the copying"):
        move(team.machine("laptop", *PROJECT))
    with pytest.raises(UsageError, match="being moved"):
        move(server)
    assert story(team.machine("laptop", *PROJECT, shared=False)) == before

    team.ask("alter table deliveries alter rank type double precision")
    os.truncate(next((team.share.root / "store").rglob("*.parquet")), 10)
    move(team.machine("laptop", *PROJECT))
    assert story(server) == before


def test_a_move_that_is_cut_off_at_its_commit_leaves_no_state_in_use_until_it_is_repeated(
    team, laptop, monkeypatch
):
    before, set_home = story(laptop), sharing.set_home

    def then_cut_off(tx, home):
        set_home(tx, home)
        if home.stage == "moved":
            team.cut_off("laptop")

    with monkeypatch.context() as patch, pytest.raises(Exception, match="lost its connection"):
        patch.setattr(sharing, "set_home", then_cut_off)
        move(team.machine("laptop", *PROJECT))
    for shared in (False, True):
        with pytest.raises(UsageError):
            team.machine("laptop", *PROJECT, shared=shared).project.intake()
    move(laptop)
    assert story(laptop) == before


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"ledger": f"postgresql://me:{PASSWORD}@x@127.0.0.1:1/db"}, "%40"),
        ({"ledger": "sqlite:///ledger.db"}, "postgresql://"),
        ({"schema": 'a"; drop'}, "small letters"),
        ({"store": "sftp://127.0.0.1/store"}, "s3://"),
    ],
)
def test_a_wrong_key_is_named(team, keys, words):
    with pytest.raises(UsageError, match=words) as wrong:
        move(team.machine("one", *PROJECT, **keys))
    assert PASSWORD not in str(wrong.value)


def test_the_cache_of_a_store_on_s3_is_bounded_and_can_be_thrown_away(team, s3):
    machine = team.machine("one", *PROJECT, store=s3.url, more=s3.toml, cache="10KB")
    move(machine)
    cache, keys = machine.root / ".daygate/cache", []
    with machine.project.site() as site:
        for number in range(12):
            keys.append(site.store.new_key("built"))
            with site.store.creating(keys[-1]) as path:
                path.write_bytes(bytes([number]) * 3000)
            if number < 8:
                os.utime(path, (number, number))  # Last used long ago.
            assert number > 8 or sum(file.stat().st_size for file in cache.rglob("*.parquet")) <= 10_000
        assert sorted(cache.rglob("*.parquet")) == sorted(cache / key for key in keys[8:])
        shutil.rmtree(cache)
        assert [site.store.path(key).read_bytes()[0] for key in keys] == list(range(12))
        site.store.remove(keys[0])
        assert not site.store.path(keys[0]).exists() and set(site.store.ages("built")) == set(keys[1:])


def test_an_outage_of_s3_rejects_no_file_and_does_not_stop_an_idle_pass(team, s3):
    machine = team.machine("one", *PROJECT, store=s3.url, more=s3.toml)
    move(machine)
    with s3.down():
        assert machine.project.intake() == []
        team.drop("leeds_1.csv", "1,10")
        assert [(file.outcome, file.fault) for file in machine.project.intake()] == [("waiting", True)]
    assert [file.outcome for file in machine.project.intake()] == ["loaded"]
