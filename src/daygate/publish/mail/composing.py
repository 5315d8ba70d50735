"""Builds each reader's mail from an edition, and tells whether it would say anything new."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count, groupby
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from daygate.config.addresses import domain_of
from daygate.config.mail import MailConfig, MailDestinationConfig
from daygate.config.splits import columns_named, fill_columns
from daygate.context import Context
from daygate.publish.edition import Edition
from daygate.publish.files import FileDestination
from daygate.publish.mail.carrier import Letter
from daygate.publish.mail.drawing import MailBody
from daygate.publish.mail.mime import body_of_mail, head_of
from daygate.publish.mail.readers import MailReader
from daygate.publish.naming import file_name
from daygate.publish.parts import Distribution
from daygate.publish.shown.headline import figures_of
from daygate.publish.shown.text import date_line
from daygate.publish.shown.typesetting import can_typeset
from daygate.publish.values import batches, exact_text, plain, raw_bytes
from daygate.store import StoredTable

NO_PICTURES = 'The mail has no charts: they need the "pdf" extra.'
_ROWS_AT_ONCE = 16_384


def composers(
    distribution: Distribution, readers: Sequence[MailReader], context: Context, folder: Path
) -> Iterator[tuple[MailReader, "Composer"]]:
    """Yield each reader with the composer of their mail. The readers of one part share one."""
    mail = distribution.config.project.mail
    for index, (_, group) in enumerate(groupby(readers, lambda reader: (id(reader.spec), reader.part))):
        assert mail
        folder.mkdir(exist_ok=True)
        first, *others = group
        composer = Composer(first.spec, mail, distribution.edition_for(first), context, folder / str(index))
        yield from ((reader, composer) for reader in (first, *others))


class Composer:
    """The mail of one entry of `publish` for one edition or part. Its files' names start with `stem`."""

    def __init__(
        self, spec: MailDestinationConfig, mail: MailConfig, edition: Edition, context: Context, stem: Path
    ) -> None:
        self._spec, self._mail, self._edition, self._context = spec, mail, edition, context
        self._stem = stem
        self._titles = list(edition.tabs)[:1] if spec.body is None else list(dict.fromkeys(spec.body))
        self._figures = figures_of(edition, context.zone)
        self._bodies: dict[tuple[str, bool, tuple[str, ...]], Path] = {}

    @property
    def lacks_pictures(self) -> bool:
        described = self._edition.descriptions
        return any(described[t].chart for t in self._titles if t in described) and not can_typeset()

    @cached_property
    def carried(self) -> Edition:
        """The edition with only those tabs that the mail shows or attaches."""
        tabs = self._edition.tabs
        return (
            self._edition
            if self._spec.attach
            else replace(self._edition, tabs={t: tabs[t] for t in self._titles})
        )

    def content_for(self, reader: MailReader) -> str:
        """Return a digest of all the data that the reader's mail would carry."""
        named = columns_named(f"{self._spec.subject or ''}\n{self._spec.intro}")
        values = ascii([self._value(reader, name) for name in named])
        return hashlib.sha256(self._digest + values.encode()).hexdigest()[:32]

    def letter_to(
        self, reader: MailReader, *, is_revised: bool, seed: str, moves: tuple[str, ...] = ()
    ) -> Letter:
        """Build the mail. Its id follows from `seed`, so that a second try at one mail has the same."""
        edition, spec = self._edition, self._spec
        subject = self._filled(spec.subject, reader) if spec.subject else ""
        subject = subject.strip() or f"{edition.title}, {date_line(edition.period)}"
        subject = "[STALE] " * bool(edition.banner) + "Revised: " * is_revised + subject
        unique = hashlib.sha256(f"{edition.id} {reader.key} {seed}".encode()).hexdigest()[:32]
        message_id = f"<{unique}@{domain_of(self._mail.address)}>"
        now = self._context.clock.now().astimezone(self._context.zone)
        return Letter(
            to=reader.address,
            label=" ".join(filter(None, (str(edition.period.date), reader.address, reader.part))),
            message_id=message_id,
            head=head_of(self._mail.sender, reader.address, subject, message_id, now),
            body=self._body_file(self._filled(spec.intro, reader), is_revised, moves),
        )

    def _filled(self, template: str, reader: MailReader) -> str:
        # The dates go first, so that a value which looks like {date} stays as it is.
        return fill_columns(self._edition.period.fill(template), lambda name: self._value(reader, name))

    def _value(self, reader: MailReader, name: str) -> str:
        """Return a figure as the headline shows it, or else the cell of the reader's row."""
        shown = (figure.cell.text for figure in self._figures if figure.name.casefold() == name.casefold())
        return next(shown, reader.row.cells.get(name.casefold(), ""))

    def _body_file(self, intro: str, is_revised: bool, moves: tuple[str, ...]) -> Path:
        if (intro, is_revised, moves) not in self._bodies:
            html, text = self._body.drawn(intro, is_revised=is_revised, moves=moves)
            file = self._stem.with_name(f"{self._stem.name}-{len(self._bodies)}.mime")
            file.write_bytes(body_of_mail(html, text, self._body.pictures, self._attachments))
            self._bodies[intro, is_revised, moves] = file
        return self._bodies[intro, is_revised, moves]

    @cached_property
    def _body(self) -> MailBody:
        names, zone = list(self._attachments), self._context.zone
        return MailBody(self._edition, self._figures, self._titles, self._spec.rows, names, zone)

    @cached_property
    def _attachments(self) -> dict[str, bytes]:
        edition, files = self._edition, {}
        for spec in self._spec.attachments(list(edition.tabs)):
            words = (edition.title.replace(": ", " - "), spec.tab if len(edition.tabs) > 1 else None)
            stem = f"{file_name(' - '.join(filter(None, words)))} {edition.period.date}"
            stem += edition.period.fill(" {time}") if edition.period.time else ""
            names = (f"{stem}{f' ({n})' * (n > 1)}{spec.ending}" for n in count(1))
            name = next(name for name in names if name not in files)
            file = self._stem.with_suffix(spec.ending)
            FileDestination(replace(spec, file=name), self._context).write(edition, file)
            files[name] = file.read_bytes()
            file.unlink()
        return files

    @cached_property
    def _digest(self) -> bytes:
        edition = self.carried
        titles = list(edition.tabs)
        digest = hashlib.sha256()
        shown = [(figure.name, figure.cell.text) for figure in self._figures]
        looks_by_title = {title: tab.look for title, tab in edition.descriptions.items()}
        looks = [(t, edition.tabs[t].schema.names, looks_by_title.get(t)) for t in titles]
        digest.update(msgspec.json.encode([edition.title, bool(edition.banner), shown, looks]))
        for title in titles:
            digest.update(self._rows_digest(edition.tabs[title]))
        return digest.digest()

    def _rows_digest(self, table: StoredTable) -> bytes:
        """Return the same for the same rows in any order, which SQL that asks for none may change."""
        lines = []
        for batch in batches(table):
            texts = (exact_text(plain(array, self._context.zone)) for array in batch.columns)
            nulls = {"null_handling": "replace", "null_replacement": "\0"}
            lines.append(pc.binary_join_element_wise(*texts, "\x1e", "\x1f", **nulls))
        every, digest = pa.chunked_array(lines, pa.string()).cast(pa.large_string()), hashlib.sha256()
        every, order = every.combine_chunks(), pc.sort_indices(every)
        for start in range(0, len(order), _ROWS_AT_ONCE):
            digest.update(raw_bytes(every.take(order[start : start + _ROWS_AT_ONCE]).cast(pa.string())))
        return digest.digest()
