"""Reads files whose lines are fields between spaces, a few megabytes at a time."""

import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from urllib.parse import quote

import fsspec.core
import numba
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from periopipe.errors import UserError
from periopipe.tables import numbers

_CHARACTERS_AT_ONCE = 4 << 20
_LONGEST_LINE = 1 << 16
_NO_DATA = ["#", "score", "scores", "Score", "Scores"]
_QUOTED_FIELD = re.compile(r'(?<!\S)"([^"\n]+)"(?!\S)')


@dataclass(frozen=True)
class Lines:
    path: Path
    pieces: pa.StringArray  # the text, cut so that a field and the gap after it take turns
    firsts: NDArray[np.int32]  # the piece with which each line starts
    widths: NDArray[np.int32]  # in fields
    numbers: NDArray[np.int64]  # of the lines in the file, counted from 1

    def fields(self, row: int) -> list[str]:
        return self.pieces.slice(self.firsts[row], 2 * self.widths[row]).to_pylist()[::2]

    def columns(self, width: int, layout: str, *, scored: bool = True) -> list[pa.Array]:
        """The fields of lines that must all have `width` of them, but for the score."""
        if (misfit := self.widths != width).any():
            raise self.error(misfit, f"does not have the {width} fields of this file ({layout}).")
        return [self.pieces.take(self.firsts + 2 * position) for position in range(width - scored)]

    def scores(self) -> NDArray[np.float64]:
        """The last field of each line."""
        return numbers(self.pieces.take(self.firsts + 2 * self.widths - 2), str(self.path), self.numbers)

    def error(self, faulty: NDArray[np.bool_], problem: str) -> UserError:
        row = int(faulty.argmax())
        text = " ".join(self.fields(row))
        return UserError(f"{self.path}, line {self.numbers[row]}: {text[:120]!r} {problem}")


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Bytes that are not UTF-8 become escapes, so names that differ stay different."""
    try:
        filesystem = fsspec.filesystem("file")
        with fsspec.core.OpenFile(
            filesystem, str(path), "rt", "infer", "utf-8-sig", "backslashreplace"
        ) as file:
            yield file
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise UserError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def read_lines(path: Path, characters: int = _CHARACTERS_AT_ONCE) -> Iterator[Lines]:
    """Blank lines, comments that start with a lone `#`, and the heading of a single column are left out."""
    first = 1
    with open_text(path) as file:
        while text := file.read(characters):
            rest = file.readline(_LONGEST_LINE)
            text += rest
            if "\0" in text or len(rest) == _LONGEST_LINE:
                raise UserError(f"{path} is not UTF-8 text with one score on a line.")
            if '"' in text:  # bob reads a name with spaces if it is in quotes
                text = _QUOTED_FIELD.sub(
                    lambda field: re.sub(r"\s", lambda gap: quote(gap[0]), field[1]), text
                )
            content = text.encode() if text.endswith("\n") else f"{text}\n".encode()
            cuts, bounds = _find_fields(np.frombuffer(content, np.uint8))
            pieces, widths = cut_text(pa.py_buffer(content), cuts), np.diff(bounds) // 2
            kept = np.flatnonzero(widths)
            kept = kept[~_holds_no_data(pieces, bounds[kept], widths[kept])]
            if len(kept):
                yield Lines(path, pieces, bounds[kept], widths[kept], first + kept)
            first += len(widths)


def cut_text(text: pa.Buffer, cuts: NDArray[np.int32]) -> pa.StringArray:
    """The pieces between cuts, without a copy. Arrow's own splitting takes several times as long."""
    return pa.StringArray.from_buffers(len(cuts) - 1, pa.py_buffer(cuts), text)


def _holds_no_data(pieces: pa.Array, firsts: NDArray[np.int32], widths: NDArray[np.int32]) -> np.ndarray:
    words = pieces.take(firsts)
    skipped = np.array(pc.is_in(words, pa.array(_NO_DATA)))
    longer = np.flatnonzero(skipped & (widths > 1))
    skipped[longer] = pc.and_(
        pc.equal(words.take(longer), "#"), pc.starts_with(pieces.take(firsts[longer] + 1), " ")
    )
    return skipped


@numba.njit(cache=True, nogil=True)
def _find_fields(text: NDArray[np.uint8]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Where the fields of whole lines start and end, and each line's bounds among those cuts."""
    cuts, bounds = np.empty(len(text) + 1, np.int32), np.empty(len(text) + 1, np.int32)
    bounds[0], found, lines, in_gap = 0, np.uint64(0), 0, True
    for place, byte in enumerate(text):
        is_gap = (byte == 32) | (np.uint8(byte - 9) < 5)  # a space, or from tab to carriage return
        cuts[found] = place  # kept only at an edge: a branch here would often be mispredicted
        found += np.uint64(is_gap != in_gap)
        in_gap = is_gap
        if byte == 10:
            lines += 1
            bounds[lines] = found
    cuts[found] = len(text)
    return cuts[: found + np.uint64(1)], bounds[: lines + 1]
