"""Opens a project's ledger and store, wherever they are kept."""

from daygate.config.loading import Config
from daygate.ledger import Ledger
from daygate.store import Store


def open_state(config: Config) -> tuple[Ledger, Store]:
    folder = config.path(config.project.state)
    return Ledger.in_folder(folder), Store(folder / "store")
