"""The pieces in which scores reach the metrics. No piece needs to know of any other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

IGNORED, IMPOSTOR, GENUINE = 0, 1, 2


@dataclass(frozen=True, kw_only=True)
class ScoreBlock:
    """A rectangle of the score matrix. NaN marks a comparison that failed."""

    scores: NDArray[np.floating]  # (probes, references), float32 or float64; higher is more alike
    kinds: NDArray[np.uint8]  # the same shape: IGNORED, IMPOSTOR or GENUINE
    probes: NDArray[np.int32]  # the sample number of each row
    references: NDArray[np.int32]  # the sample number of each column

    @cached_property
    def genuine_pairs(self) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.floating]]:
        """Their probes, references and scores. The block's tallies share these, so none may change them."""
        from periopipe.metrics import batches, kernels

        return kernels.genuine_pairs(
            batches.as_scores(self.scores),
            np.require(self.kinds, np.uint8, ["C", "W"]),
            *(np.array(numbers, np.int32) for numbers in (self.probes, self.references)),
        )


@dataclass(frozen=True, kw_only=True)
class ScoreList:
    """Scores one after another, as score files hold them. NaN marks a comparison that failed."""

    scores: NDArray[np.floating]
    genuine: NDArray[np.bool_]
    probes: NDArray[np.int32] | None = None  # sample numbers; None where the file does not tell
    references: NDArray[np.int32] | None = None


@dataclass(frozen=True, kw_only=True)
class Population:
    """Whom the sample numbers belong to."""

    person: NDArray[np.int32]  # a number for each sample; people are numbered in the order of their names
    # All against all: each unordered pair is given once, and both of its samples count as probes.
    symmetric: bool
