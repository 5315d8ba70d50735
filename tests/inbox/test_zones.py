from datetime import UTC, datetime

from support.databases import execute


def test_a_database_column_of_instants_takes_times_as_the_projects(workspace, postgres_url):
    execute(postgres_url, "create table sales (sold timestamptz)")
    project = workspace.configure(
        f"""timezone = "Asia/Tokyo"
        [inbox.sales]
        folder = "drop"
        columns = {{ sold = "datetime" }}
        load = "append"
        stable_for = "0s"
        database = "{postgres_url}"
        """
    )
    workspace.write("drop/inbox/a.csv", "sold\n2027-03-01 09:00\n")

    assert [file.outcome for file in project.intake()] == ["loaded"]
    assert execute(postgres_url, "select sold from sales") == [(datetime(2027, 3, 1, tzinfo=UTC),)]
