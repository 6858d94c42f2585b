import doctest
import math
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from periopipe import metrics
from periopipe.errors import UserError
from periopipe.metrics import failures, functions


def above(score):
    return math.nextafter(score, math.inf)


# Impostor, genuine, EER threshold, EER, AUC, target FMR, its threshold, FNMR. The figures are those of
# bob.measure and scikit-learn, but for the two departures: the FNMR of the fifth and the last two, and the
# EER of the last.
VECTORS = {
    "separated": ([1, 2, 3, 4], [6, 7], 5, 0, 1, 0.25, 4, 0),
    "inverted": ([6, 7], [1, 2], 4, 1, 0, 0.5, 7, 1),
    "all equal": ([5, 5], [5, 5], 5, 0.5, 0.5, 0.5, above(5), 1),
    "tied scores": ([1, 2, 2, 3], [2, 3, 3, 4], 2.5, 0.25, 0.8125, 0.5, 3, 0.25),
    "one genuine": ([1, 2, 3, 5], [4], 3.5, 0.125, 0.75, 0.25, 4, 0),
    "target below one error": ([1, 2, 3, 6], [4, 5, 7, 8], 4.5, 0.25, 0.875, 0.01, above(6), 0.5),
    "tie, higher wins": ([1, 2, 3, 6], [4, 5], 4.5, 0.375, 0.75, 0.5, 3, 0),
    "tie, last loses": ([1, 3], [2], 1.5, 0.25, 0.5, 0.5, 2, 0),
    "tie that floats get wrong": ([1, 2, 3], [2], 1.5, 1 / 3, 0.5, 0.5, 3, 1),
}


@pytest.fixture(params=["sorted", "in a histogram"])
def either_ladder(request, monkeypatch):
    if request.param != "sorted":
        monkeypatch.setattr(functions, "_MOST_TO_SORT", -1)


@pytest.mark.usefixtures("either_ladder")
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
@pytest.mark.parametrize("name", VECTORS)
def test_vectors(name, dtype):
    impostor, genuine, threshold, eer, auc, fmr, fmr_threshold, fnmr = VECTORS[name]
    scores = {"genuine": np.array(genuine, dtype), "impostor": np.array(impostor, dtype)}
    assert metrics.eer(**scores) == eer
    assert metrics.threshold_at_eer(**scores) == threshold
    assert metrics.auc(**scores) == auc
    assert metrics.fnmr_at_fmr(**scores, fmr=fmr) == fnmr
    assert metrics.threshold_at_fmr(**scores, fmr=fmr) == fmr_threshold
    assert metrics.error_rates(**scores, threshold=threshold).hter == eer
    assert np.mean(scores["impostor"] >= metrics.threshold_at_fmr(**scores, fmr=fmr)) <= fmr


def test_a_threshold_is_not_rounded_to_the_type_of_the_scores():
    scores = np.array([0.7], np.float32)  # which is a little less than 0.7
    assert metrics.error_rates(genuine=scores, impostor=scores, threshold=0.7) == (0, 1, 0.5)
    assert metrics.error_rates(genuine=scores, impostor=scores, threshold=scores[0]) == (1, 0, 0.5)


def test_identification_vector():
    nan = np.nan
    scores = {
        "genuine": [3, 3, 2, nan, nan],
        "impostor": [[1, 2, nan], [3, 1, nan], [5, 4, nan], [3, 1, 1], [2, 1, 1]],
    }
    assert metrics.cmc(**scores).tolist() == [1 / 3, 2 / 3, 1]
    assert metrics.open_set_rates(**scores, threshold=3) == (1 / 2, 2 / 3)
    assert metrics.open_set_rates(**scores, threshold=3, rank=2) == (1 / 2, 1 / 3)


@pytest.mark.parametrize("module", [functions, failures])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


@pytest.mark.parametrize(
    "transform",
    [
        lambda scores: scores.astype(np.float32),
        lambda scores: scores,
        lambda scores: scores.round(1),
        lambda scores: 1 + scores * 1e-9,
        lambda scores: (0.99 + scores * 1e-5).astype(np.float32),
        lambda scores: np.exp(scores * 30),
    ],
    ids=["float32", "float64", "ties", "crowded float64", "crowded float32", "beyond float32"],
)
def test_many_scores_agree_with_scikit_learn(transform):
    rng = np.random.default_rng(0)
    genuine, impostor = transform(rng.normal(2, 1, 20_000)), transform(rng.normal(0, 1, 600_000))
    scores = {"genuine": genuine, "impostor": impostor}
    labels, pooled = np.arange(620_000) < 20_000, np.concatenate([genuine, impostor]).astype(float)
    fmr, found, _ = roc_curve(labels, pooled, drop_intermediate=False)
    closest = np.abs(fmr + found - 1).argmin()
    assert metrics.eer(**scores) == pytest.approx((fmr[closest] + 1 - found[closest]) / 2, abs=1e-14)
    assert metrics.fnmr_at_fmr(**scores, fmr=1e-3) == pytest.approx(1 - found[fmr <= 1e-3].max(), abs=1e-14)
    assert metrics.auc(**scores) == pytest.approx(roc_auc_score(labels, pooled), abs=1e-12)
    pooled -= np.median(pooled)
    spread = np.sqrt((pooled[labels].var() + pooled[~labels].var()) / 2)
    expected = abs(pooled[labels].mean() - pooled[~labels].mean()) / spread
    assert metrics.d_prime(**scores) == pytest.approx(expected, rel=1e-9)


@pytest.mark.usefixtures("either_ladder")
def test_lazy_arrays_give_the_same_figures():
    import dask.array as da
    import xarray as xr

    rng = np.random.default_rng(1)
    genuine, impostor = rng.normal(2, 1, (60, 2)), rng.normal(0, 1, (60, 50))
    lazy_genuine, lazy_impostor = da.from_array(genuine, 40), da.from_array(impostor, (35, 30))
    for function in (metrics.eer, metrics.auc, metrics.d_prime, metrics.cmc):
        expected = function(genuine=genuine, impostor=impostor)
        assert np.array_equal(function(genuine=lazy_genuine, impostor=xr.DataArray(lazy_impostor)), expected)
    of_unknown_length = lazy_impostor[lazy_impostor > 0]
    expected = metrics.eer(genuine=genuine, impostor=impostor[impostor > 0])
    assert metrics.eer(genuine=genuine, impostor=of_unknown_length) == expected


@pytest.mark.usefixtures("either_ladder")
def test_nan_and_masked_scores_are_left_out():
    masked = np.ma.array([1, 2, 2, 3, 9], mask=[0, 0, 0, 0, 1])
    assert metrics.eer(genuine=[2, 3, np.nan, 3, 4], impostor=masked) == 0.25


@pytest.mark.usefixtures("either_ladder")
def test_undefined_figures_are_none():
    for scores in ({"genuine": [], "impostor": [1.0]}, {"genuine": [1.0], "impostor": [np.nan]}):
        assert metrics.eer(**scores) is None
        assert metrics.auc(**scores) is None
        assert metrics.d_prime(**scores) is None
        assert metrics.fnmr_at_fmr(**scores, fmr=0.1) is None
        assert metrics.error_rates(**scores, threshold=0).hter is None
    assert metrics.d_prime(genuine=[0.7] * 3, impostor=[0.1] * 3) is None
    rates = failures.failure_rates(enrolments=0, failed_enrolments=0, probes=0, failed_probes=0, fmr=0.1)
    assert set(rates.values()) == {None}


def test_bad_arguments_are_named():
    with pytest.raises(UserError, match="fmr is 5"):
        metrics.fnmr_at_fmr(genuine=[1], impostor=[0], fmr=5)
    for function in (metrics.fnmr_at_fmr, metrics.threshold_at_fmr):
        with pytest.raises(UserError, match="fmr must be one number"):
            function(genuine=[1], impostor=[0], fmr=[0.01, 0.001])
        with pytest.raises(UserError, match="fmr is '1%', not a number"):
            function(genuine=[1], impostor=[0], fmr="1%")
    with pytest.raises(UserError, match="real numbers"):
        metrics.eer(genuine=["1"], impostor=[0])
    with pytest.raises(UserError, match="a row for each probe"):
        metrics.cmc(genuine=[1, 2], impostor=[[0, 1]])
    with pytest.raises(UserError, match="not a number"):
        metrics.error_rates(genuine=[1], impostor=[0], threshold=np.nan)


def test_reading_a_measurement_does_not_load_numba():
    code = "import sys, periopipe.metrics.measurement; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
