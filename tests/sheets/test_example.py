"""examples/sales-to-sheets, end to end on real MariaDB and fakes of Zoho and Google."""

import logging
from pathlib import Path

import pytest
from support import fake_apis
from support.databases import PASSWORD, execute
from support.fake_server import HANG_UP, Answer
from support.fake_sheets import SHEET_ID, FakeSheets, error

EXAMPLE = Path(__file__).parents[2] / "examples" / "sales-to-sheets"
MONDAY, TUESDAY = "2027-03-01", "2027-03-02"


class Company:
    def __init__(self, workspace, shop, zoho, google):
        self.workspace, self.shop, self.zoho, self.google = workspace, shop, zoho, google
        execute(shop, "create table orders (id serial, region text, ordered_on date, amount decimal(10,2))")
        deal = {"Stage": "Proposal", "Amount": 100.1, "Modified_Time": "2027-02-26T10:00:00+01:00"}
        owners = [{"name": "Ann", "id": "1"}, {"name": "Bo", "id": "2"}]
        zoho.tables["Deals"] = [deal | {"id": str(10**18 + n), "Owner": owners[n % 2]} for n in range(450)]
        zoho.tables["invoices"] = []

    def sell(self, day, orders=200, amount="10.10"):
        rows = ", ".join(f"('{('North', 'South')[n % 2]}', '{day}', {amount})" for n in range(orders))
        execute(self.shop, f"insert into orders (region, ordered_on, amount) values {rows}")

    def invoice(self, day):
        invoice = {"date": day, "status": "sent", "total": 0.1, "balance": 0}
        self.zoho.tables["invoices"] += [invoice | {"invoice_id": f"{day}/{n}"} for n in range(250)]

    def next_morning(self):
        self.workspace.go_to("06:00", days=1)

    def run(self):
        return self.workspace.project.run("morning")


def on_fakes(text, zoho, google):
    hosts = f'api_url = "{zoho.url}"\ntoken_url = "{zoho.url}/oauth/v2/token"'
    return text.replace('region = "eu"', hosts).replace(
        "credentials =", f'api_url = "{google.url}", credentials ='
    )


@pytest.fixture
def company(workspace, mariadb_url, monkeypatch):
    """On Wednesday morning, with Monday's report published."""
    variables = {
        "SHOP_URL": mariadb_url,
        "ZOHO_CLIENT_ID": fake_apis.CLIENT_ID,
        "ZOHO_CLIENT_SECRET": fake_apis.CLIENT_SECRET,
        "ZOHO_REFRESH_TOKEN": fake_apis.REFRESH_TOKEN,
        "ZOHO_ORGANIZATION": fake_apis.FakeZoho.ORGANIZATION,
        "SHEET_ID": SHEET_ID,
    }
    listed = (EXAMPLE / ".env.example").read_text(encoding="utf-8").splitlines()[1:]
    assert [line.partition("=")[0] for line in listed] == list(variables)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with fake_apis.FakeZoho(workspace.clock) as zoho, FakeSheets(workspace.clock) as google:
        text = on_fakes((EXAMPLE / "daygate.toml").read_text(encoding="utf-8"), zoho, google)
        assert text.count("api_url") == text.count("preset =") + text.count("google_sheet =")
        workspace.configure(text)
        google.write_key(workspace.root / "service-account.json")
        company = Company(workspace, mariadb_url, zoho, google)
        company.sell(MONDAY)
        company.invoice(MONDAY)
        company.next_morning()
        assert workspace.project.check().faults == []
        first = company.run()
        assert first.status == "CLEAN", first.message
        company.next_morning()
        yield company


def assert_shows_tuesday(google):
    seen = google.visible()
    assert seen["Sales"] == [["Region", "Orders", "Revenue"], ["North", 100, 2020], ["South", 100, 2020]]
    assert seen["Pipeline"] == [["Owner", "Open deals", "Value"], ["Ann", 225, 22522.5], ["Bo", 225, 22522.5]]
    assert seen["Billing"] == [["Date", "Invoiced", "Unpaid"], [46447, 25, 0], [46448, 25, 0]]
    assert ["Business date", TUESDAY] in seen["About"]
    assert google.hidden() == []


def test_a_clean_morning_by_ticks(company):
    company.sell(TUESDAY, amount="20.20")
    company.invoice(TUESDAY)
    logins = len(company.zoho.asked("/oauth"))

    company.workspace.tick_until(company.workspace.time("06:03"))

    assert company.workspace.statuses() == {MONDAY: "CLEAN", TUESDAY: "CLEAN"}
    assert_shows_tuesday(company.google)
    assert len(company.zoho.asked("/oauth")) == logins + 1


def test_throttling_at_the_crm_and_at_sheets_is_counted(company):
    company.sell(TUESDAY, amount="20.20")
    company.invoice(TUESDAY)
    company.zoho.crm_busy = 2
    company.google.quotas["POST"].spend()

    result = company.run()

    assert (result.status, result.retries) == ("RETRIED", 2 + 5)
    assert_shows_tuesday(company.google)


def test_late_invoices_go_out_under_the_banner_and_are_put_right_later(company):
    company.sell(TUESDAY, amount="20.20")

    result = company.run()

    assert (result.status, f"{company.workspace.clock.now():%H:%M}") == ("STALE", "07:00")
    seen = company.google.visible()
    banner = seen["About"][0][0]
    assert banner.startswith("STALE") and "invoices" in banner
    assert [seen[title][0][-1] for title in ("Sales", "Pipeline", "Billing")] == [banner] * 3
    assert seen["Billing"][1:] == [[46447, 25, 0]]

    company.invoice(TUESDAY)
    assert company.run().status == "CLEAN"
    assert_shows_tuesday(company.google)


@pytest.mark.parametrize(("orders", "status"), [(90, "BLOCKED"), (0, "LATE")])
def test_missing_orders_leave_the_last_good_report_up(company, orders, status):
    before, requests = company.google.visible(), len(company.google.asked("batchUpdate"))
    if orders:
        company.sell(TUESDAY, orders)
    company.invoice(TUESDAY)

    result = company.run()

    assert (result.status, "orders" in result.message) == (status, True)
    assert (company.google.visible(), len(company.google.asked("batchUpdate"))) == (before, requests)


def test_a_spent_daily_quota_fails_without_retries(company):
    company.sell(TUESDAY)
    company.invoice(TUESDAY)
    company.zoho.books_day.spend()
    result = company.run()
    assert (result.status, result.retries, "daily quota" in result.message) == ("FAILED", 0, True)


def test_a_swap_that_lands_unheard_in_an_outage_is_settled_by_the_next_run(company):
    company.sell(TUESDAY, amount="20.20")
    company.invoice(TUESDAY)
    google = company.google
    swap = len(google.requests) + 5
    google.after[swap] = HANG_UP
    google.before = dict.fromkeys(range(swap + 1, swap + 500), error(503, "Unavailable"))

    failed = company.run()
    assert (failed.status, "may have landed" in failed.message) == ("FAILED", True)
    assert_shows_tuesday(google)

    google.before = {}
    assert company.run().status in ("CLEAN", "RETRIED")
    assert_shows_tuesday(google)


@pytest.mark.parametrize("service", ["zoho", "google"])
@pytest.mark.parametrize("at_login", [True, False])
def test_secrets_that_a_failing_service_echoes_are_kept_nowhere(company, caplog, service, at_login):
    company.sell(TUESDAY)
    company.invoice(TUESDAY)
    fake = getattr(company, service)
    respond, assertions = fake.respond, []

    def echo(request):
        if "token" in request.path and not at_login:
            return respond(request)
        assertions.extend([request.form["assertion"][:60]] if "assertion" in request.form else [])
        return Answer(
            {"error": f"{request.path} {request.headers['Authorization']} {request.body[:999]}"}, 400
        )

    fake.respond = echo
    with caplog.at_level(logging.DEBUG):
        result = company.run()

    assert result.status == "FAILED"
    state = [file.read_bytes() for file in (company.workspace.root / ".daygate").rglob("*") if file.is_file()]
    kept = b"".join([*state, f"{result} {company.workspace.heard.steps} {caplog.text}".encode()])
    secrets = [
        PASSWORD,
        SHEET_ID,
        fake_apis.CLIENT_SECRET,
        fake_apis.REFRESH_TOKEN,
        *fake.tokens,
        *assertions,
    ]
    assert [secret for secret in secrets if secret.encode() in kept] == []
