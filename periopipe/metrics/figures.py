"""From the totals of the passes to figures with intervals."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from periopipe.metrics.curves import det_curve, distributions
from periopipe.metrics.estimates import Estimate, OperatingPoint
from periopipe.metrics.intervals import Rates, pair_rates, person_rates
from periopipe.metrics.kernels import Array
from periopipe.metrics.ladder import Ladder, allowed_errors
from periopipe.metrics.options import MeasureOptions
from periopipe.metrics.people import Units, choose_cuts, slot_of_cells
from periopipe.metrics.probes import Searches
from periopipe.metrics.tradeoff import Tradeoff


def share(count: int, total: int) -> float | None:
    return count / total if total else None


def equal_error_rate(ladder: Ladder) -> tuple[float | None, float | None]:
    """The EER and its threshold."""
    if not (ladder.genuine and ladder.impostor):
        return None, None
    threshold, false_matches, false_non_matches = ladder.equal_error()
    return (false_matches / ladder.impostor + false_non_matches / ladder.genuine) / 2, threshold


def target_point(
    ladder: Ladder, target: float, tradeoff: Tradeoff | None = None, missed: int = 0
) -> OperatingPoint:
    """`missed` counts further genuine trials, which fail at every threshold."""
    if not ladder.impostor:
        return OperatingPoint(resolved=False)
    threshold, false_positives, false_negatives = ladder.at_fmr(target)
    rate = share(false_negatives + missed, ladder.genuine + missed)
    return OperatingPoint(
        threshold=threshold,
        false_positive=Estimate(false_positives / ladder.impostor),
        false_negative=tradeoff.at_target(target, rate) if tradeoff and rate is not None else Estimate(rate),
        resolved=allowed_errors(target, ladder.impostor) > 0,
    )


def _rejected(counts: Array) -> Array:
    """From counts by slot to the counts below each boundary."""
    return np.cumulative_sum(counts, axis=-1, include_initial=True)


def _tradeoff(positive: Rates | None, negative: Rates | None, ladder: Ladder, cuts: Array) -> Tradeoff | None:
    if positive is None or negative is None:
        return None
    values = np.where(ladder.low == ladder.high, 1, 2)
    return Tradeoff(positive, negative, np.bincount(slot_of_cells(ladder, cuts), values, len(cuts) + 1) <= 1)


@dataclass(frozen=True, eq=False)
class Resampled:
    """FMR and FNMR at the cuts, by unit. Either is None with too few people."""

    cuts: Array
    fmr: Rates | None = None
    fnmr: Rates | None = None


def resample(table: Array, cuts: Array, signs: Array, *, people: int, mated_people: int) -> Resampled:
    rejected = _rejected(table[:, :, :-1])
    trials = rejected[:, :, -1]
    fmr = pair_rates(trials[:2, :, None] - rejected[:2], trials[:2], people, signs)
    return Resampled(cuts, fmr, person_rates(rejected[2], trials[2], mated_people, signs))


def _slot_powers(ladder: Ladder, cuts: Array) -> Array:
    """(kinds, 2, slots): the mean score and mean squared score in each slot, on a scale of their own."""
    middles = ladder.low / 2 + ladder.high / 2
    centre, reach = middles[len(middles) // 2] / 2, middles[-1] / 2 - middles[0] / 2
    scaled = (middles / 2 - centre) / (reach or 1)
    slots = slot_of_cells(ladder, cuts)
    # A fixed threshold inside a cell can leave a slot with scores but with no cell that starts in it.
    nearest = scaled[np.maximum(np.searchsorted(slots, np.arange(len(cuts) + 1)) - 1, 0)]
    powers = np.array([[nearest, nearest**2]] * 2)
    for kind, counts in enumerate(ladder.counts):
        totals = np.bincount(slots, counts, len(cuts) + 1)
        for power in (1, 2):
            sums = np.bincount(slots, counts * scaled**power, len(cuts) + 1)
            np.divide(sums, totals, out=powers[kind, power - 1], where=totals > 0)
    return powers


def verification(
    ladder: Ladder,
    options: MeasureOptions,
    resampled: Resampled,
    *,
    accepted: Array,
    auc: float | None,
    d_prime: float | None,
) -> dict[str, Any]:
    """The fields of a measurement that pool all pairs."""
    tradeoff = _tradeoff(resampled.fmr, resampled.fnmr, ladder, resampled.cuts)
    eer, eer_threshold = equal_error_rate(ladder)
    at_fmr = {target: target_point(ladder, target, tradeoff) for target in options.fmr_targets}
    at_threshold = {}
    for (name, threshold), (impostor, genuine) in zip(
        options.thresholds.items(), accepted.T.tolist(), strict=True
    ):
        boundary = int(np.searchsorted(resampled.cuts, threshold)) + 1
        fmr, fnmr = share(impostor, ladder.impostor), share(ladder.genuine - genuine, ladder.genuine)
        at_threshold[name] = OperatingPoint(
            threshold=threshold,
            false_positive=resampled.fmr.estimate(boundary) if resampled.fmr else Estimate(fmr),
            false_negative=resampled.fnmr.estimate(boundary) if resampled.fnmr else Estimate(fnmr),
        )
    fields: dict[str, Any] = {
        "eer": tradeoff.equal_error(eer) if tradeoff and eer is not None else Estimate(eer),
        "eer_threshold": eer_threshold,
        "at_fmr": at_fmr,
        "at_threshold": at_threshold,
        "auc": tradeoff.auc(auc) if tradeoff and auc is not None else Estimate(auc),
        "d_prime": Estimate(d_prime),
        "distributions": distributions(ladder),
    }
    if eer is not None:
        marked = [eer_threshold, *(point.threshold for point in at_fmr.values())]
        fields["det"] = det_curve(ladder, [threshold for threshold in marked if threshold is not None])
    if tradeoff:
        fields["band"] = tradeoff.band()
        if d_prime is not None:
            fields["d_prime"] = tradeoff.d_prime(d_prime, _slot_powers(ladder, resampled.cuts))
    return fields


def _by_unit(units: Units, probes: Array, slots: Array, count: int) -> Array:
    """(units, count + 1): the probes below each boundary of `count` slots."""
    table = np.zeros((units.count, count), np.int64)
    np.add.at(table, (units.of_sample[probes], slots), 1)
    return _rejected(table)


def _probe_rates(units: Units, probes: Array, errors: Array) -> Rates | None:
    trials = np.bincount(units.of_sample[probes], minlength=units.count)
    return person_rates(errors, trials, units.people_among(probes), units.signs)


def _rank_rates(searches: Searches, ranks: list[int], units: Units) -> dict[int, Estimate]:
    found = _by_unit(units, searches.mated, np.searchsorted(ranks, searches.ranks), len(ranks) + 1)
    missed = _probe_rates(units, searches.mated, found[:, -1:] - found)
    estimates = {}
    for boundary, rank in enumerate(ranks, 1):
        estimates[rank] = Estimate(share(int(found[:, boundary].sum()), len(searches.mated)))
        if missed:
            low, high = (1 - float(limit[boundary]) for limit in reversed(missed.limits))
            estimates[rank] = Estimate(estimates[rank].value, (low, high), 1 - missed.replicates[:, boundary])
    return estimates


def identification(searches: Searches, options: MeasureOptions, units: Units) -> dict[str, Any]:
    """The fields of a measurement that count probes."""
    return {
        "mated_probes": len(searches.mated),
        "non_mated_probes": len(searches.non_mated),
        "cmc": searches.cmc(),
        "ranks": _rank_rates(searches, sorted({1, *options.ranks}), units),
        "at_fpir": _open_set(searches, options, units) if len(searches.non_mated) else {},
    }


def _open_set(searches: Searches, options: MeasureOptions, units: Units) -> dict[float, OperatingPoint]:
    first = searches.ranks == 1
    ladder = Ladder.of(genuine=searches.mated_scores[first], impostor=searches.top_scores)
    cuts = choose_cuts(ladder, options.fpir_targets)
    passed = _by_unit(
        units, searches.non_mated, np.searchsorted(cuts, searches.top_scores, "right"), len(cuts) + 1
    )
    fpir = _probe_rates(units, searches.non_mated, passed[:, -1:] - passed)
    # A probe that is not at rank 1 is missed at every threshold: it gets a slot below all others.
    slots = np.where(first, np.searchsorted(cuts, searches.mated_scores, "right") + 1, 0)
    fnir = _probe_rates(units, searches.mated, _by_unit(units, searches.mated, slots, len(cuts) + 2)[:, 1:])
    tradeoff = _tradeoff(fpir, fnir, ladder, cuts)
    missed = int(np.count_nonzero(~first))
    return {target: target_point(ladder, target, tradeoff, missed) for target in options.fpir_targets}
