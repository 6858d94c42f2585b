"""A balanced, seeded choice among the pairs that a run measured, with no picture in two of them."""

import numpy as np
from numpy.typing import NDArray

from periopipe.errors import UserError
from periopipe.metrics.blocks import GENUINE, IMPOSTOR
from periopipe.protocols.drawing import lot
from periopipe.runs.index import Index

Rows = NDArray[np.intp]


def choose_pairs(
    index: Index, showable: NDArray[np.bool_], photographs: list[NDArray[np.int32]], count: int, seed: int
) -> Rows:
    """(count, 2) samples of the run's first set of pairs, in the order in which to show them.

    Samples that agree in any of `photographs` (-1 for unknown) are one picture. People who have appeared
    least go first, so that a face is seldom seen again.
    """
    comparisons = index.comparisons
    pairing, person = comparisons.pairings[0], comparisons.person
    order = np.array(sorted(range(len(person)), key=lambda row: lot(index.keys[row], seed, "observers")))
    # People see what the methods compared: single samples, each with all of its eyes.
    members = np.bincount(comparisons.lead[comparisons.lead >= 0], minlength=len(person))
    alone, eyes = members == 1, index.eyes.sum(axis=1)
    free = showable & alone & (eyes == eyes[alone].max(initial=1))
    shown = np.zeros(person.max() + 1, int)
    may_lead = {kind: pairing.probes.copy() for kind in (GENUINE, IMPOSTOR)}

    def least_shown(allowed: NDArray[np.bool_]) -> Rows:
        rows = order[(allowed & free)[order]]
        return rows[np.argsort(shown[person[rows]], kind="stable")]

    def next_pair(kind: int) -> tuple[int, int] | None:
        references = least_shown(pairing.references)
        for probe in least_shown(may_lead[kind]).tolist():
            others = references[(person[references] == person[probe]) == (kind == GENUINE)]
            if len(others) and len(mates := others[pairing.kinds(np.array([probe]), others)[0] == kind]):
                return probe, int(mates[0])
            may_lead[kind][probe] = False
        return None

    pairs: list[tuple[int, int]] = []
    labels = [np.arange(len(person), dtype=np.int32), *photographs]
    for kind in (GENUINE, IMPOSTOR) * (count // 2):
        if (pair := next_pair(kind)) is None:
            raise UserError(
                f"Only {len(pairs) // 2 * 2} balanced pairs can be drawn without showing a picture twice, "
                f"not {count}. Ask for fewer with --pairs, or add images."
                + " Templates of several samples cannot be shown."
                * bool((members > 1).any())
            )
        pairs.append(pair)
        shown[person[list(pair)]] += 1
        for label in labels:
            free &= (label < 0) | ~np.isin(label, label[list(pair)])

    # The order hangs on the samples' own keys, so the seed alone does not tell which pairs are genuine.
    def place(row: int) -> bytes:
        return lot(index.keys[row], seed, "order of showing")

    ordered = sorted(pairs, key=lambda pair: lot(index.keys[pair[0]] + index.keys[pair[1]], seed, "pairs"))
    return np.array([sorted(pair, key=place) for pair in ordered])
