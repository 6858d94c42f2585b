"""Decides from a file's pairs whether its probes can be ranked, and how.

A file of all against all often holds each pair once. Taken line by line, its last sample would then have one
rival and its first would have all, and the ranks would flatter.
"""

from dataclasses import dataclass

import numpy as np

from periopipe.metrics.blocks import IGNORED, ScoreBlock
from periopipe.scorefiles.scores import Pairing, Scores

_WATCHED_CELLS = 1 << 24
_MOST_UNEVEN = 4  # galleries for men and women, or for each side, differ by less; a triangle by far more


@dataclass(frozen=True)
class Probes:
    ranked: bool
    symmetric: bool = False
    notes: tuple[str, ...] = ()


class _Census:
    """How often each sample is on each side, and whom some evenly spaced samples are paired with."""

    def __init__(self, count: int) -> None:
        self.as_probe, self.as_reference = np.zeros((2, count), np.int64)
        self.with_itself = 0
        watched = np.linspace(0, count - 1, min(count, max(2, _WATCHED_CELLS // count))).astype(int)
        self._slot = np.full(count, -1, np.int32)
        self._slot[watched] = np.arange(len(watched))
        self._references_met, self._probes_met = np.zeros((2, len(watched), count), bool)

    def add_list(self, probes: np.ndarray, references: np.ndarray) -> None:
        np.add.at(self.as_probe, probes, 1)
        np.add.at(self.as_reference, references, 1)
        self.with_itself += int(np.count_nonzero(probes == references))
        for met, own, other in (
            (self._references_met, probes, references),
            (self._probes_met, references, probes),
        ):
            watched = self._slot[own] >= 0
            met[self._slot[own[watched]], other[watched]] = True

    def add_block(self, block: ScoreBlock) -> None:
        """A band of a matrix: the samples of each side have consecutive numbers."""
        wanted = block.kinds != IGNORED
        for counts, met, own, other, cells in (
            (self.as_probe, self._references_met, block.probes, block.references, wanted),
            (self.as_reference, self._probes_met, block.references, block.probes, wanted.T),
        ):
            counts[own] += cells.sum(axis=1, dtype=np.int32)
            watched = self._slot[own] >= 0
            met[self._slot[own[watched]], other[0] : other[-1] + 1] |= cells[watched]

    def holds_each_pair_once(self) -> bool:
        """Whether many samples occur on both sides, and yet no pair occurs both ways round."""
        on_both_sides = np.count_nonzero(np.minimum(self.as_probe, self.as_reference))
        on_any_side = np.count_nonzero(self.as_probe + self.as_reference)
        return bool(3 * on_both_sides >= on_any_side and not (self._references_met & self._probes_met).any())


def find_probes(scores: Scores) -> Probes:
    if scores.subjects is None or scores.pairing == Pairing.UNLABELLED:
        return Probes(ranked=False)
    if scores.pairing != Pairing.UNSTATED:
        return Probes(ranked=True, symmetric=scores.pairing == Pairing.UNORDERED)
    census = _Census(len(scores.subjects))
    for piece in scores.pieces():
        if isinstance(piece, ScoreBlock):
            census.add_block(piece)
        elif piece.probes is not None and piece.references is not None:
            census.add_list(piece.probes, piece.references)
    notes = []
    if census.with_itself:
        notes.append(
            f"Pairs with the same subject and label on both sides: {census.with_itself:,}. They are counted "
            "as genuine. If they compare a sample with itself, remove them: they make every figure too good."
        )
    symmetric = census.holds_each_pair_once()
    counts = census.as_probe + census.as_reference if symmetric else census.as_probe
    most = counts.max()
    fewest = counts[counts > 0].min(initial=most)
    ranked = bool(most > 1 and fewest * _MOST_UNEVEN > most)
    spread = f"from {fewest:,} to {most:,}" if fewest < most else f"{most:,}"
    if not ranked:
        notes.append(
            f"There are no ranks, as the probes share no gallery: their comparisons number {spread}."
        )
    elif symmetric:
        notes.append(
            "Each pair occurs only one way round, so both of its samples count as probes in the ranks."
        )
    if ranked and most > 1.1 * fewest + 1:
        notes.append(f"A probe is ranked among its own comparisons, which number {spread}.")
    return Probes(ranked, symmetric, tuple(notes))
