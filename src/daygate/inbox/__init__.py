"""Drop folders: every delivered file is loaded once, whole, or rejected with a reason."""

from daygate.inbox.core import Inbox
from daygate.inbox.outcomes import FileOutcome, Pending
from daygate.inbox.starter import STARTER_FOLDER, starter_config
from daygate.ledger.deliveries import Delivery, Outcome

__all__ = ["STARTER_FOLDER", "Delivery", "FileOutcome", "Inbox", "Outcome", "Pending", "starter_config"]
