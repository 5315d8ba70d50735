"""No row is lost or doubled and no file is stranded, wherever a process dies."""

import itertools
import os
import random
from pathlib import Path
from tempfile import gettempdir

import pytest
from support.databases import execute
from support.drops import BY_BRANCH, UPSERT, Drop, in_database
from support.racers import Racers

from daygate.connectors.files import LocalPlace
from daygate.inbox.loading.sweeping import scratch_prefix
from daygate.ledger import Ledger

KILLS = int(os.environ.get("DAYGATE_KILLS", "6"))


def assert_tidy(drop, *, done, rejected):
    assert drop.names("inbox") == drop.names("processing") == []
    assert len(drop.names("done")) == done
    assert len(drop.names("rejected")) == 2 * rejected  # Each has its reason beside it.
    assert drop.stray_files() == []


@pytest.mark.parametrize(
    ("target", "keys"),
    [(None, {}), (None, BY_BRANCH), ("sqlite", {}), ("postgres", {}), ("postgres", UPSERT), ("mariadb", {})],
    ids=["store", "store-replace", "sqlite", "postgres", "postgres-upsert", "mariadb"],
)
def test_four_racing_processes_are_killed_at_random(tmp_path, request, target, keys):
    url = target and request.getfixturevalue(f"{target}_url")
    drop = Drop(tmp_path, database=url, ready='"rename"', **keys)
    chance, numbers, rows = random.Random(7), itertools.count(), {}
    sent = kills = 0  # Only a kill in the middle of a pass counts.

    def send_three(kill):
        # With a key or a branch, each file is a new version of one of five.
        branch = kill % 5 if keys else kill
        rows[branch] = [(f"{branch}-{n}", next(numbers)) for n in range(20)]
        lines = [f"{order},Ann,{amount}" for order, amount in rows[branch]]
        files = {f"{branch}_20270104 {kill}": lines, f"{branch}_20270104 {kill} again": lines[::-1]}
        files[f"bad_20270104 {kill}"] = [f"{kill},Bo,TBC"]
        for path in [drop.send(f"{name}.csv.part", "\n".join(text)) for name, text in files.items()]:
            path.rename(path.with_suffix(""))

    with Racers(tmp_path, 4) as racers:
        while kills < KILLS:
            send_three(sent)
            sent += 1
            kills += racers.kill_part_way(chance.random())
            assert sent < 10 * KILLS, "The kills keep missing."
    drop.intake()

    assert drop.amounts() == sorted(itertools.chain(*rows.values()))
    assert_tidy(drop, done=2 * sent, rejected=sent)
    with drop.project.site() as site:
        assert not list(Path(gettempdir()).glob(scratch_prefix(site.inbox("orders")._site) + "*"))
    if url:
        assert in_database(url) == drop.amounts()
        assert execute(url, "select count(*) from loaded_files") == [(sent,)]


class Death(BaseException):
    pass


def test_a_pass_can_die_at_every_commit_and_every_move(tmp_path, monkeypatch):
    def dying(method):
        def wrapper(*args):
            if next(steps) == last_step:
                raise Death
            return method(*args)

        return wrapper

    for owner, name in ((Ledger, "write"), (LocalPlace, "move_to"), (LocalPlace, "write_bytes")):
        monkeypatch.setattr(owner, name, dying(getattr(owner, name)))

    for last_step in itertools.count(1):
        steps = itertools.repeat(0)  # Nothing dies while the project is set up.
        url = f"sqlite:///{(tmp_path / f'{last_step}.db').as_posix()}"
        drop = Drop(tmp_path / str(last_step), database=url, **BY_BRANCH)
        drop.send("leeds_20270104.csv", "1,Ann,10\n2,Bo,20")
        drop.send("leeds_20270104 v2.csv", "1,Ann,11")
        drop.send("york_20270104.csv", "3,Cy,TBC")
        steps = itertools.count(1)
        try:
            drop.intake()
            break
        except Death:
            # A file of the same name comes before anything has recovered.
            overwrites = "leeds_20270104.csv" in drop.names("inbox")
            drop.send("leeds_20270104.csv", "1,Ann,12")
        drop.intake()

        assert drop.amounts() == in_database(url) == [("1", 12)], last_step
        assert_tidy(drop, done=3 - overwrites, rejected=1)
    assert last_step > 12
