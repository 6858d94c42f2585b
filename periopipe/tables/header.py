"""Finds the row that names a table's columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from periopipe.errors import UserError


def column_name(written: object) -> str:
    """`Left Eye X`, `left-eye-x` and `leftEyeX` are all `left_eye_x`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(written))
    return re.sub(r"[\s_-]+", "_", words).strip("_#\ufeff").lower()


@dataclass(frozen=True)
class Request:
    url: str
    required: Sequence[str]
    aliases: Mapping[str, str]

    def names(self, cells: Iterable[object]) -> list[str]:
        return [self.aliases.get(name, name) for name in map(column_name, cells)]

    def find_header(self, readings: Sequence[Sequence[Sequence[str]]]) -> tuple[int, int]:
        """Among several readings of a file's first rows: which reading, and which of its rows."""
        rows = [
            (cells, row, reading) for reading, read in enumerate(readings) for row, cells in enumerate(read)
        ]
        # Naming every cell is slow, so the rows that hold a word of a wanted name go first.
        wanted = re.compile(
            "|".join(re.escape(name.split("_")[0]) for name in (*self.required, *self.aliases))
        )
        best = self._likeliest(each for each in rows if wanted.search("".join(each[0]).lower()))
        _, filled, row, reading = best if best[0] else self._likeliest(rows)
        if not filled:
            raise UserError(f"{self.url} is empty.")
        header = readings[-reading][-row]
        if missing := [name for name in self.required if name not in self.names(header)]:
            seen = ", ".join(cell.strip()[:40] for cell in header[:12])
            raise UserError(
                f"{self.url} has no column called {' or '.join(map(repr, missing))}. "
                f"Its header must name {', '.join(self.required)}; the likeliest row reads: {seen}"
            )
        return -reading, -row

    def _likeliest(self, rows: Iterable[tuple[Sequence[str], int, int]]) -> tuple[int, int, int, int]:
        """The rank of the row with the most required names, then the most names, then the first."""
        named = ((self.names(cells), row, reading) for cells, row, reading in rows)
        ranks = (
            (len(set(self.required).intersection(names)), sum(map(bool, names)), -row, -reading)
            for names, row, reading in named
        )
        return max(ranks, default=(0, 0, 0, 0))
