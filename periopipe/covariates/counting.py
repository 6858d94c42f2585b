"""The second pass: exact counts by cell and by person, and the scores inside each cell's window."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import cv2
import numpy as np

from periopipe.covariates import kernels
from periopipe.covariates.factors import Factor
from periopipe.covariates.kept import KeptScores
from periopipe.covariates.kernels import AT_GLOBAL, GENUINE_PLANE, TRIALS
from periopipe.covariates.sampling import Pairs
from periopipe.covariates.suspects import Watch
from periopipe.covariates.windows import Grid
from periopipe.metrics.blocks import GENUINE, IMPOSTOR, ScoreBlock
from periopipe.metrics.kernels import Array
from periopipe.metrics.people import Units
from periopipe.metrics.scan import Table


@dataclass(frozen=True, kw_only=True, eq=False)
class Counting:
    factors: Sequence[Factor]
    units: Units
    grid: Grid
    start_step: Array  # for each cell of all factors
    end_step: Array
    centre: Array
    # The global threshold is not exact yet. Scores from `doubtful` up to, but without, `sure` are listed.
    doubtful: np.float32
    sure: np.float32
    watch: Watch

    def start(self) -> Counted:
        return Counted(self)

    @cached_property
    def spans(self) -> list[slice]:
        """Where each factor's cells lie among all."""
        firsts = accumulate((len(factor.cells) for factor in self.factors), initial=0)
        return [slice(first, end) for first, end in pairwise(firsts)]

    @cached_property
    def bounds(self) -> Array:
        """Each cell's first grade, width and centre."""
        steps = np.column_stack([self.start_step, self.end_step - self.start_step, self.centre])
        return (2 * steps).astype(np.uint16)

    def grade(self, scores: Array, kinds: Array) -> tuple[Array, Array]:
        """The grades of the impostor scores, and flags for the scores that must be listed."""
        grid = (
            self.grid.spread,
            np.int32(self.grid.first),
            np.int32(self.grid.last),
            np.uint32(self.grid.shift),
        )
        grades, listed = np.empty(scores.shape, np.uint16), np.empty(scores.size, np.bool_)
        scores, kinds = (
            np.require(scores, np.float32, ["C", "A", "W"]),
            np.require(kinds, np.uint8, ["C", "W"]),
        )
        kernels.grade(scores.ravel(), kinds.ravel(), grid, self.doubtful, self.sure, grades.ravel(), listed)
        return grades, listed


class Counted:
    def __init__(self, counting: Counting) -> None:
        self._counting: Counting | None = counting
        cells, units = len(counting.centre), counting.units
        self._counts = Table(cells, 3, units.count, 3)
        # These two have an axis for impostor and genuine pairs.
        self.seen = np.zeros((cells, 2, units.people), np.bool_)
        self.by_person = np.zeros((2, units.people, 2), np.int64)
        self.kept = KeptScores()
        self.doubtful: tuple[list[Pairs], list[Pairs]] = [], []
        self.watched = counting.watch.start()

    @property
    def counts(self) -> Array:
        """(cells, planes, units, counts)"""
        return self._counts.values

    def add(self, block: ScoreBlock, pairing: int) -> None:
        counting = self._counting
        assert counting is not None
        grades, listed = counting.grade(block.scores, block.kinds)
        self._add_impostors(counting, block, grades)
        self._add_genuine(counting, Pairs(*block.genuine_pairs).scored())
        counting.watch.add(self.watched, block)
        if len(positions := np.flatnonzero(listed)):
            genuine = block.kinds.take(positions) == GENUINE
            self.doubtful[0].append(Pairs.at(block, positions[~genuine]))
            self.doubtful[1].append(Pairs.at(block, positions[genuine]))

    def merge(self, other: Self) -> None:
        self._counts.merge(other._counts)
        self.seen |= other.seen
        self.by_person += other.by_person
        self.kept.merge(other.kept)
        self.watched.merge(other.watched)
        for ours, theirs in zip(self.doubtful, other.doubtful, strict=True):
            ours.extend(theirs)

    def settle(self, counting: Counting, threshold: float) -> None:
        """Count the listed pairs that the exact threshold accepts."""
        for genuine, pieces in enumerate(self.doubtful):
            pairs = Pairs.joined([some.where(some.scores >= np.float64(threshold)) for some in pieces])
            pieces.clear()
            for people in _owners(counting.units.person, pairs, genuine=bool(genuine)):
                self.by_person[genuine, :, AT_GLOBAL] += np.bincount(people, minlength=counting.units.people)
            units = _owners(counting.units.of_sample, pairs, genuine=bool(genuine))
            planes = [np.full_like(other, GENUINE_PLANE) if genuine else other & 1 for other in units[::-1]]
            for factor, span in zip(counting.factors, counting.spans, strict=True):
                cells = factor.cells_of(pairs.probes, pairs.references)
                counts, inside = self.counts[span], np.flatnonzero(cells < len(factor.cells))
                for plane, unit in zip(planes, units, strict=True):
                    places = cells[inside], plane[inside], unit[inside], AT_GLOBAL
                    np.add.at(counts.reshape(-1), np.ravel_multi_index(places, counts.shape), 1)

    def _add_impostors(self, counting: Counting, block: ScoreBlock, grades: Array) -> None:
        units = counting.units
        kernels.count_people(
            grades, units.person[block.probes], units.person[block.references], self.by_person[0]
        )
        if not counting.factors:
            return
        picked = np.empty(grades.size, np.int32)
        # A pair counts for both of its people, and the kernel counts for those of the columns.
        for turned in (False, True):
            grades = cv2.transpose(grades) if turned else grades
            rows, columns = (block.references, block.probes) if turned else (block.probes, block.references)
            parity, people = units.of_sample[rows] & 1, (units.of_sample[columns], units.person[columns])
            for factor, span in zip(counting.factors, counting.spans, strict=True):
                groups = (2 * factor.code[rows] + parity).astype(np.int16)
                found = kernels.count_cells(
                    grades,
                    np.argsort(groups, kind="stable"),
                    groups,
                    factor.code[columns],
                    *people,
                    np.ascontiguousarray(factor.cell_of.T) if turned else factor.cell_of,
                    counting.bounds[span],
                    self.counts[span],
                    self.seen[span],
                    picked[:0] if turned else picked,
                )
                if found:
                    self._keep(Pairs.at(block, picked[:found]), factor, span, genuine=False)

    def _add_genuine(self, counting: Counting, pairs: Pairs) -> None:
        if not len(pairs.scores):
            return
        (people,), (units,) = (
            _owners(owner, pairs, genuine=True) for owner in (counting.units.person, counting.units.of_sample)
        )
        grades, _ = counting.grade(pairs.scores, np.full(len(people), IMPOSTOR, np.uint8))
        np.add.at(self.by_person[1, :, TRIALS], people, 1)
        np.add.at(self.by_person[1, :, AT_GLOBAL], people, (grades & 1).astype(np.int64))
        for factor, span in zip(counting.factors, counting.spans, strict=True):
            cells = factor.cells_of(pairs.probes, pairs.references)
            tables = counting.bounds[span], self.counts[span], self.seen[span]
            inside = kernels.count_genuine_cells(grades, cells, units, people, *tables)
            self._keep(pairs.where(np.flatnonzero(inside)), factor, span, genuine=True)

    def _keep(self, pairs: Pairs, factor: Factor, span: slice, *, genuine: bool) -> None:
        cells = span.start + factor.cells_of(pairs.probes, pairs.references).astype(np.int64)
        self.kept.add(cells, pairs.scores, genuine=genuine)

    def __getstate__(self) -> dict[str, object]:
        doubtful = tuple([Pairs.joined(pieces)] for pieces in self.doubtful)
        return {**vars(self), "_counting": None, "doubtful": doubtful}


def _owners(owner: Array, pairs: Pairs, *, genuine: bool) -> list[Array]:
    """Whom each pair counts for, given the person or the unit of each sample."""
    sides = [owner.take(pairs.probes), owner.take(pairs.references)]
    return [np.minimum(*sides)] if genuine else sides
