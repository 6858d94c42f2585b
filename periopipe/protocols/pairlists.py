"""Pairs that text files list as `name name label`, where 0 labels an impostor pair.

A rule holds only the files' locations. Each process reads them once, into four bytes a pair.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numba
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import xxhash
from numpy.typing import NDArray

from periopipe.errors import UserError
from periopipe.locations import filesystem_of, open_binary
from periopipe.metrics.blocks import GENUINE, IMPOSTOR
from periopipe.protocols.official.lists import listed_name
from periopipe.protocols.rules import Codes, Kinds, Rows, Rule

MAX_PAIRS = 50_000_000
_BLOCK_BYTES = 4 << 20


@dataclass(frozen=True, eq=False)
class PairTable:
    """Name `i` comes first in the pairs `entries[starts[i]:starts[i + 1]]`."""

    names: list[str]
    starts: NDArray[np.int64]
    entries: Codes  # twice the number of the second name, plus one if the pair is genuine
    repeats: int  # lines that list a pair again


@dataclass(frozen=True)
class PairFiles:
    urls: tuple[str, ...]
    digest: bytes

    @classmethod
    def at(cls, urls: list[str]) -> PairFiles:
        digest = xxhash.xxh3_128()
        for url in urls:
            try:
                with open_binary(url) as file:
                    while piece := file.read(_BLOCK_BYTES):
                        digest.update(piece)
            except OSError as error:
                raise UserError(f"{url} cannot be read: {error}") from None
            digest.update(b"\n")
        return cls(tuple(urls), digest.digest())


@dataclass(frozen=True, kw_only=True, eq=False)
class PairListRule(Rule):
    files: PairFiles
    entry: Codes  # each sample's number among the table's names; -1 if it is not listed
    own_impostors: bool  # whether a pair of one person may be an impostor pair

    def kinds(self, rows: Rows, columns: Rows, person: Codes) -> Kinds:
        table = read_pairs(self.files)
        # The last place takes the columns that are not listed.
        column_of = np.full(len(table.names) + 1, -1, dtype=np.int32)
        column_of[self.entry[columns]] = np.arange(len(columns))
        row_people = np.full(len(rows), -1, dtype=np.int32) if self.own_impostors else person[rows]
        kinds = np.zeros((len(rows), len(columns)), dtype=np.uint8)
        _scatter(table.starts, table.entries, self.entry[rows], column_of, row_people, person[columns], kinds)
        return kinds

    def identity(self) -> list[bytes]:
        return [self.files.digest, self.entry.tobytes(), bytes([self.own_impostors])]

    def check_unchanged(self, person: Codes) -> None:
        if PairFiles.at(list(self.files.urls)) != self.files:
            folder = self.files.urls[0].rpartition("/")[0]
            raise UserError(f"The lists in {folder} have changed since the run. Restore them, or run again.")


@lru_cache(maxsize=3)
def read_pairs(files: PairFiles) -> PairTable:
    numbers: dict[str, int] = {}
    as_written: dict[str, int] = {}
    pieces, total = [np.empty(0, dtype=np.int64)], 0
    for url in files.urls:
        for first, second, genuine in _batches(url):
            encoded = pa.concat_arrays([first, second]).dictionary_encode()
            written = encoded.dictionary.to_pylist()
            for name in written:
                if name not in as_written:
                    as_written[name] = numbers.setdefault(listed_name(name), len(numbers))
            both = np.array([as_written[name] for name in written], np.int64)[np.asarray(encoded.indices)]
            pieces.append(both[: len(first)] << 32 | both[len(first) :] << 1 | genuine)
            if (total := total + len(first)) > MAX_PAIRS:
                raise UserError(f"{url}: the lists of one fold may hold at most {MAX_PAIRS:,} pairs.")
    keys = np.concatenate(pieces)
    pieces.clear()
    keys.sort()
    if (again := keys[1:] == keys[:-1]).any():
        keys = keys[np.append(True, ~again)]
    starts = np.searchsorted(keys, np.arange(len(numbers) + 1) << 32)
    return PairTable(list(numbers), starts, keys.astype(np.int32), total - len(keys))


def _batches(url: str) -> Iterator[tuple[pa.Array, pa.Array, NDArray[np.bool_]]]:
    filesystem, path = filesystem_of(url)
    try:
        if not filesystem.size(path):
            return
        with filesystem.open(path) as file:
            # Whole lines, so that any white space may part the fields.
            batches = pyarrow.csv.open_csv(
                file,
                pyarrow.csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=["line"]),
                pyarrow.csv.ParseOptions(delimiter="\x1f", quote_char=False, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types={"line": pa.string()}),
            )
            start = 1
            for batch in batches:
                yield _fields(pc.ascii_trim_whitespace(batch["line"]), url, start)
                start += len(batch)
    except (OSError, pa.ArrowInvalid) as error:
        raise UserError(f"{url} cannot be read as a list of pairs in UTF-8: {error}") from None


def _fields(lines: pa.Array, url: str, start: int) -> tuple[pa.Array, pa.Array, NDArray[np.bool_]]:
    filled = np.flatnonzero(np.asarray(pc.binary_length(lines)))
    fields = pc.ascii_split_whitespace(lines if len(filled) == len(lines) else lines.take(filled))
    wrong = np.asarray(pc.list_value_length(fields)) != 3
    if not wrong.any():
        first, second, label = (fields.flatten().take(np.arange(k, 3 * len(fields), 3)) for k in range(3))
        wrong = ~np.asarray(pc.ascii_is_decimal(label))
    if wrong.any():
        line = filled[wrong.argmax()]
        raise UserError(
            f"{url}, line {start + line}: {lines[line].as_py()[:120]!r} is not two names and a whole number."
        )
    return first, second, np.asarray(pc.binary_length(pc.ascii_ltrim(label, "0"))) > 0


@numba.njit(cache=True, nogil=True)
def _scatter(
    starts: Rows,
    entries: Codes,
    rows: Codes,
    column_of: Codes,
    row_people: Codes,
    people: Codes,
    kinds: Kinds,
) -> None:
    for row in range(len(rows)):
        if rows[row] < 0:
            continue
        for entry in entries[starts[rows[row]] : starts[rows[row] + 1]]:
            column = column_of[entry >> 1]
            if column < 0:
                continue
            if entry & 1:
                kinds[row, column] = GENUINE
            elif people[column] != row_people[row]:
                kinds[row, column] = IMPOSTOR
