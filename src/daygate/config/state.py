"""[shared]: a state that several machines use together."""

from typing import Annotated

from daygate.config.inputs import Remote, RemoteKeys
from daygate.config.section import Key, Section


class SharedConfig(Section, frozen=True, kw_only=True):
    """A state that several machines use together."""

    ledger: Annotated[str, Key("A PostgreSQL URL.")]
    store: Annotated[str, Key("A folder that every machine reaches, or an s3:// URL.", path=True)]
    remote: Remote = RemoteKeys()
