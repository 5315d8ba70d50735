"""CSV and its kin.

Arrow parses each piece in which every row is whole and regular. Python's csv module takes the other pieces,
since it can say on which line a row starts and how many fields it has.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from daygate.config.inputs import FileInputConfig, Kind
from daygate.reading import header as headers
from daygate.reading.arrays import raw, whole
from daygate.reading.cells import MOST_COLUMNS, Block, Cells, Sheet
from daygate.reading.formats import misquoting
from daygate.reading.rejection import Unreadable
from daygate.reading.values import NUMERIC, TEMPORAL
from daygate.reading.values.customs import from_text_file

_SEPARATORS = ",;\t|"
_RARE_SEPARATORS = "~^¦:"
_NONE = "\x1f"  # A table of one column has no separator, so its values may hold commas.
_SEP_LINE = re.compile(rb'"?sep=([^\r\n"])"?[,;\t ]*(?:\r\n?|\n)', re.I)
_LONGEST_FIELD = 1 << 24
_FIGURES = {*NUMERIC, *TEMPORAL}

csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_FIELD))


def sheet_in(
    head: bytes, pieces: Iterator[bytes], spec: FileInputConfig, reread: Callable[[], Iterator[bytes]]
) -> Sheet:
    stated = _SEP_LINE.match(head)
    skip = 1 if stated else 0

    def search(separator: str) -> tuple[str, headers.Header | None]:
        rows = ((line, _names(fields)) for line, _, fields in _first_records(head, separator, skip))
        return separator, headers.search(rows, spec.columns)

    def merit(found: tuple[str, headers.Header | None]) -> tuple[int, ...]:
        separator, header = found
        if header is None:
            return ()
        if spec.columns:
            return (header.complete, len(header.found), len(header.names))
        # With nothing declared, the separator is the one that gives rows as wide as their header.
        widths = [
            len(f) for n, _, f in islice(_first_records(head, separator, skip), 60) if n >= header.row and f
        ]
        regular = widths.count(widths[0]) * 2 > len(widths) if widths else False
        # In a single column of values such as 1,5 the first row that splits is data: it has no words.
        wordy = headers.closeness(header)[2] * 2 >= len(header.names) or header.row == 1 + skip
        return (len(header.names) > 1 and regular and wordy, separator == _NONE, len(header.names))

    if stated:
        found = [search(stated[1].decode("latin-1"))]
    else:
        present = [s for s in _SEPARATORS if s.encode() in head[:100_000]]
        first_line = head[:100_000].partition(b"\n")[0]
        present.sort(key=lambda separator: -first_line.count(separator.encode()))
        found = []
        for separator in (*present, _NONE, *(_RARE_SEPARATORS if spec.columns else "")):
            header = search(separator)[1]
            is_complete = bool(header and header.complete)
            if is_complete or separator not in _RARE_SEPARATORS:
                found.append((separator, header))
            if is_complete and len(spec.columns) > 1:
                break
    separator, header = max(found, key=merit)
    if header is None:
        return Sheet(None, lambda: iter(()), unit="line")
    if len(header.names) == 1 and not stated and separator.encode() not in _line(head, header.row):
        separator = _NONE
    records = _first_records(head, separator, skip)
    last_line, fields = next((end, fields) for line, end, fields in records if line == header.row)
    if len(fields) > MOST_COLUMNS:
        raise Unreadable(f"it has more than {MOST_COLUMNS:,} columns, so it is not a table.")
    below = list(islice((record for record in records if "".join(record[2]).strip()), 20))
    kinds = {name: spec.columns[name].kind for name in header.found if name in spec.columns}
    # A block of filter settings may repeat the names above the real, wider header. It holds no figures.
    for index, (line, end, row) in enumerate(below[:4] if _FIGURES & {*kinds.values()} else ()):
        if re.search(r"\d", "".join(row)) and len(row) <= len(fields):
            break
        if len(row) > len(fields):
            if (wider := headers.match(line, _names(row), spec.columns)).complete:
                header, last_line, fields, below = wider, end, row, below[index + 1 :]
            break
    first_rows = [row for _, _, row in below]
    rest = head[sum(map(len, islice(_lines(head), last_line))) :]
    sheet = Sheet(
        None,
        lambda: from_text_file(parser.blocks(), separator, reread),
        unit="line",
        header=header,
        width=_width(fields, first_rows),
    )
    figures = {header.positions[name]: kind for name, kind in kinds.items() if kind in _FIGURES}
    parser = _Parser(separator, sheet, last_line + 1, _between_records(chain([rest], pieces)), figures)
    return sheet


def _lines(data: bytes) -> Iterator[bytes]:
    return (match[0] for match in re.finditer(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", data))


def _line(data: bytes, number: int) -> bytes:
    return next(islice(_lines(data), number - 1, None), b"")


def _reader(lines: Iterator[str], separator: str) -> "Iterator[list[str]]":
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")


def _first_records(head: bytes, separator: str, skip: int) -> Iterator[tuple[int, int, list[str]]]:
    """The first line, the last line and the fields of each record."""
    read = skip

    def lines() -> Iterator[str]:
        nonlocal read
        for line in islice(_lines(head), skip, None):
            read += 1
            yield line.decode("utf-8")

    start = skip + 1
    with suppress(csv.Error):
        for fields in _reader(lines(), separator):
            yield start, read, fields
            start = read + 1


def _names(fields: list[str]) -> headers.Names:
    texts = ((at, re.sub(r'^="(.*)"$', r"\1", field.strip())) for at, field in enumerate(fields))
    return {at: text for at, text in texts if text}


def _width(header: list[str], rows: list[list[str]]) -> int:
    """Some programs end every row with a separator but not the header, or the other way round."""
    named = max(_names(header)) + 1
    alike = [len(row) for row in rows if named <= len(row) <= MOST_COLUMNS and not _names(row[len(header) :])]
    return max([len(header), *alike], key=alike.count)


def _is_small_print(fields: list[str], width: int) -> bool:
    """A sentence by itself, past the table's last column."""
    texts = _names(fields)
    return len(texts) == 1 and min(texts) >= width and len(texts[min(texts)].split()) > 3


def _between_records(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Moves a cut that seems to be inside a quoted value. It is only for speed: any line's end will do."""
    held = b""
    for piece in pieces:
        piece, held = held + piece, b""
        if b'"' in piece and piece.count(b'"') % 2:
            cut = piece.rfind(b"\n", 0, piece.rfind(b'"')) + 1
            if cut:
                piece, held = piece[:cut], piece[cut:]
        if piece:
            yield piece
    if held:
        yield held


class _Parser:
    def __init__(
        self, separator: str, sheet: Sheet, line: int, pieces: Iterator[bytes], figures: dict[int, Kind]
    ) -> None:
        self.figures = figures  # The columns that are declared as numbers or dates.
        self.separator, self.sheet, self.line, self.pieces = separator, sheet, line, pieces
        self.width = sheet.width
        sep = f"\\x{ord(separator):02x}"
        field = rf'(?:"(?:[^"\r]|\r\n|"")*"|(?: *[^"{sep}\r\n ][^{sep}\r\n]*| *))'
        self.regular = rf"^(?:{field}[{sep}\r\n])*{field}$"
        field = rf'(?: *+"(?:[^"]++|"")*+"[^\S{sep}\r\n]*+|(?! *")[^{sep}\r\n]*+)'
        self.well_quoted = re.compile(rf"{field}(?:{sep}{field})*+[\r\n]*")
        names = [str(at) for at in range(self.width)]
        self.options = {
            "read_options": arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 26),
            "convert_options": arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        }

    def blocks(self) -> Iterator[Block]:
        for piece in self.pieces:
            regular = self._regular(piece)
            for block in self._irregular(piece) if regular is None else [regular]:
                if (
                    index := misquoting.split_number(block, self.sheet, self.separator, self.figures)
                ) is None:
                    yield block
                    continue
                yield block.take(slice(index))  # The table may end above it.
                problem = (
                    "a comma has split the last number in two. Put quotes around it, or use a decimal point."
                )
                raise Unreadable(problem, line=block.rows[index].as_py())

    def _regular(self, piece: bytes) -> Block | None:
        # Arrow would make a whole row of each blank line. A sample of the bytes shows if there are many.
        sample = piece[::61]
        cells = (sample.count(b"\n") or sample.count(b"\r")) * self.width
        if not self.separator.isascii() or cells > 2 * len(sample):
            return None
        if (
            b'"' in piece
            and not pc.match_substring_regex(pa.scalar(piece, pa.binary()), self.regular).as_py()
        ):
            return None
        parsing = arrow_csv.ParseOptions(
            delimiter=self.separator, ignore_empty_lines=False, newlines_in_values=True
        )
        try:
            table = arrow_csv.read_csv(pa.BufferReader(piece), parse_options=parsing, **self.options)
        except pa.ArrowInvalid:
            return None
        texts = list(map(whole, table.columns))
        rows = pa.arange(self.line, self.line + len(table))
        lines = len(table)
        for text in texts if b'"' in piece else ():
            if b"\n" in raw(text):
                breaks = pc.count_substring(text, "\n").fill_null(0)
                held = pc.count_substring(text, self.separator)
                as_rows = pc.and_(pc.greater(held, 0), pc.equal(held, pc.multiply(breaks, self.width - 1)))
                if as_rows.true_count:  # A stray quote may have swallowed them.
                    return None
                rows = pc.add(rows, pc.subtract(pc.cumulative_sum(breaks), breaks))
                lines += pc.sum(breaks).as_py()
        self.line += lines
        return Block(rows, {at: Cells(len(table), text) for at, text in enumerate(texts)})

    def _irregular(self, piece: bytes) -> Iterator[Block]:
        """Goes on into the next piece if a quoted value does."""
        waiting = deque(io.StringIO(piece.decode("utf-8"), newline=""))
        record: list[str] = []
        ran_out = False

        def lines() -> Iterator[str]:
            nonlocal ran_out
            while waiting or record:
                if not waiting and (more := next(self.pieces, b"")):
                    waiting.extend(io.StringIO(more.decode("utf-8"), newline=""))
                if not waiting:
                    ran_out = True
                    return
                record.append(waiting.popleft())
                yield record[-1]

        numbers: list[int] = []
        rows: list[list[str]] = []
        failure = None
        try:
            for fields in _reader(lines(), self.separator):
                if failure := self._failure("".join(record), ran_out):
                    if self.separator != "\t" or len(record) > 1 or ran_out:
                        break
                    # Many programs that write tabs do not quote at all, so this quote is just a character.
                    fields, failure = record[0].rstrip("\r\n").split("\t"), None
                if len(record) > 1 and misquoting.are_rows(record, self.separator, self.width, self.figures):
                    problem = (
                        f"a quote joins lines {self.line} to {self.line + len(record) - 1}, but each "
                        'looks like a row. Remove the quote, or put its value in quotes and write it as "".'
                    )
                    failure = Unreadable(problem, line=self.line)
                    break
                if len(fields) > self.width and _is_small_print(fields, self.width):
                    fields = []
                if len(fields) < self.width and fields and record[-1][-1] not in "\r\n":
                    self.sheet.cut_at = self.line
                numbers.append(self.line)
                rows.append(fields)
                self.line += len(record)
                record.clear()
                if len(rows) * self.width >= 500_000:
                    yield self._block(numbers, rows)
                    numbers, rows = [], []
        except csv.Error:
            failure = Unreadable("a quote is opened and never closed. Close it.", line=self.line)
        if rows:
            yield self._block(numbers, rows)
        # Raised only if the table is still being read: it may have ended at a blank row.
        if failure:
            raise failure

    def _failure(self, record: str, ran_out: bool) -> Unreadable | None:
        if ran_out:
            problem = "a quote is opened, and the file ends before it is closed. Send the whole file again."
            return Unreadable(problem, line=self.line, incomplete=True)
        if '"' in record and not self.well_quoted.fullmatch(record):
            problem = 'a quoted value goes on after its closing quote. Inside quotes, write each " as "".'
            return Unreadable(problem, line=self.line)
        return None

    def _block(self, numbers: list[int], rows: list[list[str]]) -> Block:
        width = self.width
        widths = [None if len(row) == width or not "".join(row).strip() else len(row) for row in rows]
        fields = zip_longest(*(row if len(row) <= width else row[:width] for row in rows))
        columns = {at: Cells(len(rows), pa.array(texts, pa.string())) for at, texts in enumerate(fields)}
        return Block(pa.array(numbers, pa.int64()), columns, pa.array(widths, pa.int64()))
