"""The task on blocks of the score matrix: get each one's scores, and add them to the tallies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from periopipe.covariates.study import StudyScan, StudyTally
from periopipe.learning.normalising import Scores
from periopipe.metrics.blocks import ScoreBlock
from periopipe.metrics.kernels import kernel
from periopipe.metrics.measurer import Scan, Tally
from periopipe.pipeline.tasks.scores import BlockRecipe, BlockScores
from periopipe.protocols import Comparisons, Pairing
from periopipe.store.panels import Indices

# A method's name, and the number of a pairing.
Measured = tuple[str, int]
# Two panels' numbers, the lower first: scores are symmetric, so one triangle is enough.
Place = tuple[int, int]


@dataclass(frozen=True)
class Block:
    place: Place
    recipes: Mapping[Measured, BlockRecipe]


@dataclass(frozen=True, kw_only=True)
class BlockBatch:
    blocks: Sequence[Block]
    panels: Mapping[int, Indices]
    comparisons: Comparisons
    scans: Mapping[Measured, Scan]
    studies: Mapping[str, StudyScan]
    studied: range  # the pairings that the studies pool


@dataclass
class BlockSummary:
    tallies: dict[Measured, Tally] = field(default_factory=dict)
    studies: dict[str, StudyTally] = field(default_factory=dict)
    computed: set[Place] = field(default_factory=set)

    def merge(self, other: BlockSummary) -> None:
        _merge(self.tallies, other.tallies)
        _merge(self.studies, other.studies)
        self.computed |= other.computed


def _merge(totals: dict[Any, Any], others: dict[Any, Any]) -> None:
    for key, tally in others.items():
        if key in totals:
            totals[key].merge(tally)
        else:
            totals[key] = tally


def scan_blocks(batch: BlockBatch) -> BlockSummary:
    summary = BlockSummary(
        {measured: scan.start() for measured, scan in batch.scans.items()},
        {name: scan.start() for name, scan in batch.studies.items()},
    )
    for block in batch.blocks:
        scores, views = BlockScores(), {}
        rows, columns = (batch.panels[panel] for panel in block.place)
        for (name, number), recipe in block.recipes.items():
            found = scores[recipe]
            tally = summary.tallies.get((name, number))
            study = summary.studies.get(name) if number in batch.studied else None
            if not tally and not study:
                continue
            if number not in views:
                views[number] = PairingView(batch.comparisons, number, rows, columns)
            for measured in views[number].blocks(found):
                if tally:
                    tally.add(measured)
                if study:
                    study.add(measured, number)
        if scores.computed:
            summary.computed.add(block.place)
    return summary


class PairingView:
    """What one pairing measures of the scores between two panels' samples."""

    def __init__(self, comparisons: Comparisons, number: int, rows: Indices, columns: Indices) -> None:
        pairing, self._combine = comparisons.pairings[number], comparisons.combine
        self._starts = [
            np.flatnonzero(np.diff(comparisons.lead[side], prepend=-1)) for side in (rows, columns)
        ]
        leads = comparisons.lead[rows[self._starts[0]]], comparisons.lead[columns[self._starts[1]]]
        self._ways = []
        for probes, references, transposed in directions(pairing, *leads):
            # A split's probes and gallery lie mixed in every panel, and most of the block is not its pairs.
            down, across = pairing.probes[probes], pairing.references[references]
            part = None
            if not pairing.symmetric and not (down.all() and across.all()):
                probes, references = probes[down], references[across]
                part = [np.flatnonzero(side).astype(np.uint32) for side in (down, across)]
                part = part[::-1] if transposed else part
            kinds = pairing.kinds(probes, references)
            if pairing.symmetric and probes[0] == references[0]:
                kinds *= ~np.tri(len(probes), dtype=bool)
            self._ways.append((kinds, probes, references, transposed, part))

    def blocks(self, scores: Scores) -> Iterator[ScoreBlock]:
        if self._ways and scores.shape != tuple(map(len, self._starts)):
            scores = _combined(scores, self._starts[0], self._starts[1], self._combine)
        for kinds, probes, references, transposed, part in self._ways:
            oriented = _part(scores, *part) if part else scores
            if transposed:
                oriented = np.asarray(cv2.transpose(oriented))
            yield ScoreBlock(scores=oriented, kinds=kinds, probes=probes, references=references)


def directions(pairing: Pairing, rows: Indices, columns: Indices) -> Iterator[tuple[Indices, Indices, bool]]:
    """The ways round in which a pairing reads a block: (probes, references, whether that transposes it)."""
    if pairing.wants(rows, columns):
        yield rows, columns, False
    if not pairing.symmetric and rows[0] != columns[0] and pairing.wants(columns, rows):
        yield columns, rows, True


@kernel
def _part(scores: Scores, rows: NDArray[np.uint32], columns: NDArray[np.uint32]) -> Scores:
    part = np.empty((len(rows), len(columns)), scores.dtype)
    for row in range(len(rows)):
        source, line = scores[rows[row]], part[row]
        for column in range(len(columns)):
            line[column] = source[columns[column]]
    return part


def _combined(scores: Scores, rows: NDArray[np.intp], columns: NDArray[np.intp], rule: str) -> Scores:
    """One score for each pair of templates, from those of their samples that did not fail."""
    if rule == "max":
        return np.fmax.reduceat(np.fmax.reduceat(scores, rows, axis=0), columns, axis=1)

    def total(values: NDArray[np.generic]) -> NDArray[np.float64]:
        return np.add.reduceat(np.add.reduceat(values, rows, axis=0, dtype=np.float64), columns, axis=1)

    failed = np.isnan(scores)
    with np.errstate(invalid="ignore"):
        return (total(np.where(failed, 0, scores)) / total(~failed)).astype(np.float32)
