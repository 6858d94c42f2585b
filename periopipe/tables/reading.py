"""Tidy rows, whatever the format."""

import csv
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from periopipe.errors import UserError
from periopipe.locations import filesystem_of
from periopipe.tables.formats import Piece, bytes_of, check_unpacked, delimited, parquet, spreadsheet
from periopipe.tables.header import Request

# The extra column of a streamed batch: each row's line in the file, counted from 1.
LINE = "#line"
SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", *SPREADSHEET_SUFFIXES, *PARQUET_SUFFIXES)


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    text = column if column.type == pa.string() else column.cast(pa.string())
    return pc.utf8_trim_whitespace(text.fill_null("") if text.null_count else text)


def _composed(column: pa.Array) -> pa.Array:
    """`é` is one label, whether it was saved as one character or, as on a Mac, as two."""
    if bytes_of(column).max(initial=0) < 128:
        return column
    coded = column.dictionary_encode()
    labels = [unicodedata.normalize("NFC", label) for label in coded.dictionary.to_pylist()]
    return pa.array(labels, pa.string()).take(coded.indices)


def _tidy(
    piece: Piece, request: Request, optional: Collection[str] | None, numeric: Collection[str]
) -> pa.RecordBatch:
    header, lines, batch = piece
    columns: dict[str, pa.Array] = {}
    written: dict[str, str] = {}
    for position, (name, column) in enumerate(zip(request.names(header), batch.columns, strict=True)):
        if not name:
            filled = pc.index(pc.not_equal(_as_text(column), ""), True).as_py()
            # A first column without a name is the row index that pandas and R write.
            if filled >= 0 and position:
                raise UserError(
                    f"{request.url}, line {lines[filled]}: column {position + 1} holds "
                    f"{column[filled].as_py()!r} but has no name in the header. Name it or remove it."
                )
        elif name in columns:
            raise UserError(f"{request.url} has two columns that mean '{name}'. Rename or remove one.")
        elif optional is None or name in optional or name in request.required:
            if name in numeric and pa.types.is_floating(column.type):
                columns[name] = column
            else:
                columns[name] = _as_text(column) if name == "path" else _composed(_as_text(column))
            written[name] = header[position].strip()
    blank, repeated_header = np.ones(len(batch), bool), np.ones(len(batch), bool)
    for name, column in columns.items():
        if column.type != pa.string():
            blank &= column.is_null().to_numpy(False)
            repeated_header[:] = False
            continue
        if blank.any():
            blank &= pc.equal(column, "").to_numpy(False)
        if repeated_header.any():
            repeated_header &= pc.equal(column, written[name]).to_numpy(False)
    tidy = pa.record_batch({**columns, LINE: lines})
    unwanted = blank | repeated_header
    return tidy.filter(~unwanted) if unwanted.any() else tidy


def stream_table(
    url: str,
    required: Sequence[str],
    *,
    optional: Collection[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    numeric: Collection[str] = (),
) -> Iterator[pa.RecordBatch]:
    """A table of any length, a few megabytes at a time. Each batch also has the column `LINE`.

    `optional` limits the other columns to those named. `aliases` maps other spellings to column names.
    A column in `numeric` that Parquet stores as floats is not turned into text; `numbers` takes either.
    Text files may be compressed (`.gz`, `.bz2`, `.xz`).
    """
    request = Request(str(url), required, aliases or {})
    name = request.url.lower()
    read = (
        spreadsheet
        if name.endswith(SPREADSHEET_SUFFIXES)
        else parquet
        if name.endswith(PARQUET_SUFFIXES)
        else delimited
    )
    try:
        filesystem, path = filesystem_of(request.url)
        with filesystem.open(path, "rb", compression="infer") as file:
            for piece in read(file, request):
                yield _tidy(piece, request, optional, numeric)
    except FileNotFoundError:
        raise UserError(f"{url}: there is no such file.") from None
    except (OSError, EOFError, ImportError, ValueError, csv.Error, pa.ArrowException) as error:
        raise UserError(f"{url} cannot be read as a table: {error}") from None


def read_columns(url: str, required: Sequence[str]) -> dict[str, pa.Array]:
    """A whole table as columns of text, and the column `LINE`."""
    batches, size = [], 0
    for batch in stream_table(url, required):
        check_unpacked(size := size + batch.nbytes, url)
        batches.append(batch)
    if not any(map(len, batches)):
        raise UserError(f"{url} has a header but no rows.")
    whole = pa.concat_batches(batches)
    return dict(zip(whole.column_names, whole.columns, strict=True))


def read_table(url: str, required: Sequence[str]) -> pd.DataFrame:
    """A whole table as text. The index is each row's line in the file, so a blank row leaves a gap."""
    return pa.table(read_columns(url, required)).to_pandas().set_index(LINE).rename_axis("line")
