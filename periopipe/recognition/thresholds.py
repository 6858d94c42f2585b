"""From the false match rate that a user states to a threshold, allowing for how many comparisons are made."""

import math
from dataclasses import dataclass

import numpy as np

from periopipe.errors import UserError

# A rate that rests on fewer false matches than this is not read off the run, but extrapolated from its tail.
FEWEST_ERRORS = 10


def checked_rate(fmr: float) -> float:
    if not 0 < fmr < 1:
        raise UserError(f"The FMR is a fraction between 0 and 1, such as 0.001 for 0.1%; {fmr} is not.")
    return fmr


@dataclass(frozen=True)
class ImpostorTail:
    """Exact points of a run's false match rate, by rising threshold."""

    thresholds: list[float]
    fmr: list[float]
    pairs: int

    def threshold(self, fmr: float, comparisons: int) -> tuple[float, bool]:
        """The score that the best of so many impostor comparisons reaches at the rate `fmr`.

        Also whether it is extrapolated. The comparisons are taken as independent, and the tail as
        exponential, which is heavier than a normal one: both err towards fewer false matches.
        """
        each = fmr if comparisons == 1 else -math.expm1(math.log1p(-fmr) / comparisons)
        least = min(FEWEST_ERRORS / self.pairs, 0.05)
        if each >= least:
            return self._measured(each), False
        near, far = self._measured(least), self._measured(10 * least)
        return max(near + (near - far) * math.log10(least / each), self._measured(each)), True

    def _measured(self, fmr: float) -> float:
        reached = np.flatnonzero(np.array(self.fmr) <= fmr)
        return self.thresholds[reached[0]] if len(reached) else math.nextafter(self.thresholds[-1], math.inf)
