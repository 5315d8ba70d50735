"""The same steps as Dagster assets, at their quickest: one process, with state and values in memory."""

import dagster as dg
import pandas_morning as steps

assets = [dg.asset(step) for step in (steps.orders, steps.payments, steps.customers, steps.report)]
result = dg.materialize(
    assets,
    instance=dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}),
    resources={"io_manager": dg.mem_io_manager},
    run_config={"loggers": {"console": {"config": {"log_level": "ERROR"}}}},
)
assert result.success
