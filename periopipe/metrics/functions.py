"""The metrics as pure functions on NumPy or Dask arrays.

Scores are higher when more alike, NaN is left out, and an undefined figure is None. Memory stays bounded: a
Dask array is computed chunk by chunk, once for each pass. Thresholds are NumPy float64, so that comparing
float32 scores with one does not round it.
"""

import copy
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from periopipe.errors import UserError
from periopipe.metrics.batches import BATCH_SCORES, Batch, as_scores, plain_batches, present
from periopipe.metrics.counting import Accepted, Histogram, Zoom
from periopipe.metrics.figures import equal_error_rate, share, target_point
from periopipe.metrics.kernels import Array
from periopipe.metrics.ladder import Ladder
from periopipe.metrics.measurer import Measurer
from periopipe.metrics.options import MeasureOptions
from periopipe.metrics.probes import MATED, BestScores, Rivals, Searches
from periopipe.metrics.scan import Collector, Scan, Tally
from periopipe.metrics.separation import Extremes, Moments

Scores = Any  # a list, or a NumPy, Dask or xarray array
_MOST_TO_SORT = 10_000  # so few scores are sorted sooner than a histogram is made


class ErrorRates(NamedTuple):
    fmr: float | None
    fnmr: float | None
    hter: float | None


class OpenSetRates(NamedTuple):
    fpir: float | None
    fnir: float | None


def eer(*, genuine: Scores, impostor: Scores) -> float | None:
    """The equal error rate: (FMR + FNMR) / 2 where the two are closest.

    >>> eer(genuine=[2, 3, 3, 4], impostor=[1, 2, 2, 3])
    0.25
    """
    return equal_error_rate(_ladder(genuine, impostor, None))[0]


def threshold_at_eer(*, genuine: Scores, impostor: Scores) -> float | None:
    """The threshold of the equal error rate, midway between two scores.

    >>> print(threshold_at_eer(genuine=[2, 3, 3, 4], impostor=[1, 2, 2, 3]))
    2.5
    """
    return _unrounded(equal_error_rate(_ladder(genuine, impostor, None))[1])


def fnmr_at_fmr(*, genuine: Scores, impostor: Scores, fmr: float) -> float | None:
    """The lowest FNMR of any threshold whose FMR is at most `fmr`.

    >>> fnmr_at_fmr(genuine=[4, 5, 7, 8], impostor=[1, 2, 3, 6], fmr=0.01)
    0.5
    """
    return target_point(_ladder(genuine, impostor, _number("fmr", fmr)), fmr).false_negative.value


def threshold_at_fmr(*, genuine: Scores, impostor: Scores, fmr: float) -> float | None:
    """The threshold of `fnmr_at_fmr`: the lowest score that is accepted, or the float above all impostors.

    >>> print(threshold_at_fmr(genuine=[6, 7], impostor=[1, 2, 3, 4], fmr=0.25))
    4.0
    """
    return _unrounded(target_point(_ladder(genuine, impostor, _number("fmr", fmr)), fmr).threshold)


def error_rates(*, genuine: Scores, impostor: Scores, threshold: float) -> ErrorRates:
    """FMR, FNMR and their mean, where a score at or above `threshold` is a match.

    >>> error_rates(genuine=[4, 5, 7, 8], impostor=[1, 2, 3, 6], threshold=6)
    ErrorRates(fmr=0.25, fnmr=0.5, hter=0.375)
    """
    accepted = Accepted([-math.inf, _number("threshold", threshold)])
    impostors, genuines = _collect(accepted, genuine, impostor).values.tolist()
    fmr, fnmr = share(impostors[1], impostors[0]), share(genuines[0] - genuines[1], genuines[0])
    return ErrorRates(fmr, fnmr, None if fmr is None or fnmr is None else (fmr + fnmr) / 2)


def auc(*, genuine: Scores, impostor: Scores) -> float | None:
    """The chance that a genuine score beats an impostor score, a tie counting half.

    Exact up to 250,000 genuine scores. Beyond that, scores that share a narrow bin count as tied.

    >>> auc(genuine=[2, 3, 3, 4], impostor=[1, 2, 2, 3])
    0.8125
    """
    measurer = Measurer(None, MeasureOptions(fmr_targets=()))
    while (scan := measurer.next_pass()) is not None:
        measurer.finish_pass(_tally(scan, genuine, impostor))
    return measurer.result().auc.value


def d_prime(*, genuine: Scores, impostor: Scores) -> float | None:
    """The distance between the two means, in pooled standard deviations.

    >>> round(d_prime(genuine=[2, 3, 3, 4], impostor=[1, 2, 2, 3]), 4)
    1.4142
    """
    extremes = _collect(Extremes(), genuine, impostor).values
    if not np.isfinite(extremes).all():
        return None
    moments = Moments(extremes)
    return moments.d_prime(_collect(moments, genuine, impostor))


def cmc(*, genuine: Scores, impostor: Scores) -> Array:
    """The share of mated probes found by rank 1, 2, ... up to the worst rank. Ties count against a probe.

    Both arrays have a row for each probe, padded with NaN: its mated scores, and its non-mated scores.

    >>> cmc(genuine=[3, 3, 2], impostor=[[1, 2], [3, 1], [5, 4]]).round(2)
    array([0.33, 0.67, 1.  ])
    """
    return _searches(genuine, impostor).cmc()


def open_set_rates(*, genuine: Scores, impostor: Scores, threshold: float, rank: int = 1) -> OpenSetRates:
    """FPIR and FNIR. The arrays are those of `cmc`; a probe with no mate has only NaN in `genuine`.

    >>> open_set_rates(genuine=[3, 2, np.nan, np.nan], impostor=[[1, 2], [5, 4], [3, 1], [2, 1]], threshold=3)
    OpenSetRates(fpir=0.5, fnir=0.5)
    """
    if _number("rank", rank) < 1:
        raise UserError(f"rank is {rank}, but ranks start at 1")
    searches = _searches(genuine, impostor)
    return OpenSetRates(searches.fpir(_number("threshold", threshold)), searches.fnir(threshold, rank))


def _number(name: str, value: Any) -> Any:
    if np.ndim(value):
        raise UserError(f"{name} must be one number: call the function once for each")
    if not hasattr(value, "__float__") or math.isnan(value):
        raise UserError(f"{name} is {value!r}, not a number")
    return value


def _unrounded(threshold: float | None) -> float | None:
    return None if threshold is None else np.float64(threshold)


def _array(scores: Scores) -> Any:
    scores = scores.data if hasattr(scores, "dims") else scores  # xarray wraps a NumPy or a Dask array
    scores = scores if hasattr(scores, "map_blocks") else np.atleast_1d(scores)
    if scores.dtype.kind not in "fiub":
        raise UserError(f"scores must be real numbers, but these are of type {scores.dtype}")
    return scores


def _tally_chunk(chunk: Array, scan: Scan, is_genuine: bool) -> Array:
    tally = scan.start()
    tally.add_batches(plain_batches(chunk, genuine=is_genuine))
    return np.full((1,) * chunk.ndim, copy.deepcopy(tally))  # a copy is packed


def _tally(scan: Scan, genuine: Scores, impostor: Scores) -> Tally:
    total = scan.start()
    for is_genuine, scores in ((True, _array(genuine)), (False, _array(impostor))):
        if hasattr(scores, "map_blocks"):
            ones = (1,) * scores.ndim
            tallies = scores.map_blocks(
                _tally_chunk, scan, is_genuine, chunks=ones, meta=np.empty(ones, object)
            )
            for tally in tallies.compute().flat:
                total.merge(tally)
        else:
            total.add_batches(plain_batches(scores, genuine=is_genuine))
    return total


def _collect(collector: Collector, genuine: Scores, impostor: Scores) -> Any:
    return _tally(Scan({"only": collector}), genuine, impostor).totals["only"]


def _ladder(genuine: Scores, impostor: Scores, fmr: float | None) -> Ladder:
    """A ladder that is exact at a target FMR, or else at the EER."""
    if fmr is not None and not 0 <= fmr <= 1:
        raise UserError(f"fmr is {fmr}, but a rate is a fraction from 0 to 1")
    genuine, impostor = _array(genuine), _array(impostor)
    if genuine.size + impostor.size <= _MOST_TO_SORT:  # False for a Dask array of unknown size
        return Ladder.of(genuine=present(genuine), impostor=present(impostor))
    ladder = Histogram.ladder(_collect(Histogram(), genuine, impostor))
    while len(cells := ladder.unsettled(eer=fmr is None, fmr_targets=[] if fmr is None else [fmr])):
        zoom = Zoom(ladder, cells)
        ladder = zoom.refine(ladder, _collect(zoom, genuine, impostor))
    return ladder


def _row_batches(scores: Any, *, genuine: bool) -> Iterator[Batch]:
    step = max(1, 8 * BATCH_SCORES // max(1, math.prod(scores.shape[1:])))
    for start in range(0, len(scores) if scores.size else 0, step):
        rows = as_scores(np.asanyarray(scores[start : start + step]))
        rows = rows.reshape(len(rows), -1)
        probes = np.arange(start, start + len(rows))
        if genuine:
            row, column = np.nonzero(~np.isnan(rows))
            yield Batch(True, rows[row, column], len(row), probes[row])
        else:
            yield Batch(False, rows, rows.size, probes)


def _searches(genuine: Scores, impostor: Scores) -> Searches:
    genuine, impostor = _array(genuine), _array(impostor)
    if impostor.ndim != 2 or len(genuine) != len(impostor):
        raise UserError(
            f"both arrays need a row for each probe, but have shapes {genuine.shape} and {impostor.shape}"
        )
    best = BestScores(len(genuine), symmetric=False)
    best_scores = best.start()
    for batch in _row_batches(genuine, genuine=True):
        best.add(best_scores, batch)
    rivals = Rivals(best_scores.values[MATED], symmetric=False)
    rival_counts = rivals.start()
    for batch in _row_batches(impostor, genuine=False):
        best.add(best_scores, batch)
        rivals.add(rival_counts, batch)
    return Searches.of(best_scores, rival_counts, symmetric=False)
