"""BEE `.mtx` files: the score matrices and masks of FRGC, MBGC and OpenBR.

Rows are queries (probes) and columns are targets (references), in the order of their signature sets.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from periopipe.errors import UserError
from periopipe.metrics.blocks import GENUINE, IMPOSTOR

SIGNATURE_SET_NAMESPACE = "http://www.bee-biometrics.org/schemas/sigset/0.1"

_HEADER = re.compile(
    rb"([SDM])2\r?\n([^\n]*)\n([^\n]*)\nM([FB]) (\d+) (\d+) (\x78\x56\x34\x12|\x12\x34\x56\x78)\n"
)
_LONGEST_HEADER = 16384
_LITTLE_ENDIAN = b"\x78\x56\x34\x12"

# The cells of a mask. A pair to ignore is 0 there, as it is among our kinds.
_GENUINE_CELL, _IMPOSTOR_CELL = 0xFF, 0x7F


@dataclass(frozen=True, kw_only=True)
class BeeFile:
    """The header of a matrix or mask. It holds no cells, so it is cheap to send to a worker."""

    path: Path
    target_set: str  # the names of the two signature sets
    query_set: str
    shape: tuple[int, int]  # (queries, targets)
    dtype: np.dtype  # of a cell as stored
    distance: bool
    offset: int  # of the first cell

    @property
    def is_mask(self) -> bool:
        return self.dtype == np.uint8

    def cells(self, mode: Literal["r", "r+"] = "r") -> np.memmap:
        """The cells as stored, mapped into memory. Their pages are let go when the array is dropped."""
        return np.memmap(self.path, self.dtype, mode, self.offset, self.shape)

    def scores(self, rows: slice) -> NDArray[np.float32]:
        """Rows of a matrix as similarities: distances come back negated."""
        scores = np.array(self.cells()[rows], np.float32)
        return np.negative(scores, out=scores) if self.distance else scores

    def kinds(
        self, rows: slice | NDArray[np.integer], columns: slice | NDArray[np.integer] = slice(None)
    ) -> NDArray[np.uint8]:
        """A rectangle of a mask as IGNORED, IMPOSTOR or GENUINE."""
        cells = np.asarray(self.cells()[rows][:, columns])
        genuine, impostor = cells == _GENUINE_CELL, cells == _IMPOSTOR_CELL
        if np.count_nonzero(genuine) + np.count_nonzero(impostor) != np.count_nonzero(cells):
            row, column = np.argwhere((cells != 0) & ~genuine & ~impostor)[0]
            raise UserError(
                f"{self.path}: row {np.arange(self.shape[0])[rows][row] + 1}, column "
                f"{np.arange(self.shape[1])[columns][column] + 1} holds 0x{cells[row, column]:02X}, "
                "but a mask may hold only 0xFF (genuine), 0x7F (impostor) and 0x00 (ignore)."
            )
        return _coded(genuine, GENUINE) + _coded(impostor, IMPOSTOR)


def _coded(flags: NDArray[np.bool_], code: int) -> NDArray[np.uint8]:
    """A sum of these is several times quicker than a look-up table."""
    return flags.view(np.uint8) * np.uint8(code)


def is_bee(start: bytes) -> bool:
    """Whether a file that starts with these bytes claims to be a BEE matrix or mask."""
    return re.match(rb"[SDM]2\r?\n", start) is not None


def open_bee(path: Path) -> BeeFile:
    """Read the header, and check that the file is as long as the header says."""
    try:
        with path.open("rb") as file:
            header = _HEADER.match(file.read(_LONGEST_HEADER))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None
    if header is None:
        raise UserError(
            f"{path} has no BEE header: S2, D2 or M2, two signature set names, then MF or MB with the size."
        )
    kind, target_set, query_set, cell, rows, columns, byte_order = header.groups()
    bee = BeeFile(
        path=path,
        target_set=target_set.decode(errors="replace").strip(),
        query_set=query_set.decode(errors="replace").strip(),
        shape=(int(rows), int(columns)),
        dtype=np.dtype("u1" if cell == b"B" else "<f4" if byte_order == _LITTLE_ENDIAN else ">f4"),
        distance=kind == b"D",
        offset=header.end(),
    )
    expected, found = int(rows) * int(columns) * bee.dtype.itemsize, path.stat().st_size - bee.offset
    if expected == 0:
        raise UserError(f"{path} has no cells: its header says {int(rows)} x {int(columns)}.")
    if found != expected:
        raise UserError(
            f"{path}: {int(rows):,} x {int(columns):,} cells need {expected:,} bytes after the header, "
            f"but the file has {found:,}. Was it copied whole?"
        )
    return bee


def _header(shape: tuple[int, int], *, mask: bool, target_set: str, query_set: str) -> bytes:
    """The bytes before the first cell of a little-endian similarity matrix, or of a mask."""
    kind, cell = ("M", "B") if mask else ("S", "F")
    return (
        f"{kind}2\n{target_set}\n{query_set}\nM{cell} {shape[0]} {shape[1]} ".encode()
        + _LITTLE_ENDIAN
        + b"\n"
    )


def mask_cells(kinds: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """IGNORED, IMPOSTOR and GENUINE as a mask stores them."""
    return _coded(kinds == GENUINE, _GENUINE_CELL) + _coded(kinds == IMPOSTOR, _IMPOSTOR_CELL)


def write_matrix(
    path: Path,
    rows: Iterable[NDArray[np.floating]],
    shape: tuple[int, int],
    *,
    target_set: str,
    query_set: str,
) -> None:
    """Write similarities that come one row, or one band of rows, at a time."""
    start = _header(shape, mask=False, target_set=target_set, query_set=query_set)
    _write(path, start, (np.asarray(band, "<f4") for band in rows), shape)


def write_mask(
    path: Path, rows: Iterable[NDArray[np.uint8]], shape: tuple[int, int], *, target_set: str, query_set: str
) -> None:
    """Write kinds (IGNORED, IMPOSTOR, GENUINE) that come one row, or one band of rows, at a time."""
    start = _header(shape, mask=True, target_set=target_set, query_set=query_set)
    _write(path, start, map(mask_cells, rows), shape)


def _write(path: Path, start: bytes, bands: Iterable[np.ndarray], shape: tuple[int, int]) -> None:
    with path.open("wb") as file:
        file.write(start)
        written = sum(file.write(np.ascontiguousarray(band)) // band.itemsize for band in bands)
    if written != shape[0] * shape[1]:
        raise ValueError(f"{written} cells were given for a matrix of {shape[0]} x {shape[1]}")
