"""Pings in the manner of Healthchecks.io, so that something else notices when daygate itself stops."""

from datetime import timedelta

from daygate.clock import SystemClock
from daygate.errors import explain
from daygate.secrets import hide, redact

_TIMEOUT = timedelta(seconds=5)
_LONGEST_BODY = 10_000


def ping(url: str, *, exit_code: int | None, run_id: str, body: str) -> str | None:
    """Signal a run's start (`exit_code` None) or its end. Returns a sentence if that failed."""
    from uuid import NAMESPACE_URL, uuid5

    from daygate.connectors.http import Service

    hide(url)
    suffix = "/start" if exit_code is None else f"/{exit_code}" if exit_code else ""
    try:
        with Service("Its service", url, SystemClock(), _TIMEOUT) as service:
            base = service.url
            # The service pairs a start with its end by `rid`, and refuses one that is not a UUID.
            target = base.copy_with(path=base.path.rstrip("/") + suffix) if suffix else base
            reply = service.send(
                "POST",
                target.copy_set_param("rid", str(uuid5(NAMESPACE_URL, run_id))),
                {"Content-Type": "text/plain; charset=utf-8", "Accept": "*/*"},
                redact(body)[:_LONGEST_BODY].encode("utf-8", "replace"),
            )
    except Exception as error:  # Monitoring must never stop a report.
        return f"The heartbeat was not sent. {explain(error)}"
    if 200 <= reply.status < 300:
        return None
    return f"The heartbeat was refused with HTTP {reply.status}. Check the `heartbeat` URL."
