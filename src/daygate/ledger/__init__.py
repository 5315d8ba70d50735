"""The record of what is loaded and published. One module per subject holds that subject's SQL."""

from daygate.ledger.core import Ledger, Transaction

__all__ = ["Ledger", "Transaction"]
