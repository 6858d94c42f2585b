"""The cells of delimited text, of a spreadsheet and of Parquet, a batch at a time."""

import codecs
import csv
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from periopipe.errors import UserError
from periopipe.tables.header import Request

MAX_SHEET_CELLS = 50_000_000
# Of a table that is held whole: a spreadsheet, or a manifest.
MAX_UNPACKED_BYTES = 2**30

_HEAD_BYTES = 1 << 18
_HEAD_ROWS = 100
_BLOCK_BYTES = 4 << 20
_PARQUET_ROWS = 1 << 17
_DELIMITERS = ",;\t|"
_NOT_UTF8 = "is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx."

# A format yields the header's cells, the line of each row of a batch, and the batch.
Piece = tuple[Sequence[str], np.ndarray, pa.RecordBatch]


def _find_layout(file: IO[bytes], head: bytes, request: Request) -> tuple[str, list[str], int]:
    """The delimiter, the header's cells and the number of the line after it, to which `file` is moved."""
    if b"\0" in head:
        raise UserError(f"{request.url} {_NOT_UTF8}")
    written = head.splitlines(keepends=True)[:_HEAD_ROWS]
    lines = [line.decode("utf-8-sig", "replace") for line in written]
    marks = [mark for mark in _DELIMITERS if mark == "," or mark.encode() in head]
    # Line by line, so that a stray quote in a title cannot swallow the header.
    readings = [[next(csv.reader([line], delimiter=mark)) for line in lines] for mark in marks]
    reading, row = request.find_header(readings)
    header = readings[reading][row]
    # Some programs end every row but the header with a delimiter, or only the header.
    width = next((len(cells) for cells in readings[reading][row + 1 :] if "".join(cells).strip()), 0)
    if "".join(header[width:]).strip() or not width:
        width = len(header)
    file.seek(sum(map(len, written[: row + 1])))
    return marks[reading], [*header, *[""] * width][:width], row + 2


def _checked_as_utf8(file: IO[bytes]) -> pa.NativeFile:
    """Arrow's own check comes too late for a row that does not fit, and it then prints a traceback."""
    decoder = codecs.getincrementaldecoder("utf-8")()

    def check(block: pa.Buffer) -> pa.Buffer:
        is_ascii = np.frombuffer(block, np.uint8).max(initial=0) < 128
        # One byte of ASCII shows whether the block before broke off within a letter.
        decoder.decode(memoryview(block)[: 1 if is_ascii else None], final=not len(block))
        return block

    return pa.TransformInputStream(pa.PythonFile(file, "r"), check)


def delimited(file: IO[bytes], request: Request) -> Iterator[Piece]:
    head = file.read(_HEAD_BYTES)
    delimiter, header, first_line = _find_layout(file, head, request)
    if file.tell() == len(head) < _HEAD_BYTES:
        return
    misfits: list[Any] = []

    def on_misfit(misfit: Any) -> str:
        misfits.append(misfit._replace(number=first_line + misfit.number - 1))
        return "error" if misfit.text.strip(_DELIMITERS + ' "') else "skip"

    keys = [str(index) for index in range(len(header))]
    line, skips = first_line, 0
    try:
        for batch in pyarrow.csv.open_csv(
            _checked_as_utf8(file),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=keys),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=b'"' in head,
                ignore_empty_lines=False,
                invalid_row_handler=on_misfit,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
        ):
            end, first_skip = line + len(batch), skips
            while skips < len(misfits) and misfits[skips].number < end:
                end, skips = end + 1, skips + 1
            skipped = [misfit.number - line for misfit in misfits[first_skip:skips]]
            numbered = np.delete(np.arange(line, end), skipped)
            _refuse_swallowed_rows(batch, numbered, delimiter, request.url)
            yield header, numbered, batch
            line = end
    except UnicodeDecodeError:
        raise UserError(f"{request.url} {_NOT_UTF8}") from None
    except pa.ArrowInvalid:
        if not misfits:
            raise
        last = misfits[-1]
        raise UserError(
            f"{request.url}, line {last.number}: {last.actual_columns} cells where the table has "
            f"{len(header)} columns: {last.text[:120]!r}. Give every row a cell for each column, and put "
            f"quotes around a cell that contains {delimiter!r}."
        ) from None


def bytes_of(column: pa.Array) -> np.ndarray:
    """All the text of a column, for tests that need not look at each cell."""
    return np.frombuffer(column.buffers()[2] or b"", np.uint8)


def _refuse_swallowed_rows(batch: pa.RecordBatch, lines: np.ndarray, delimiter: str, url: str) -> None:
    """A quote that is left open makes the rows after it part of one cell."""
    whole_row = rf"\n([^\n]*[{delimiter}]){{{min(batch.num_columns - 1, 100)}}}"
    for column in batch.columns:
        if (bytes_of(column) == ord("\n")).any():
            row = pc.index(pc.match_substring_regex(column, whole_row), True).as_py()
            if row >= 0:
                raise UserError(f"{url}, line {lines[row]}: a quote is not closed on this line. Close it.")


def _cell_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _sheet_cells(sheet: Any, url: str, merged: bool) -> list[list[Any]]:
    if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_SHEET_CELLS:
        raise UserError(f"{url}: '{sheet.name}' spans more than {MAX_SHEET_CELLS:,} cells. Save it as CSV.")
    rows = sheet.to_python(skip_empty_area=False)
    # A cell that is merged downwards holds for each of its rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merged else ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def check_unpacked(size: int, url: str) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise UserError(f"{url} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB, the limit for such a table.")


def spreadsheet(file: IO[bytes], request: Request) -> Iterator[Piece]:
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:  # .xls is no archive
        check_unpacked(sum(member.file_size for member in archive.infolist()), request.url)
    file.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(file)
        # calamine cannot tell which cells of an OpenDocument sheet are merged.
        merged = not request.url.lower().endswith(".ods")
        sheets = [book.get_sheet_by_name(name, load_merged_cells=merged) for name in book.sheet_names]
        cells = [_sheet_cells(sheet, request.url, merged) for sheet in sheets]
    except CalamineError as error:
        raise UserError(f"{request.url} cannot be read as a spreadsheet: {error}") from None
    heads = [[list(map(_cell_text, row)) for row in rows[:_HEAD_ROWS]] for rows in cells]
    sheet, row = request.find_header(heads)
    fitting = [
        name
        for name, head in zip(book.sheet_names, heads, strict=True)
        if any(set(request.required) <= set(request.names(names)) for names in head)
    ]
    if len(fitting) > 1:
        raise UserError(
            f"{request.url}: the sheets {' and '.join(fitting)} each hold such a table. Keep one."
        )
    header, body = heads[sheet][row], cells[sheet][row + 1 :]
    columns = [
        pa.array([_cell_text(row[index]) for row in body], pa.string()) for index in range(len(header))
    ]
    yield header, np.arange(len(body)) + row + 2, pa.record_batch(columns, header)


def parquet(file: IO[bytes], request: Request) -> Iterator[Piece]:
    from pyarrow.parquet import ParquetFile

    table = ParquetFile(file)
    header = [name for name in table.schema_arrow.names if not name.startswith("__index_level_")]
    request.find_header([[header]])
    line = 1
    for batch in table.iter_batches(_PARQUET_ROWS, columns=header):
        yield header, np.arange(len(batch)) + line, batch
        line += len(batch)
