"""bob's score files, and tables with its columns: a pair is genuine if its two subjects are equal as text."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from periopipe.errors import UserError
from periopipe.metrics.blocks import ScoreList
from periopipe.scorefiles.lines import cut_text, read_lines
from periopipe.scorefiles.names import PAIR_MARK, PAIRING_COLUMN
from periopipe.scorefiles.scores import Numbering, Pairing, Scores, Spill
from periopipe.tables import LINE, numbers, stream_table

MOST_SAMPLES = 2_000_000  # past this the labels name pairs, not samples, and remembering them has no bound

_SUBJECTS = ("probe_subject_id", "bio_ref_subject_id")
_LABELS = ("probe_template_id", "bio_ref_template_id")
_ALIASES = {"probe_reference_id": _LABELS[0], "bio_ref_reference_id": _LABELS[1]}  # bob's earlier names
_LAYOUTS = {
    4: "reference subject, probe subject, probe label, score",
    5: "reference subject, reference label, probe subject, probe label, score",
}
_PAIRINGS = {"ordered": Pairing.ORDERED, "unordered": Pairing.UNORDERED}
_SEPARATOR = "\0"


class _Samples:
    """A sample is a subject and a label, on whichever side of a pair it occurs."""

    def __init__(self) -> None:
        self._numbering = Numbering()
        self._pairings: set[Pairing] = set()

    def pairs(
        self, scores: np.ndarray, subjects: list[pa.Array], labels: list[pa.Array | None], pairing: Pairing
    ) -> ScoreList:
        """`subjects` and `labels` are those of the probes, then those of the references."""
        if labels[0] is None or len(self._numbering.known) > MOST_SAMPLES:
            labels, pairing = [None, None], Pairing.UNLABELLED
        self._pairings.add(pairing)
        probes, references = (
            self._numbering.numbers(
                subject if label is None else pc.binary_join_element_wise(subject, label, _SEPARATOR)
            )
            for subject, label in zip(subjects, labels, strict=True)
        )
        genuine = pc.equal(*subjects).to_numpy(False)
        return ScoreList(scores=scores, genuine=genuine, probes=probes, references=references)

    def read(self, description: str, lists: Iterator[ScoreList]) -> Scores:
        pieces = Spill(lists)
        return Scores(
            description=description,
            pieces=pieces,
            subjects=[sample.partition(_SEPARATOR)[0] for sample in self._numbering.known] or None,
            pairing=self._pairings.pop() if len(self._pairings) == 1 else Pairing.UNLABELLED,
        )


def read_columns(path: Path, width: int) -> Scores:
    """A four- or five-column file."""
    samples = _Samples()

    def lists() -> Iterator[ScoreList]:
        for lines in read_lines(path):
            reference, *reference_label, probe, label = lines.columns(width, _LAYOUTS[width])
            labels, pairing = [label, *reference_label, None][:2], Pairing.UNSTATED
            if width == 4 and (halves := _halves(label)):
                labels, pairing = halves, Pairing.UNORDERED
            yield samples.pairs(lines.scores(), [probe, reference], labels, pairing)

    return samples.read(f"{path.name}, in bob's {width}-column format", lists())


def _halves(labels: pa.Array) -> list[pa.Array | None]:
    """The two sides of labels that all have the form `a<>b`; otherwise nothing."""
    marks = pc.find_substring(labels, PAIR_MARK).to_numpy()
    if marks.min() < 0:
        return []
    _, offsets, text = labels.buffers()
    ends = np.frombuffer(offsets, np.int32, len(labels) + 1, 4 * labels.offset)
    marks = marks + ends[:-1]
    cuts = np.column_stack([ends[:-1], marks, marks + len(PAIR_MARK)])
    pieces = cut_text(text, np.append(cuts, ends[-1]))
    return [pieces.take(np.arange(side, len(pieces), 3)) for side in (0, 2)]


def read_table(path: Path) -> Scores:
    """CSV, Parquet or a spreadsheet. A `genuine` column can stand in for the two subjects."""
    samples = _Samples()
    optional = (*_SUBJECTS, *_LABELS, PAIRING_COLUMN, "genuine")

    def lists() -> Iterator[ScoreList]:
        for batch in stream_table(
            str(path), ["score"], optional=optional, aliases=_ALIASES, numeric=["score"]
        ):
            columns = dict(zip(batch.column_names, batch.columns, strict=True))
            if not (columns.keys() >= set(_SUBJECTS) or "genuine" in columns):
                raise UserError(
                    f"{path} does not say which pairs are genuine. Give it the columns "
                    f"{' and '.join(_SUBJECTS)}, or a column 'genuine' of 1 and 0."
                )
            if not len(batch):
                continue
            scores = numbers(columns["score"], str(path), columns[LINE])
            if not columns.keys() >= set(_SUBJECTS):
                yield ScoreList(scores=scores, genuine=_flags(path, batch))
                continue
            for name in columns.keys() & {*_SUBJECTS, _LABELS[0]}:
                _refuse(path, batch, name, pc.equal(columns[name], ""), "is empty")
            stated = columns[PAIRING_COLUMN].unique().to_pylist() if PAIRING_COLUMN in columns else []
            pairing = _PAIRINGS.get(" ".join(stated), Pairing.UNSTATED)
            subjects, labels = [columns[name] for name in _SUBJECTS], [columns.get(name) for name in _LABELS]
            yield samples.pairs(scores, subjects, labels, pairing)

    return samples.read(f"{path.name}, a table of scores", lists())


def _flags(path: Path, batch: pa.RecordBatch) -> np.ndarray:
    words = pc.ascii_lower(batch["genuine"])
    yes, no = (pc.is_in(words, pa.array(spellings)) for spellings in (["1", "true"], ["0", "false"]))
    _refuse(path, batch, "genuine", pc.invert(pc.or_(yes, no)), "must be 1, 0, true or false")
    return yes.to_numpy(False)


def _refuse(path: Path, batch: pa.RecordBatch, column: str, faulty: pa.Array, problem: str) -> None:
    if (row := pc.index(faulty, True).as_py()) >= 0:
        raise UserError(f"{path}, line {batch[LINE][row]}: '{column}' {problem}.")
