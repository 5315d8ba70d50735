"""Tables in SQL and in Python, built in the order that their own text gives."""

from daygate.transform.build import build_table, save_rows
from daygate.transform.plan import Plan, plan, plan_report

__all__ = ["Plan", "build_table", "plan", "plan_report", "save_rows"]
