import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from periopipe.metrics.blocks import GENUINE, IMPOSTOR, Population, ScoreBlock
from periopipe.metrics.counting import ScoresChanged
from periopipe.metrics.ladder import Ladder
from periopipe.metrics.measurement import Measurement
from periopipe.metrics.measurer import MeasureOptions, measure
from periopipe.metrics.separation import EXACT_AUC_GENUINE
from tests.metrics import oracle

TARGETS = (0, 0.01, 0.1, 0.25, 1 / 3, 0.5, 1)


def awkward_scores(width):
    step = 2.0 ** (-23 if width == 32 else -52)
    return st.sampled_from(
        [
            st.integers(-3, 3).map(float),
            st.sampled_from([-math.inf, -1.0, -0.0, 0.0, 1.0, math.inf, math.nan]),
            st.integers(0, 20).map(lambda steps: 1 + steps * step),
            st.integers(4090, 4100).map(lambda steps: -1 - steps * 2.0**-23),
            st.floats(-2, 2, width=width),
            st.floats(width=width),
        ]
    )


@pytest.mark.parametrize("width", [32, 64])
@given(data=st.data())
def test_verification_equals_brute_force(width, data):
    score = data.draw(awkward_scores(width))
    genuine, impostor = (data.draw(st.lists(score, min_size=1, max_size=25)) for _ in range(2))
    pieces = oracle.anonymous(genuine, impostor, f"float{width}", data.draw(st.sampled_from([1, 7, None])))
    fixed = data.draw(score.filter(math.isfinite))
    options = MeasureOptions(fmr_targets=TARGETS, thresholds={"fixed": fixed})
    found = oracle.drive(pieces, None, options, tasks=data.draw(st.integers(1, 3))).result()

    json.dumps(found.headline(), allow_nan=False)
    assert Measurement.from_bytes(found.to_bytes()).to_bytes() == found.to_bytes()
    assert (found.failed_genuine, found.failed_impostor) == (
        np.isnan(genuine).sum(),
        np.isnan(impostor).sum(),
    )
    genuine, impostor = ([s for s in scores if not math.isnan(s)] for scores in (genuine, impostor))
    assert (found.genuine, found.impostor) == (len(genuine), len(impostor))
    if not (genuine and impostor):
        assert found.eer.value is found.auc.value is found.d_prime.value is None
        return

    eer, rejected, accepted = oracle.equal_error(genuine, impostor)
    assert found.eer.value == eer
    if rejected is None:
        assert found.eer_threshold == accepted
    elif rejected < (rejected + accepted) / 2 <= accepted:
        assert found.eer_threshold == (rejected + accepted) / 2
    else:
        assert rejected < found.eer_threshold <= accepted
    for target, point in found.at_fmr.items():
        assert point.false_negative.value == oracle.fnmr_at_fmr(genuine, impostor, target)
        assert point.false_positive.value <= target
        assert point.resolved == (1 / len(impostor) <= target)
        assert (point.threshold is None) == (impostor.count(math.inf) / len(impostor) > target)
    for point in [*found.at_fmr.values(), found.at_threshold["fixed"]]:
        if point.threshold is not None:
            recounted = tuple(map(float, oracle.rates(genuine, impostor, point.threshold)))
            assert (point.false_positive.value, point.false_negative.value) == recounted
    for threshold, fmr, fnmr in list(zip(*vars(found.det).values(), strict=True))[:-1]:
        assert (fmr, fnmr) == tuple(map(float, oracle.rates(genuine, impostor, threshold)))
    assert found.auc.value == oracle.auc(genuine, impostor)
    d_prime = oracle.d_prime(genuine, impostor)
    assert found.d_prime.value == (None if d_prime is None else pytest.approx(d_prime, rel=1e-9, abs=1e-9))


@given(seed=st.integers(0, 10**6), height=st.integers(3, 40), width=st.integers(3, 20), lists=st.booleans())
def test_identification_equals_brute_force(seed, height, width, lists):
    rng = np.random.default_rng(seed)
    probes, gallery = rng.integers(24, size=40), rng.integers(14, size=20)
    kinds = np.where(probes[:, None] == gallery, GENUINE, IMPOSTOR).astype(np.uint8)
    scores = (rng.integers(12, size=kinds.shape) + 4 * kinds).astype(np.float32)
    scores[rng.random(kinds.shape) < 0.1] = np.nan
    kinds[rng.random(kinds.shape) < 0.1] = 0
    pieces = oracle.blocks(scores, kinds, height, width, first_reference=40)
    population = Population(person=np.concatenate([probes, gallery]).astype(np.int32), symmetric=False)
    options = MeasureOptions(ranks=(2, 50), fpir_targets=(0.01, 0.3))
    found = measure(lambda: map(oracle.as_list, pieces) if lists else pieces, population, options)

    mated, non_mated = oracle.searches(scores, kinds)
    ranks = np.array([rank for rank, _ in mated])
    assert (found.mated_probes, found.non_mated_probes) == (len(mated), len(non_mated))
    assert found.cmc.tolist() == [np.mean(ranks <= rank) for rank in range(1, ranks.max() + 1)]
    assert {rank: e.value for rank, e in found.ranks.items()} == {r: np.mean(ranks <= r) for r in (1, 2, 50)}
    for target, point in found.at_fpir.items():
        allowed = [t for t in np.arange(0, 30, 0.5) if np.mean(np.array(non_mated) >= t) <= target]
        fnir = min(np.mean([rank > 1 or score < t for rank, score in mated]) for t in allowed)
        assert point.false_negative.value == fnir
        assert point.false_positive.value == np.mean(np.array(non_mated) >= point.threshold)
    for kind, sign, worst in (
        (IMPOSTOR, -1, found.worst.false_matches),
        (GENUINE, 1, found.worst.false_non_matches),
    ):
        pairs = [
            (row, 40 + column, scores[row, column])
            for row, column in np.argwhere((kinds == kind) & (scores >= 0))
        ]
        assert list(worst) == sorted(pairs, key=lambda pair: (sign * pair[2], pair))[:12]


def test_all_against_all_ranks_every_sample_that_has_a_mate():
    scores, kinds, population = oracle.all_against_all(0, people=40, samples=70)
    found = measure(lambda: oracle.blocks(scores, kinds, 16, 25), population)
    mated, _ = oracle.searches(scores, kinds + kinds.T)
    assert (found.mated_probes, found.non_mated_probes, found.at_fpir) == (60, 0, {})
    assert found.ranks[5].value == np.mean([rank <= 5 for rank, _ in mated])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("decimals", [0, 6])
def test_nothing_depends_on_how_the_scores_arrive(dtype, decimals):
    scores, kinds, population = oracle.all_against_all(1, dtype=dtype)
    scores = scores.round(decimals)
    options = MeasureOptions(thresholds={"development": 1.2345})
    expected = measure(lambda: oracle.blocks(scores, kinds, 150, 150), population, options)
    assert expected.eer.interval is not None
    flipped = np.triu(np.random.default_rng(0).random(kinds.shape) < 0.5)
    for pieces in (
        oracle.blocks(scores, kinds, 37, 23),
        oracle.blocks(scores, kinds * ~flipped + (kinds * flipped).T, 64, 150),
        [oracle.as_list(block) for block in oracle.blocks(scores, kinds.T, 50, 50)],
        oracle.blocks(scores.astype(np.float64), kinds, 80, 80),
    ):
        assert oracle.drive(pieces, population, options, tasks=3).result().to_bytes() == expected.to_bytes()

    order = np.random.default_rng(1).permutation(150)
    square = np.ix_(order, order)
    renumbered = Population(person=population.person[order], symmetric=True)
    found = measure(lambda: oracle.blocks(scores[square], kinds[square], 60, 60), renumbered, options)
    assert found.headline() == expected.headline()


@pytest.mark.parametrize(
    "transform",
    [lambda s: s, lambda s: 100 * s - 3000, lambda s: s.round() / 7, lambda s: 0.98 + s / 500, np.ones_like],
    ids=["about zero", "distances", "few values", "cosines", "all equal"],
)
def test_float32_takes_two_passes(transform):
    scores, kinds, population = oracle.all_against_all(2, people=100, samples=1200)
    assert oracle.drive(oracle.blocks(transform(scores), kinds, 1200, 1200), population).passes == 2


def test_auc_of_very_many_genuine_scores_is_within_its_bound():
    rng = np.random.default_rng(3)
    genuine, impostor = rng.normal(-90, 10, EXACT_AUC_GENUINE + 1), rng.normal(-100, 10, 50_000)
    found = measure(lambda: oracle.anonymous(genuine, impostor, length=100_000))
    exact = roc_auc_score(
        np.arange(len(genuine) + 50_000) < len(genuine), np.concatenate([genuine, impostor])
    )
    assert abs(found.auc.value - exact) <= found.auc_error_bound < 1e-3


def test_auc_counts_a_tie_at_minus_infinity_beside_other_outliers():
    genuine, impostor = [-math.inf, -1e9, *range(2000)], [-math.inf, -1e9, 5.0]
    assert measure(lambda: oracle.anonymous(genuine, impostor)).auc.value == oracle.auc(genuine, impostor)


def test_huge_counts_are_compared_exactly():
    # The gaps at the two candidates differ by one part in 10^18, and their integers need 120 bits.
    values, big = np.arange(4.0), 10**18
    for extra, threshold in ((0, 1.5), (1, 0.5)):
        impostor = [2 * big + extra, 2 * big - extra, 0, 0]
        counts = np.array([[impostor[0], impostor[1] - 4, 0, 4], [0, 2 * big + 4, 2 * big - 4, 0]])
        assert Ladder(values, values, counts).equal_error().threshold == threshold


def test_no_scores_give_no_figures():
    headline = measure(list, Population(person=np.empty(0, np.int32), symmetric=True)).headline()
    assert headline["genuine"] == 0
    assert headline["eer"] is headline["auc"] is headline["rank1"] is headline["fnmr_at_fmr"]["0.01"] is None


def test_scores_that_change_between_passes_are_refused():
    scores, kinds, population = oracle.all_against_all(4)
    pieces = oracle.blocks(scores, kinds, 75, 75)
    for second in (pieces[:1], oracle.blocks(scores + 0.01, kinds, 75, 75)):
        with pytest.raises(ScoresChanged):
            measure(iter([pieces, second]).__next__, population)


def test_sample_numbers_outside_the_population_are_refused():
    numbers = np.array([-1], np.int32)
    block = ScoreBlock(
        scores=np.ones((1, 1)), kinds=np.ones((1, 1), np.uint8), probes=numbers, references=numbers
    )
    with pytest.raises(ValueError, match="outside the population"):
        measure(lambda: [block], Population(person=np.zeros(2, np.int32), symmetric=False))
