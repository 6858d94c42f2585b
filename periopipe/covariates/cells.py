"""From the counts of the second pass to each cell's figures and intervals."""

import numpy as np

from periopipe.covariates.counting import Counted, Counting
from periopipe.covariates.findings import Cell
from periopipe.covariates.kept import equal_error
from periopipe.covariates.kernels import AT_CENTRE, AT_GLOBAL, GENUINE_PLANE, TRIALS
from periopipe.metrics.estimates import Estimate
from periopipe.metrics.figures import share
from periopipe.metrics.intervals import Rates, beta_interval, effective_trials, pair_rates, person_rates
from periopipe.metrics.kernels import Array

_NO_SIGNS = np.empty(0)  # no figure here needs replicates


def totals(counted: Counted) -> Array:
    """(cells, kinds, counts), over all people."""
    planes = counted.counts.sum(axis=2)
    return np.stack([planes[:, :GENUINE_PLANE].sum(axis=1) // 2, planes[:, GENUINE_PLANE]], axis=1)


def equal_errors(counting: Counting, counted: Counted) -> tuple[list[float | None], Array]:
    """Each cell's EER, and whether its window missed it."""
    found: list[float | None] = []
    by_kind = totals(counted)
    defined: Array = np.all(by_kind[:, :, TRIALS], axis=1)
    for cell, counts in enumerate(by_kind):
        if not defined[cell]:
            found.append(None)
            continue
        kept = [counted.kept.of(cell, genuine=genuine) for genuine in (False, True)]
        inside = [times[counting.grid.steps(scores) < counting.centre[cell]].sum() for scores, times in kept]
        found.append(equal_error(kept, counts[:, TRIALS] - counts[:, AT_CENTRE] - inside, counts[:, TRIALS]))
    return found, defined & np.array([eer is None for eer in found], bool)


def describe(
    counts: Array, seen: Array, *, levels: tuple[str, str], eer: float | None, fmr_weight: float
) -> Cell:
    """`counts` and `seen` are one cell's part of those in `Counted`."""
    people, mated = int(np.count_nonzero(seen.any(axis=0))), int(np.count_nonzero(seen[1]))
    impostor, genuine = counts[:GENUINE_PLANE], counts[GENUINE_PLANE]
    thresholds = [AT_GLOBAL, AT_CENTRE]
    rejected = genuine[:, [TRIALS]] - genuine[:, thresholds]
    fmr = pair_rates(impostor[:, :, thresholds], impostor[:, :, TRIALS], people, _NO_SIGNS)
    fnmr = person_rates(rejected, genuine[:, TRIALS], mated, _NO_SIGNS)
    impostors, mates = int(impostor[:, :, TRIALS].sum()) // 2, int(genuine[:, TRIALS].sum())
    return Cell(
        level=levels[0],
        reference_level=levels[1],
        genuine=mates,
        impostor=impostors,
        people=people,
        few_people=fnmr is None or fmr is None,
        eer=_equal_error(eer, fmr, fnmr, fmr_weight),
        fmr=_at_global(share(int(impostor[:, :, AT_GLOBAL].sum()) // 2, impostors), fmr),
        fnmr=_at_global(share(int(rejected[:, 0].sum()), mates), fnmr),
    )


def _at_global(value: float | None, rates: Rates | None) -> Estimate:
    if rates is None:
        return Estimate(value)
    low, high = rates.limits
    return Estimate(value, (float(low[0]), float(high[0])))


def _equal_error(value: float | None, fmr: Rates | None, fnmr: Rates | None, weight: float) -> Estimate:
    """To first order, a person's influence on the EER is a blend of theirs on the two rates beside it."""
    if value is None or fmr is None or fnmr is None:
        return Estimate(value)
    influence = weight * fmr.influence[:, 1] + (1 - weight) * fnmr.influence[:, 1]
    rate, variance = weight * fmr.rate[1] + (1 - weight) * fnmr.rate[1], (influence**2).sum()
    trials = fnmr.fewest_trials
    if 0 < value < 1 and 0 < fnmr.rate[1] < 1 and variance > 0:
        trials = float(effective_trials(rate, variance, fnmr.freedom[1], most=np.inf, fewest=trials))
    low, high = beta_interval(value, trials, influence.max())
    return Estimate(value, (float(low), float(high)))
