"""What a row is held to. Its results come daygate first, or the smaller size first."""

from bench.harness import MB, Goal, ratio


def faster(times: float) -> Goal:
    return Goal(f"{times:g}x", lambda results: ratio(*results) >= times)


def grows_at_most(times: float) -> Goal:
    return Goal(f"time at most {times:g}x", lambda results: ratio(*results) <= times)


def within(seconds: float) -> Goal:
    return Goal(f"within {seconds:g} s", lambda results: results[-1].seconds <= seconds)


def under(megabytes: int) -> Goal:
    return Goal(f"under {megabytes:,} MB", lambda results: results[-1].peak < megabytes * MB)


LINEAR = grows_at_most(12)
LESS_MEMORY = Goal("less memory", lambda results: results[0].peak < results[1].peak)
FLAT_MEMORY = Goal("memory at most 1.25x", lambda results: results[1].peak <= 1.25 * results[0].peak)
MEMORY_BY_FILE = Goal(
    "memory up by at most twice what the file is",
    lambda results: (
        results[1].peak - results[0].peak <= 2 * (results[1].job.input_bytes - results[0].job.input_bytes)
    ),
)
