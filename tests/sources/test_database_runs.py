"""Waiting on a database, reading it and publishing back to it, through a whole project."""

from support.databases import execute


def test_a_report_waits_for_the_load_and_publishes_to_a_table(workspace, database_url):
    rows = "`rows`" if database_url.startswith("mysql") else '"rows"'
    execute(
        database_url,
        f"create table load_status (table_name text, business_date date, status text, {rows} integer)",
        "create table orders (day date, amount decimal(10,2))",
        "insert into load_status values ('orders', '2027-02-28', 'complete', 1)",
        "insert into load_status values ('orders', '2027-03-01', 'running', 0)",
    )
    load = [
        "insert into orders values ('2027-03-01', 1.25), ('2027-03-01', 2.25)",
        f"update load_status set status = 'complete', {rows} = 2",
    ]
    workspace.clock.at(workspace.time("07:05"), lambda: execute(database_url, *load))
    workspace.write(".env", f"SHOP_URL={database_url}")
    project = workspace.configure(
        """
        [source.orders]
        database = "${SHOP_URL}"
        query = "select * from orders where day = $date"
        fresh = "day"

        [table.total]
        sql = "select sum(amount) as revenue from orders"

        [report.daily]
        wait = [
          { database = "${SHOP_URL}", load_status = "orders" },
          { database = "${SHOP_URL}", query = "select count(*) > 0 from orders where day = $date" },
        ]
        tabs = { Total = "total" }
        publish = [{ database = "${SHOP_URL}", table = "daily" }]
        """
    )
    assert project.check().faults == []
    run = project.run("daily")
    assert (run.status, workspace.heard.times("extract")) == ("CLEAN", ["07:07"]), run.message
    assert execute(database_url, "select revenue, _stale from daily") == [(3.5, None)]
