"""Stages an edition in hidden tabs, and swaps it in with one batch that is safe to try again."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import chain, islice

from daygate.config.google import GoogleSheetDestinationConfig, spreadsheet_id
from daygate.config.places import identity
from daygate.config.tabs import OVERVIEW
from daygate.connectors.google_sheets import Spreadsheet, open_spreadsheet
from daygate.context import Context
from daygate.errors import DaygateError, Fault
from daygate.publish.about import ABOUT
from daygate.publish.edition import Edition
from daygate.publish.google_sheet import requests as ask
from daygate.publish.google_sheet.content import MOST_CHARACTERS, DataTab, RowBlock, loads
from daygate.publish.google_sheet.overview import OverviewTab
from daygate.publish.google_sheet.state import LiveSpreadsheet
from daygate.publish.google_sheet.swap import SheetSwap, check_about
from daygate.publish.shown.charts import charts_of
from daygate.publish.shown.headline import figures_of
from daygate.publish.shown.tabs import shown_tabs


class GoogleSheetDestination:
    def __init__(self, spec: GoogleSheetDestinationConfig, context: Context) -> None:
        self._spec = spec
        self._context = context
        self.identity = identity(spec, context.root, context.period)

    @property
    def name(self) -> str:
        about = "" if self._spec.about == ABOUT else f' ("{self._spec.about}")'
        return f"Google Sheet {spreadsheet_id(self._spec.google_sheet)}{about}"

    def check(self) -> None:
        with open_spreadsheet(self._spec, self._context) as spreadsheet:
            state = LiveSpreadsheet(spreadsheet, self._spec.about)
            check_about(state, self._spec.about)
            # Only a write shows the right to write. This one removes something that is never there.
            spreadsheet.update([state.unmarking(" check")], tolerate=400)

    def stage(self, edition: Edition) -> "StagedSheet":
        zone, about = self._context.zone, self._spec.about
        shown = shown_tabs(edition, zone, MOST_CHARACTERS)
        tabs, overview = list(map(DataTab, shown)), None
        if edition.has_overview:
            title = OVERVIEW if about == ABOUT else f"{OVERVIEW} ({about})"
            overview = OverviewTab(title, figures_of(edition, zone), charts_of(shown))
        rest = loads(tabs)
        first = list(islice(rest, 2))
        is_small = len(first) == 1
        swap = SheetSwap(edition, about, overview, tabs, first[0] if is_small else (), self._spec.take_over)
        staged = StagedSheet(self._spec, self._context, swap)
        try:
            staged.fill(() if is_small else chain(first, rest))
        except BaseException:
            staged.discard()
            raise
        return staged

    def holds(self, receipt: str) -> bool:
        with open_spreadsheet(self._spec, self._context) as spreadsheet:
            return LiveSpreadsheet(spreadsheet, self._spec.about).marker.edition == receipt


class StagedSheet:
    file = None

    def __init__(self, spec: GoogleSheetDestinationConfig, context: Context, swap: SheetSwap) -> None:
        self._spec = spec
        self._context = context
        self._swap = swap
        self._staging: dict[str, int] = {}
        self._was_sent = False

    @property
    def receipt(self) -> str:
        return self._swap.edition.id

    def fill(self, loads: Iterable[list[RowBlock]]) -> None:
        retry = self._context.retrier.call
        with open_spreadsheet(self._spec, self._context) as spreadsheet:
            retry(partial(self._add_staging_tabs, spreadsheet))
            for load in loads:
                # Writing to a fixed place can be repeated, whether the first try landed or not.
                writes = [
                    ask.write(self._staging[block.title], block.rows, block.first_row) for block in load
                ]
                retry(partial(spreadsheet.update, writes))

    def swap(self) -> None:
        with open_spreadsheet(self._spec, self._context) as spreadsheet:
            try:
                self._context.retrier.call(partial(self._swap_once, spreadsheet))
            except Fault as failure:
                # The last try may have landed unheard, or been refused because an earlier one had.
                try:
                    has_landed = self._has_landed(LiveSpreadsheet(spreadsheet, self._spec.about))
                except Fault:
                    if self._was_sent:
                        raise Fault(
                            f"{failure} The update may have landed; if so, it landed whole."
                        ) from None
                    has_landed = False
                if not has_landed:
                    raise failure
        self._staging = {}

    def discard(self) -> None:
        if not self._staging:
            return
        # Whatever is left, the next publication removes.
        with suppress(DaygateError), open_spreadsheet(self._spec, self._context) as spreadsheet:
            if left := set(self._staging.values()) & set(
                LiveSpreadsheet(spreadsheet, self._spec.about).staging_ids
            ):
                spreadsheet.update([ask.delete_tab(number) for number in left])
            self._staging = {}

    def _add_staging_tabs(self, spreadsheet: Spreadsheet) -> None:
        state = LiveSpreadsheet(spreadsheet, self._spec.about)
        self._swap.check(state)
        sizes = self._swap.staging_sizes()
        self._staging = {title: ask.new_id() for title in sizes}
        additions = [
            ask.add_tab(number, f"{state.staging_prefix}{number}", *sizes[title], hidden=True)
            for title, number in self._staging.items()
        ]
        spreadsheet.update([*map(ask.delete_tab, state.staging_ids), *additions])

    def _swap_once(self, spreadsheet: Spreadsheet) -> None:
        state = LiveSpreadsheet(spreadsheet, self._spec.about)
        if self._has_landed(state):
            return
        if not self._staging or not set(self._staging.values()) <= set(state.staging_ids):
            raise Fault("Another run, or a person, removed the hidden tabs that this run had prepared.")
        self._swap.check(state)
        self._was_sent = True
        spreadsheet.update(list(self._swap.requests(state, self._staging)))

    def _has_landed(self, state: LiveSpreadsheet) -> bool:
        return state.marker.edition == self.receipt
