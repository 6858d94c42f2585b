"""Writes a run's scores in the formats of bob, PyEER and BEE, one block at a time."""

import bz2
import gzip
import lzma
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Literal
from xml.etree import ElementTree

import numba
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from periopipe.errors import UserError
from periopipe.metrics.blocks import GENUINE, IGNORED, ScoreBlock
from periopipe.scorefiles import bee
from periopipe.scorefiles.names import PAIR_MARK, PAIRING_COLUMN, safe_labels, safe_names
from periopipe.settings import suggestion
from periopipe.tables import PARQUET_SUFFIXES, SPREADSHEET_SUFFIXES

_CELLS_AT_ONCE = 1 << 18
_BLANK_ROWS = 32
_COMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": partial(gzip.open, compresslevel=6),
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
# A name that ends in one of these promises a format that no export has.
_OTHER_FORMATS = {
    *PARQUET_SUFFIXES,
    *SPREADSHEET_SUFFIXES,
    *_COMPRESSORS,
    *(".zip", ".zst", ".lz4", ".lzma", ".7z", ".tar", ".tgz"),
    *(".tsv", ".tab", ".json", ".npy", ".npz", ".mat", ".h5", ".hdf5", ".feather", ".arrow", ".pkl"),
}


@dataclass(frozen=True)
class _Run:
    blocks: Iterable[ScoreBlock]
    subjects: list[str]
    labels: list[str]
    probes: NDArray[np.integer]
    references: NDArray[np.integer]
    symmetric: bool

    def pairs(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """The probes, references, scores and kinds of the pairs that count, a few rows at a time."""
        for block in self.blocks:
            height = max(1, _CELLS_AT_ONCE // max(1, len(block.references)))
            for top in range(0, len(block.probes), height):
                band = slice(top, top + height)
                wanted = block.kinds[band] != IGNORED
                if wanted.any():
                    probes = np.repeat(block.probes[band], np.count_nonzero(wanted, axis=1))
                    references = np.broadcast_to(block.references, wanted.shape)[wanted]
                    yield probes, references, block.scores[band][wanted], block.kinds[band][wanted]


def export(
    format: Literal["bob", "pyeer", "bee"],
    blocks: Iterable[ScoreBlock],
    *,
    subjects: Sequence[str],
    labels: Sequence[str],
    probes: NDArray[np.integer],
    references: NDArray[np.integer],
    symmetric: bool,
    out: Path,
) -> list[Path]:
    """Write the files of one format, all or none, and return their paths. No file is overwritten.

    `subjects` and `labels` name every sample number. `probes` and `references` are the sample numbers that
    occur on each side. If `symmetric`, the blocks hold each unordered pair once, either way round.
    A format with several files puts them in the folder `out`, or beside `out` if that has a suffix.
    """
    run = _Run(blocks, safe_names(subjects), safe_labels(labels), probes, references, symmetric)
    is_folder = out.is_dir() or not out.suffix
    write: Callable[..., None]
    if format == "bob":
        _check_suffix(_uncompressed(out), {".mtx"}, "NAME.csv or NAME.txt, which may end in .gz, .bz2 or .xz")
        write, paths = _write_bob, [out]
    elif format == "pyeer":
        names = [
            f"{kind}.txt" if is_folder else f"{out.stem}-{kind}{out.suffix}"
            for kind in ("genuine", "impostor")
        ]
        write, paths = _write_pyeer, [(out if is_folder else out.parent) / name for name in names]
        _check_suffix(paths[0], {".mtx"}, "NAME.txt or a folder")
    elif format == "bee":
        matrix = out / "scores.mtx" if is_folder else out
        _check_suffix(matrix, {".csv", ".txt"}, "NAME.mtx or a folder")
        if matrix.suffix == ".mask":
            raise UserError(f"{out} is the name that the mask gets. Name the matrix, as in {out.stem}.mtx.")
        sets = ["samples"] if symmetric else ["targets", "queries"]
        signature_sets = [matrix.with_name(f"{safe_names([matrix.stem])[0]}-{name}.xml") for name in sets]
        write, paths = _write_bee, [matrix, matrix.with_suffix(".mask"), *signature_sets]
    else:
        raise UserError(
            f"There is no export format '{format}'. {suggestion(format, ['bob', 'pyeer', 'bee'])}"
        )
    try:
        with _all_or_none(paths) as drafts:
            write(run, *drafts)
    except OSError as error:
        raise UserError(f"Cannot write {out}: {error.strerror}.") from None
    return paths


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSORS else path


def _check_suffix(path: Path, also_false: set[str], remedy: str) -> None:
    if path.suffix.lower() in _OTHER_FORMATS | also_false:
        raise UserError(f"This export cannot be written as a {path.suffix} file. Give --out {remedy}.")


@contextmanager
def _all_or_none(paths: list[Path]) -> Iterator[list[Path]]:
    for path in paths:
        if os.path.lexists(path):
            raise UserError(
                f"{path} exists, and an export overwrites nothing. Choose another name with --out."
            )
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".periopipe-partial-", dir=paths[0].parent) as folder:
        drafts = [Path(folder, path.name) for path in paths]
        yield drafts
        claimed = []
        try:
            for draft, path in zip(drafts, paths, strict=True):
                draft.chmod(0o600)
                path.touch(exist_ok=False)  # fails if the name was taken while the drafts were written
                claimed.append(path)
                draft.replace(path)
        except BaseException:
            for path in claimed:
                path.unlink()
            raise


def _write_lines(file: BinaryIO, starts: Sequence[pa.Array], scores: np.ndarray) -> None:
    # A float32's shortest text reads back as another float64, which could lie across a threshold.
    digits = pa.array(scores.astype(np.float64)).cast(pa.string())
    lines = pc.binary_join_element_wise(*starts, digits, "\n", "")
    if len(lines):
        _, offsets, text = lines.buffers()
        file.write(text[: np.frombuffer(offsets, np.int32)[len(lines)]])


def _write_bob(run: _Run, path: Path) -> None:
    def each_sample(layout: str) -> pa.Array:
        names = zip(run.subjects, run.labels, strict=True)
        return pa.array(
            [layout.format(subject=subject, label=label) for subject, label in names], pa.string()
        )

    with _COMPRESSORS.get(path.suffix.lower(), open)(path, "wb") as file:
        if _uncompressed(path).suffix.lower() == ".csv":
            names = (
                f"probe_template_id,probe_subject_id,{PAIRING_COLUMN},bio_ref_template_id,bio_ref_subject_id"
            )
            file.write(f"{names},score\n".encode())
            before = None
            probe = each_sample("{label},{subject}," + ("unordered," if run.symmetric else "ordered,"))
            after = each_sample("{label},{subject},")
        else:
            before, probe = each_sample("{subject} "), each_sample("{subject} {label}")
            after = each_sample(PAIR_MARK + "{label} " if run.symmetric else " ")
        for probes, references, scores, _ in run.pairs():
            parts = [(before, references), (probe, probes), (after, references)]
            _write_lines(file, [part.take(samples) for part, samples in parts if part is not None], scores)


def _write_pyeer(run: _Run, genuine_path: Path, impostor_path: Path) -> None:
    with genuine_path.open("wb") as genuine, impostor_path.open("wb") as impostor:
        for _, _, scores, kinds in run.pairs():
            scored = ~np.isnan(scores)  # PyEER would sort NaN among the scores
            _write_lines(genuine, [], scores[scored & (kinds == GENUINE)])
            _write_lines(impostor, [], scores[scored & (kinds != GENUINE)])


def _write_bee(run: _Run, matrix_path: Path, mask_path: Path, *signature_sets: Path) -> None:
    queries, targets = np.unique(run.probes), np.unique(run.references)
    if run.symmetric:
        queries = targets = np.union1d(queries, targets)
    for path, samples in zip(signature_sets, (targets, queries), strict=False):
        _write_signature_set(path, [(run.subjects[sample], run.labels[sample]) for sample in samples])
    height, width = shape = len(queries), len(targets)
    names = {"target_set": signature_sets[0].name, "query_set": signature_sets[-1].name}
    # Writing every cell first finds a full disk with an error, where a memory map would crash.
    bands = [(min(_BLANK_ROWS, height - top), width) for top in range(0, height, _BLANK_ROWS)]
    bee.write_matrix(matrix_path, (np.full(band, np.nan, np.float32) for band in bands), shape, **names)
    bee.write_mask(mask_path, (np.full(band, IGNORED, np.uint8) for band in bands), shape, **names)
    matrix, mask = bee.open_bee(matrix_path), bee.open_bee(mask_path)
    row_of, column_of = np.full((2, len(run.subjects)), -1)
    row_of[queries], column_of[targets] = np.arange(height), np.arange(width)
    for block in run.blocks:
        rows, columns = row_of[block.probes], column_of[block.references]
        if block.kinds[rows < 0].any() or block.kinds[:, columns < 0].any():
            raise ValueError("a pair has a sample that is not among the probes or references")
        # Mapped anew for each block, so that the pages of earlier ones are let go.
        files = np.asarray(matrix.cells("r+")), np.asarray(mask.cells("r+"))
        scores, marks = np.ascontiguousarray(block.scores, np.float32), bee.mask_cells(block.kinds)
        _place(*files, rows, columns, scores, marks, run.symmetric)
        if run.symmetric:
            _place(*files, columns, rows, scores.T.copy(), marks.T.copy(), run.symmetric)


@numba.njit(cache=True, nogil=True)
def _place(
    matrix: NDArray[np.float32],
    mask: NDArray[np.uint8],
    rows: NDArray[np.int64],
    columns: NDArray[np.int64],
    scores: NDArray[np.float32],
    marks: NDArray[np.uint8],
    symmetric: bool,
) -> None:
    """A symmetric matrix is whole, and its mask takes each pair once, above the diagonal."""
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            if marks[i, j]:
                matrix[row, column] = scores[i, j]
                if row <= column or not symmetric:
                    mask[row, column] = marks[i, j]


def _write_signature_set(path: Path, samples: Sequence[tuple[str, str]]) -> None:
    root = ElementTree.Element("biometric-signature-set", name=path.stem, xmlns=bee.SIGNATURE_SET_NAMESPACE)
    for subject, label in samples:
        signature = ElementTree.SubElement(root, "biometric-signature", name=subject)
        ElementTree.SubElement(signature, "presentation", {"name": label, "file-name": label})
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)
