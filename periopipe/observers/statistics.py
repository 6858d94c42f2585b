"""Rates over judges and pairs, with intervals that allow for both being samples.

Every figure is the mean of a table (judges, pairs). Its variance has a part from the pairs, in which two that
show the same person may vary together, and a part from the judges. A method is a single judge.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from periopipe.metrics.estimates import Estimate
from periopipe.metrics.intervals import FEWEST_PEOPLE, NO_SPREAD, beta_interval, effective_trials
from periopipe.studies.findings import reach_of_difference

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Figure:
    values: Floats  # (judges, pairs)
    linked: Flags  # (pairs, pairs): whether two pairs show a person in common
    trials: int  # the most that count as independent

    @cached_property
    def estimate(self) -> Estimate:
        judges, pairs = self.values.shape
        rate = float(np.clip(self.values.mean(), 0, 1))
        if self.trials < FEWEST_PEOPLE:
            return Estimate(rate)
        of_judges = self._judge_variance
        variance, trials = self._pair_variance + of_judges, float(self.trials)
        if variance > NO_SPREAD:
            # Satterthwaite: with few judges, their part is poorly known.
            freedom = variance**2 / (self._pair_variance**2 / (pairs - 1) + of_judges**2 / max(judges - 1, 1))
            trials = float(effective_trials(rate, variance, freedom, most=self.trials * judges, fewest=1))
        low, high = beta_interval(rate, trials, 0)
        return Estimate(rate, (float(low), float(high)))

    def minus(self, other: Figure) -> Estimate:
        """The difference on the same pairs."""
        ours, theirs = self.estimate, other.estimate
        assert ours.value is not None and theirs.value is not None
        value = ours.value - theirs.value
        if ours.interval is None:
            return Estimate(value)
        spreads = [each._residuals @ each._residuals + each._judge_variance for each in (self, other)]
        together = self._residuals @ other._residuals
        correlation = together / np.sqrt(np.prod(spreads)) if min(spreads) > NO_SPREAD else 0.0
        # Agreement on a few errors is no proof of equality, so it narrows the interval less.
        shrunk = max(correlation * (1 - 1 / max(self._fewest_errors(other), 1)), min(correlation, 0))
        down, up = reach_of_difference(ours, theirs, float(shrunk))
        return Estimate(value, (value - down, value + up))

    def _fewest_errors(self, other: Figure) -> float:
        rates = [each.values.mean() for each in (self, other)]
        return float(self.trials * min(*rates, 1 - max(rates)))

    @cached_property
    def _residuals(self) -> Floats:
        by_pair = self.values.mean(axis=0)
        return (by_pair - by_pair.mean()) / np.sqrt(len(by_pair) * (len(by_pair) - 1))

    @cached_property
    def _pair_variance(self) -> float:
        return float(max(self._residuals @ self.linked @ self._residuals, self._residuals @ self._residuals))

    @cached_property
    def _judge_variance(self) -> float:
        judges = len(self.values)
        return float(self.values.mean(axis=1).var(ddof=1) / judges) if judges > 1 else 0.0


def figures_of(
    scores: Floats, accepted: Flags, genuine: Flags, people: NDArray[np.integer]
) -> dict[str, Figure]:
    """`scores` and `accepted` are (judges, pairs), and `people` is (pairs, 2). Half the pairs are genuine."""
    linked = (people[:, None, :, None] == people[None, :, None, :]).any(axis=(2, 3))

    def among(members: Flags, values: Flags) -> Figure:
        return Figure(values[:, members].astype(float), linked[np.ix_(members, members)], int(members.sum()))

    return {
        "accuracy": among(np.ones_like(genuine), accepted == genuine),
        "fmr": among(~genuine, accepted),
        "fnmr": among(genuine, ~accepted),
        "auc": Figure(np.array([_placements(each, genuine) for each in scores]), linked, len(genuine) // 2),
    }


def _placements(scores: Floats, genuine: Flags) -> Floats:
    """A value for each pair, whose mean is the AUC and whose spread gives DeLong's variance."""
    above, below = scores[genuine, None], scores[~genuine]
    wins = (above > below) + (above == below) / 2
    placed = np.empty(len(scores))
    placed[genuine], placed[~genuine] = wins.mean(axis=1), wins.mean(axis=0)
    return 2 * placed - wins.mean()
