"""`daygate check`: tries a project's paths, connections and SQL, and lists every fault."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import duckdb
from msgspec import Struct

from daygate import notify
from daygate.calendar import Period
from daygate.config.mail import MailDestinationConfig
from daygate.config.microsoft_uses import sharepoint_locations
from daygate.config.reports import ReportConfig
from daygate.config.waits import DatabaseWait, PythonWait
from daygate.connectors.functions import parameters_of
from daygate.context import Context
from daygate.errors import ConfigError, DaygateError, Fault, Transient, explain
from daygate.publish.files import FileDestination
from daygate.publish.shown.fitting import descriptions_in, missing_columns
from daygate.queries.sql import stored_rows
from daygate.run import renames
from daygate.run.inputs.real import database_check
from daygate.run.schedule import Schedule
from daygate.run.site import Site
from daygate.store.sql import Connection, blamed_on, identifier, placed_in, select
from daygate.transform import plan, python
from daygate.transform.references import has_open_pivot, tables_read
from daygate.wording import listing, suggestion

Trial = tuple[str, Callable[[], object]]


class Checked(Struct):
    """`notes` say what could not be tried."""

    faults: list[str] = []
    notes: list[str] = []
    exit_code: int = 0

    def add(self, fault: str, *, is_outage: bool = False) -> None:
        self.faults.append(fault)
        self.exit_code = max(self.exit_code, 1 if is_outage else 2)

    def attempt(self, key: str, trial: Callable[[], object]) -> bool:
        try:
            trial()
        except ConfigError as error:
            for fault in error.faults:
                if fault not in self.faults:
                    self.add(fault)
        except (DaygateError, OSError) as error:
            is_outage = isinstance(error, Transient) or isinstance(error.__cause__, Transient)
            self.add(f"{key}: {explain(error)}", is_outage=is_outage)
        else:
            return True
        return False


def check(site: Site, checked: Checked, *, is_partial: bool) -> None:
    """List the faults. `is_partial` says that entries were left out, so a missing name may be theirs."""
    if checked.attempt("calendar", lambda: site.config.calendar.holidays):
        site.clock.together([partial(checked.attempt, *trial) for trial in _connections(site)])
    for name in site.config.project.inboxes:
        for fault in site.inbox(name).check():
            checked.add(f"inbox.{name}: {fault}")
    for key, location in sharepoint_locations(site.config.project):
        entry = key.rpartition(".")[0]
        if not any(fault.startswith((f"{entry}:", key)) for fault in checked.faults):
            checked.attempt(entry, partial(_try_sharepoint, site, location, writes=key.endswith(".folder")))
    project = site.config.project
    for name, spec in project.sources.items() if not is_partial else ():
        if sentence := renames.unclaimed_history(project, site.ledger, spec):
            checked.add(f"source.{name}: {sentence}")
    checked.notes += renames.notes_on_reports(project, site.ledger) if not is_partial else []
    with site.connect() as sql:
        _SqlTrial(site, sql, checked, is_partial).run()
    checked.faults.sort(key=lambda fault: fault.partition(":")[0])


def _try_sharepoint(site: Site, location: str, *, writes: bool) -> None:
    """Try what no source or destination does: a wait's or a marker's site, and writing to a drop folder."""
    from daygate.connectors.sharepoint import SharePointPlace

    context = _context(site, None)
    place = SharePointPlace.at(context.period.fill(location), context.microsoft, context.clock)
    place.check_writable() if writes else place.facts()


def _context(site: Site, report: ReportConfig | None) -> Context:
    config, now = site.config, site.clock.now()
    period = Schedule(config, report).current_period(now) if report else Period.around(config.today(now))
    return site.context(period)


def _connections(site: Site) -> Iterator[Trial]:
    config, project = site.config, site.config.project

    def source(name: str) -> None:
        site.source(project.sources[name], _context(site, next(iter(project.reports.values()), None))).check()

    def destination(report: ReportConfig, index: int) -> None:
        spec, context = report.publish[index], _context(site, report)
        if isinstance(spec, MailDestinationConfig):
            for attachment in spec.attachments(list(report.tabs)):
                FileDestination(attachment, context).check_means()
        else:
            site.destination(spec, context).check()

    def mail() -> None:
        from daygate.publish.mail.carrier import open_carrier

        with open_carrier(config, site.clock, site.ledger, at_once=True):
            pass

    def mailbox(name: str) -> None:
        from daygate.inbox.origins.mailbox.fetching import MailFetcher

        MailFetcher(site.inbox(name).site, config).check()

    def command(report: ReportConfig) -> None:
        program = report.command[0]
        if not (config.root / program).is_file() and not shutil.which(program):
            raise Fault(f"There is no program {program} in the project's folder or on the PATH.")

    yield from [("mail", mail)] if project.mail else []
    mailed = [name for name, inbox in project.inboxes.items() if inbox.mailbox]
    yield from ((f"inbox.{name}.mailbox", partial(mailbox, name)) for name in mailed)
    yield from ((f"source.{name}", partial(source, name)) for name in project.sources)
    yield from ((f"notify.{name}", partial(notify.check, spec)) for name, spec in project.channels.items())
    for name, report in project.reports.items():
        for index in range(len(report.publish)):
            yield f"report.{name}.publish[{index + 1}]", partial(destination, report, index)
        for number, wait in enumerate(report.wait, 1):
            if isinstance(wait, DatabaseWait):
                yield (
                    f"report.{name}.wait[{number}]",
                    database_check(site, wait, _context(site, report).period).look,
                )
            elif isinstance(wait, PythonWait):
                yield (
                    f"report.{name}.wait[{number}]",
                    partial(parameters_of, wait.python, config.root, wait.timeout),
                )
        if report.command:
            yield f"report.{name}.command", partial(command, report)


class _SqlTrial:
    """Binds every query against empty tables of the right shape, so that nothing is read or computed."""

    def __init__(self, site: Site, sql: Connection, checked: Checked, is_partial: bool) -> None:
        self._site = site
        self._sql = sql
        self._checked = checked
        self._is_partial = is_partial
        self._parameters = Period.around(site.config.today(site.clock.now())).parameters
        self._done: set[str] = set()
        self._shapeless: set[str] = set()  # Tables whose columns are not known before a run.

    def run(self) -> None:
        project = self._site.config.project
        for name in project.inputs:
            self._define(name, self._input_rows(name))
        if unknown := sorted(self._shapeless):
            self._checked.notes.append(
                f"The columns of {listing(unknown)} are not known before a first run, so SQL that reads them "
                "was checked only for its syntax and its table names."
            )
        for name in project.tables:
            if not self._checked.attempt(f"table.{name}", partial(self._plan, name)):
                self._define(name, None)
        for name in project.tables:
            self._table(name)
        for report in project.reports.values():
            for number, rule in enumerate(report.checks, 1):
                for query in rule.queries:
                    self._checked.attempt(
                        f"report.{report.name}.checks[{number}]", partial(self._bind, query)
                    )
            self._described_columns(report)

    def _described_columns(self, report: ReportConfig) -> None:
        for where, description in descriptions_in(report).items():
            if description.table in self._done - self._shapeless:
                names = self._sql.sql(f"from {identifier(description.table)}").columns
                for fault in dict.fromkeys(missing_columns(description, names)):
                    self._checked.add(f"{where}.{fault}")

    def _plan(self, name: str) -> None:
        """Raise a table's own faults, and any cycle. Those that it reads are checked under their names."""
        table = self._site.config.project.tables[name]
        if table.python:
            known = [*self._site.config.project.inputs, *self._site.config.project.tables, *self._parameters]
            for folded, parameter in python.parameters(table, self._site.config.root).items():
                if parameter.is_needed and folded not in map(str.casefold, known) and not self._is_partial:
                    raise Fault(f'Its parameter "{folded}" names no table. {suggestion(folded, known)}')
        else:
            with blamed_on("Its SQL"), placed_in(table.sql_file, self._sql, table.sql or ""):
                self._sql.extract_statements(table.sql or "")
        with suppress(Fault):
            plan(self._site.config, self._sql, [name], ())

    def _table(self, name: str) -> None:
        if name in self._done:
            return
        self._done.add(name)
        text = self._site.config.project.tables[name].sql
        if text:
            self._checked.attempt(f"table.{name}", partial(self._bind, text, name))
        if not self._sql.execute("from duckdb_tables() where table_name = ?", [name]).fetchall():
            self._define(name, None)

    def _bind(self, query: str, name: str | None = None) -> None:
        project = self._site.config.project
        file = project.tables[name].sql_file if name else None
        with blamed_on("Its SQL"), placed_in(file, self._sql, query):
            read = tables_read(self._sql, query)
            for needed in project.tables:
                if needed.casefold() in read:
                    self._table(needed)
            is_blind = has_open_pivot(self._sql, query) or any(t.casefold() in read for t in self._shapeless)
            try:
                rows = select(self._sql, query, self._parameters)
                if name and not is_blind:
                    rows.limit(0).create(identifier(name))
            except duckdb.BinderException:
                if not is_blind:
                    raise
            except duckdb.CatalogException:
                if not self._is_partial or read <= {known.casefold() for known in self._done}:
                    raise

    def _input_rows(self, name: str) -> str | None:
        spec = self._site.config.project.sources.get(name)
        if spec and spec.columns:
            import pyarrow as pa

            from daygate.reading import arrow_type
            from daygate.store.sql import without_columns

            empty = pa.schema(
                [(column, arrow_type(kind)) for column, kind in spec.columns.items()]
            ).empty_table()
            self._sql.register("declared columns", empty)
            lineage = ", '' as _file, 0::bigint as _row" if spec.kind == "file" else ""
            rows = f'select *{lineage} from "declared columns"'
            return without_columns(rows, self._site.config.project.unused_lineage())
        with suppress(DaygateError):
            return stored_rows(self._site, name)
        return None

    def _define(self, name: str, rows: str | None) -> None:
        self._done.add(name)
        if rows is None:
            self._shapeless.add(name)
        with blamed_on(name):
            self._sql.execute(f"create table {identifier(name)} as from ({rows or 'select 1'}) limit 0")
