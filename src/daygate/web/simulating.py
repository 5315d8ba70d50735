"""The Simulate page: its form, and the month that the form asks for."""

import datetime as dt
import tomllib
from functools import cache
from pathlib import Path

from flask import abort, g, render_template, request

from daygate import rehearsal
from daygate.config.loading import interpret
from daygate.engine.views.lanes import Lane, Needs, lanes, needs_of
from daygate.errors import UsageError
from daygate.ledger.runs import Step
from daygate.rehearsal.month import LongestMorning, Month, Parameters
from daygate.web.simulations import Progress, Simulations

INCIDENTS = {
    "crm429": "The CRM is rate-limited",
    "sheets429": "Google Sheets is rate-limited",
    "schema": "A column is renamed",
    "late": "A source is late",
    "rowcount": "A load stops short",
}


def page(simulations: Simulations) -> str:
    parameters = _asked_for()
    answer = simulations.ask(parameters)
    month = answer if isinstance(answer, Month) else None
    return render_template(
        "simulate.html",
        parameters=parameters,
        incidents=INCIDENTS,
        month=month,
        lanes=_lanes(month.longest_morning) if month else [],
        progress=answer if isinstance(answer, Progress) else None,
        fault=answer if isinstance(answer, str) else None,
        seconds=lambda seconds: dt.timedelta(seconds=seconds),
    )


def _asked_for() -> Parameters:
    """The command's defaults, with whatever the address changes. The length is fixed, to bound the work."""
    values = dict(rehearsal.simulate.__kwdefaults__ or {})
    del values["progress"]
    try:
        for name in ("seed", *INCIDENTS):
            if text := request.args.get(name):
                values[name] = int(text) if name == "seed" else float(text)
        return Parameters(**values)
    except UsageError as error:
        abort(400, str(error))
    except ValueError:
        abort(400, "The seed must be a whole number, and each rate a chance from 0 to 1, such as 0.15.")


def _lanes(morning: LongestMorning) -> list[Lane]:
    start = dt.datetime(2027, 1, 1, 6, tzinfo=g.config.zone)
    steps = [
        Step(
            report="",
            date=start.date(),
            attempt=1,
            kind=segment.kind,
            name=segment.name,
            started_at=start + dt.timedelta(seconds=segment.start),
            ended_at=start + dt.timedelta(seconds=segment.end),
            outcome=segment.outcome,
            message=segment.message,
        )
        for segment in morning.segments
    ]
    return lanes(steps, _needs())


@cache
def _needs() -> Needs:
    file = Path(rehearsal.__file__).with_name("pipeline.toml")
    config, _ = interpret(file.parent, tomllib.loads(file.read_text(encoding="utf-8")))
    return needs_of(config, next(iter(config.project.reports)))
