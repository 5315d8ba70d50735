"""A run, the schedule, the tick, and what can be asked of them. Nothing here knows one kind from another."""
