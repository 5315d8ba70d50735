"""Telling people: notices that are recorded first and sent later, and the heartbeat."""

from daygate.notify.channels import check, send_test
from daygate.notify.heartbeat import ping
from daygate.notify.outbox import Message, deliver, record

__all__ = ["Message", "check", "deliver", "ping", "record", "send_test"]
