"""The second pass: exact counts by cell and by person, and the scores inside each cell's window."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import cv2
import numpy as np

from periopipe.covariates import kernels
from periopipe.covariates.factors import Factor
from periopipe.covariates.kept import KeptScores
from periopipe.covariates.kernels import AT_CENTRE, AT_GLOBAL, TRIALS
from periopipe.covariates.sampling import Pairs
from periopipe.covariates.suspects import Watch
from periopipe.covariates.windows import Grid
from periopipe.metrics.blocks import GENUINE, IGNORED, ScoreBlock
from periopipe.metrics.kernels import Array, flag_ranges
from periopipe.metrics.people import Units

GENUINE_PLANE = 2  # the planes before it count impostor pairs, by whether the other unit is even or odd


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
    def firsts(self) -> list[int]:
        """The number of each factor's first cell, and last that of a spare cell for pairs in none."""
        return np.cumsum([0, *(len(factor.cells) for factor in self.factors)]).tolist()

    @cached_property
    def numbers(self) -> list[Array]:
        """For each factor, from its own numbers of cells to those among all."""
        firsts = self.firsts
        return [np.append(np.arange(a, b), firsts[-1]) for a, b in pairwise(firsts)]

    @cached_property
    def bounds(self) -> Array:
        """Each cell's first grade, width and centre."""
        steps = np.column_stack([self.start_step, self.end_step - self.start_step, self.centre])
        return (2 * np.vstack([steps, [1, 0, 1]])).astype(np.uint16)

    def cells_of(self, number: int, pairs: Pairs) -> Array:
        return self.numbers[number].take(self.factors[number].cells_of(pairs.probes, pairs.references))


class Counted:
    def __init__(self, counting: Counting) -> None:
        self._counting: Counting | None = counting
        cells, units = counting.firsts[-1] + 1, counting.units
        self.counts = np.zeros((cells, 3, units.count, 3), np.int64)
        # These two have an axis for impostor and genuine pairs.
        self.seen = np.zeros((cells, 2, units.people), np.bool_)
        self.by_person = np.zeros((2, units.people, 2), np.int64)
        self.kept = KeptScores()
        self.doubtful: tuple[list[Pairs], list[Pairs]] = [], []
        self.watched = counting.watch.start()

    def add(self, block: ScoreBlock, pairing: int) -> None:
        counting = self._counting
        assert counting is not None
        scores = np.require(block.scores, np.float32, ["C", "A", "W"])
        kinds = np.require(block.kinds, np.uint8, ["C", "W"])
        block = ScoreBlock(scores=scores, kinds=kinds, probes=block.probes, references=block.references)
        self._add_impostors(counting, block)
        self._add_genuine(counting, Pairs.at(block, np.flatnonzero(kinds == GENUINE)).scored())
        counting.watch.add(self.watched, block)
        if counting.doubtful < counting.sure:
            flags, last = np.zeros(scores.size, np.bool_), np.nextafter(counting.sure, np.float32(-np.inf))
            flag_ranges(scores.reshape(-1), np.array([counting.doubtful]), np.array([last]), flags)
            positions = np.flatnonzero(flags)
            positions = positions[kinds.take(positions) != IGNORED]
            genuine = kinds.take(positions) == GENUINE
            self.doubtful[0].append(Pairs.at(block, positions[~genuine]))
            self.doubtful[1].append(Pairs.at(block, positions[genuine]))

    def merge(self, other: Self) -> None:
        self.counts += other.counts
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
            for people in self._people(counting, pairs, genuine=bool(genuine)):
                self.by_person[genuine, :, AT_GLOBAL] += np.bincount(people, minlength=counting.units.people)
            places = self._places(counting, pairs, genuine=bool(genuine))
            for number in range(len(counting.factors)):
                starts = counting.cells_of(number, pairs) * self.counts[0].size + AT_GLOBAL
                for within in places:
                    np.add.at(self.counts.reshape(-1), starts + within, 1)

    def _add_impostors(self, counting: Counting, block: ScoreBlock) -> None:
        grid, units = counting.grid, counting.units
        grades: Array = np.empty(block.scores.shape, np.uint16)
        limits = np.int32(grid.first), np.int32(grid.last), np.uint32(grid.shift), counting.sure
        kernels.grade(
            block.scores.reshape(-1), block.kinds.reshape(-1), grid.spread, *limits, grades.reshape(-1)
        )
        picked = np.empty(grades.size + 1, np.int32)
        # A pair counts for both of its people, and the kernel counts for those of the columns.
        for turned in (False, True):
            grades = cv2.transpose(grades) if turned else grades
            rows, columns = (block.references, block.probes) if turned else (block.probes, block.references)
            kernels.count_rows(grades, units.person[rows], self.by_person[0])
            parity, people = units.of_sample[rows] & 1, (units.of_sample[columns], units.person[columns])
            for number, factor in enumerate(counting.factors):
                groups = (2 * factor.code[rows] + parity).astype(np.int16)
                codes, column_codes = np.unique(factor.code[columns], return_inverse=True)
                cell_of = counting.numbers[number].take(
                    (factor.cell_of.T if turned else factor.cell_of)[:, codes]
                )
                found = kernels.count_cells(
                    grades,
                    np.argsort(groups, kind="stable"),
                    groups,
                    column_codes,
                    *people,
                    cell_of,
                    counting.bounds,
                    self.counts,
                    self.seen,
                    picked[:0] if turned else picked,
                )
                if found:
                    pairs = Pairs.at(block, picked[:found])
                    self.kept.add(counting.cells_of(number, pairs), pairs.scores, genuine=False)

    def _add_genuine(self, counting: Counting, pairs: Pairs) -> None:
        if not len(pairs.scores):
            return
        (people,), (within,) = (find(counting, pairs, genuine=True) for find in (self._people, self._places))
        accepted, grades = pairs.scores >= counting.sure, 2 * counting.grid.steps(pairs.scores)
        np.add.at(self.by_person[1, :, TRIALS], people, 1)
        np.add.at(self.by_person[1, :, AT_GLOBAL], people[accepted], 1)
        starts, widths, centres = counting.bounds.T.astype(np.int64)
        for number in range(len(counting.factors)):
            cells = counting.cells_of(number, pairs)
            places, flat = cells * self.counts[0].size + within, self.counts.reshape(-1)
            np.add.at(flat, places + TRIALS, 1)
            np.add.at(flat, places + AT_GLOBAL, accepted.astype(np.int64))
            np.add.at(flat, places + AT_CENTRE, (grades >= centres.take(cells)).astype(np.int64))
            self.seen[cells, 1, people] = True
            into = grades - starts.take(cells)
            inside = np.flatnonzero((into >= 0) & (into < widths.take(cells)))
            self.kept.add(cells[inside], pairs.scores[inside], genuine=True)

    @staticmethod
    def _people(counting: Counting, pairs: Pairs, *, genuine: bool) -> list[Array]:
        """Whom each pair counts for."""
        sides = [counting.units.person[pairs.probes], counting.units.person[pairs.references]]
        return [np.minimum(*sides)] if genuine else sides

    @staticmethod
    def _places(counting: Counting, pairs: Pairs, *, genuine: bool) -> list[Array]:
        """Where each pair counts, within the flattened counts of its cell."""
        units = counting.units
        a, b = (units.of_sample[side].astype(np.intp) for side in (pairs.probes, pairs.references))
        sides = [(GENUINE_PLANE, np.minimum(a, b))] if genuine else [(b & 1, a), (a & 1, b)]
        return [3 * (plane * units.count + unit) for plane, unit in sides]

    def __getstate__(self) -> dict[str, object]:
        doubtful = tuple([Pairs.joined(pieces)] for pieces in self.doubtful)
        return {**vars(self), "_counting": None, "doubtful": doubtful}
