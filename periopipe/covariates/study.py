"""Plans the two passes that break one method's errors down, which ride on those that measure it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from periopipe.covariates import cells
from periopipe.covariates.calibrating import FOLDS, calibrate
from periopipe.covariates.counting import Counted, Counting
from periopipe.covariates.effects import summarise
from periopipe.covariates.factors import Factor
from periopipe.covariates.findings import Breakdown, Zoo
from periopipe.covariates.kernels import AT_GLOBAL, TRIALS
from periopipe.covariates.regression import regress
from periopipe.covariates.sampling import Pairs, Sampled, Sampling, strides
from periopipe.covariates.suspects import Watch, mean_scores
from periopipe.covariates.windows import REACHES, Windows
from periopipe.metrics.batches import at_least
from periopipe.metrics.blocks import Population
from periopipe.metrics.counting import ScoresChanged
from periopipe.metrics.estimates import Estimate
from periopipe.metrics.functions import eer
from periopipe.metrics.kernels import Array
from periopipe.metrics.people import Units

StudyScan = Sampling | Counting
StudyTally = Sampled | Counted

_MOST_UNITS = 256
_MOST_TO_CORRELATE = 100_000
# With more pairs than both of these near the threshold, counting waits until the threshold is exact.
_MOST_DOUBTFUL, _MOST_DOUBTFUL_SHARE = 4_000_000, 0.002
_ERRORS_EACH_WAY = 4


class Study:
    """Until `done`: ask for `next_pass`, add every float32 block to its tally, and call `finish_pass`."""

    def __init__(
        self,
        factors: Sequence[Factor],
        population: Population,
        *,
        pairs: tuple[int, int],
        order: Array,
        seed: int = 0,
    ) -> None:
        """`pairs` is (genuine, impostor). `order` lists the samples in a way that no reordering changes."""
        self._factors, self._symmetric, self._pairs = factors, population.symmetric, pairs
        self._units = Units(population.person, seed, _MOST_UNITS)
        self._order, self._rank = order, np.argsort(order).astype(np.int32)
        lots = np.random.default_rng([seed, 2]).integers(2**40, size=len(order))
        self._sampling = Sampling(lots[self._rank], strides(*pairs))
        self._sampled: list[Pairs] = []  # impostor and genuine
        self._misses = np.zeros(sum(len(factor.cells) for factor in factors), np.intp)
        # A narrower range than the threshold's own, if the last count was made on one. It must be confirmed.
        self._guess: tuple[np.float32, np.float32] | None = None
        self.done = False

    def next_pass(self, threshold_range: tuple[float, float] | None) -> StudyScan | None:
        """None if the study sits this pass out.

        The global threshold will reject every score below the range, and accept every one from its end up.
        The first pass needs no range, and there is none where the EER is undefined.
        """
        if not self._sampled:
            return self._sampling
        doubtful, sure = at_least(threshold_range or (np.inf, np.inf), np.float32)
        if self._guess:
            if not self._guess[0] <= doubtful <= sure <= self._guess[1] and doubtful < sure:
                return None  # the threshold is not exact yet
            self.done, self._guess = bool(self._guess[0] <= doubtful and sure <= self._guess[1]), None
            if self.done:
                return None
        elif self._listed(doubtful, sure) > _MOST_DOUBTFUL:
            low, high = self._likely_range()
            doubtful, sure = np.clip([low, high], doubtful, sure)
            if self._listed(doubtful, sure) > max(_MOST_DOUBTFUL, _MOST_DOUBTFUL_SHARE * sum(self._pairs)):
                return None
            self._guess = doubtful, sure
        windows, tries = self._windows, (self._misses, np.arange(len(self._misses)))
        self._counting = Counting(
            factors=self._factors,
            units=self._units,
            grid=windows.grid,
            start_step=windows.starts[tries],
            end_step=windows.ends[tries],
            centre=windows.centre,
            doubtful=doubtful,
            sure=sure,
            watch=self._watch,
        )
        return self._counting

    def finish_pass(self, total: StudyTally) -> None:
        if isinstance(total, Sampled):
            kinds = [
                total.in_order(self._rank, genuine=kind, symmetric=self._symmetric) for kind in (False, True)
            ]
            self._to_correlate = [pairs.thinned(_MOST_TO_CORRELATE).scores.astype(float) for pairs in kinds]
            self._sampled = [pairs.scored() for pairs in kinds]
            return
        self._eers, missed = cells.equal_errors(self._counting, total)
        self._misses += missed
        if (self._misses == len(REACHES)).any():
            raise ScoresChanged
        if missed.any():
            self._guess = None
        else:
            self._counted, self.done = total, self._guess is None

    def result(self, threshold: float | None) -> Breakdown:
        counting, counted, (impostor, genuine) = self._counting, self._counted, self._sampled
        if threshold is not None:
            counted.settle(counting, threshold)
        results = []
        fits = regress(self._factors, genuine, self._units)
        for factor, span, fitted in zip(self._factors, counting.spans, fits, strict=True):
            described = [
                cells.describe(
                    counted.counts[cell],
                    counted.seen[cell],
                    levels=(factor.levels[a], factor.levels[b]),
                    eer=self._eers[cell],
                    fmr_weight=float(self._windows.fmr_weight[cell]),
                )
                for cell, (a, b) in enumerate(factor.cells, span.start)
            ]
            if threshold is None:
                described = [replace(cell, fmr=Estimate(), fnmr=Estimate()) for cell in described]
            results.append(summarise(factor, described, fitted))
        return Breakdown(
            threshold=threshold,
            symmetric=self._symmetric,
            covariates=tuple(results),
            zoo=Zoo() if threshold is None else self._zoo(),
            suspects=self._watch.suspects(counted.watched, genuine, self._shown),
            calibration=calibrate(impostor, genuine, self._units.of_sample.astype(np.intp) % FOLDS),
            impostor_scores=self._to_correlate[0],
            genuine_scores=self._to_correlate[1],
        )

    def _listed(self, doubtful: np.float32, sure: np.float32) -> int:
        """About how many pairs score in this range."""
        return sum(
            stride * int(np.count_nonzero((pairs.scores >= doubtful) & (pairs.scores < sure)))
            for pairs, stride in zip(self._sampled, self._sampling.strides, strict=True)
        )

    def _likely_range(self) -> Array:
        """Where the sampled pairs put the threshold of the EER, give or take their sampling error."""
        impostor, genuine = (pairs.scores for pairs in self._sampled)
        rate = eer(genuine=genuine, impostor=impostor)
        if rate is None:
            return np.array([-np.inf, np.inf], np.float32)
        sizes = zip((impostor, genuine), self._sampling.strides, strict=True)
        error = np.sqrt(sum(rate * (1 - rate) * (1 - 1 / stride) / len(scores) for scores, stride in sizes))
        reach = _ERRORS_EACH_WAY * error + 2 / len(genuine)
        return np.quantile(impostor, np.clip([1 - rate - reach, 1 - rate + reach], 0, 1), method="nearest")

    @cached_property
    def _windows(self) -> Windows:
        return Windows.plan(self._factors, self._sampled, self._sampling.strides)

    @cached_property
    def _watch(self) -> Watch:
        return Watch.choose(self._sampled[0], self._sampled[1], self._units.person, self._rank)

    @cached_property
    def _shown(self) -> Array:
        """All samples, with those that are known to be in a pair first."""
        paired = np.zeros(len(self._order), bool)
        for pairs in self._sampled:
            paired[pairs.probes] = paired[pairs.references] = True
        return self._order[np.argsort(~paired[self._order], kind="stable")]

    def _zoo(self) -> Zoo:
        person, counts = self._units.person, self._counted.by_person
        present = counts[:, :, TRIALS].any(axis=0)
        impostor, genuine = counts[:, present].astype(float)
        means = [mean_scores(pairs, person, self._units.people)[present] for pairs in self._sampled]
        return Zoo(
            sample=self._shown[np.unique(person[self._shown], return_index=True)[1]][present].astype(float),
            genuine=genuine[:, TRIALS],
            impostor=impostor[:, TRIALS],
            mean_genuine=means[1],
            mean_impostor=means[0],
            false_non_matches=genuine[:, TRIALS] - genuine[:, AT_GLOBAL],
            false_matches=impostor[:, AT_GLOBAL],
        )
