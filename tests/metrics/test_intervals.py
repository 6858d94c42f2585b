import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest, norm

from periopipe.metrics.blocks import GENUINE, IMPOSTOR, Population, ScoreList
from periopipe.metrics.combining import subtract
from periopipe.metrics.estimates import Estimate
from periopipe.metrics.measurement import Measurement, average, difference
from periopipe.metrics.measurer import MeasureOptions, Measurer, measure
from periopipe.metrics.people import UnitCounts, Units
from periopipe.metrics.scan import Scan
from tests.metrics import oracle

OPTIONS = MeasureOptions(thresholds={"fixed": 1.5})


def measured(scores, kinds, population, options=OPTIONS):
    return measure(lambda: oracle.blocks(scores, kinds, 1000, 1000), population, options)


def estimates(found):
    fixed = found.at_threshold["fixed"]
    at_targets = [point.false_negative for point in [*found.at_fmr.values(), *found.at_fpir.values()]]
    return [
        found.eer,
        found.auc,
        found.d_prime,
        fixed.false_positive,
        fixed.false_negative,
        *found.ranks.values(),
        *at_targets,
    ]


def width(estimate):
    return estimate.interval[1] - estimate.interval[0]


CUTS = {
    "of every size": lambda scores: [-1e300, -2, 0, np.nextafter(-1.25, 0), 0.75, *scores[3, 4:40], 1e300],
    "of one size": lambda scores: [-1, 1],
    "positive": lambda scores: [0.5, scores[3, 4:40].max()],
    "negative": lambda scores: [np.nextafter(-1, 0), np.nextafter(-0.5, 0)],
    "none": lambda scores: [],
}


@pytest.mark.parametrize("lists", [False, True])
@pytest.mark.parametrize("name", CUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_counts_by_person_equal_brute_force(dtype, name, lists):
    scores, kinds, population = oracle.all_against_all(0, samples=90, dtype=dtype)
    scores[::7, ::5], scores[1::9, ::4], scores[2::9, ::6] = np.nan, -0.0, -np.inf
    scores[4::9, ::3] = (4 * scores[4::9, ::3]).round() / 4
    cuts = np.unique(np.array(CUTS[name](scores), float))
    units = Units(population.person, seed=0)
    tally = Scan({"units": UnitCounts(units, cuts)}, 90).start()
    for block in oracle.blocks(scores, kinds, 64, 41):
        tally.add(oracle.as_list(block) if lists else block)
    expected = np.zeros((3, 30, len(cuts) + 1), int)
    for row, column in np.argwhere((kinds > 0) & ~np.isnan(scores)):
        a, b, slot = units.of_sample[row], units.of_sample[column], (cuts <= scores[row, column]).sum()
        for plane, unit in [(2, a)] if kinds[row, column] == GENUINE else [(b % 2, a), (a % 2, b)]:
            expected[plane, unit, slot] += 1
    assert np.array_equal(tally.totals["units"].values[:, :, :-1], expected)


def test_intervals_cover_the_truth_where_independent_pairs_would_not():
    # Each person shifts their scores by N(0, 0.3): twice if genuine, and once for each side if not.
    genuine, impostor = norm(2.5, np.sqrt(1 + 4 * 0.09)), norm(0, np.sqrt(1 + 2 * 0.09))
    eer = norm.cdf(-2.5 / (genuine.std() + impostor.std()))
    covered = []
    for seed in range(150):
        found = measured(*oracle.all_against_all(seed, people=40, samples=320))
        fmr, fnmr = found.at_threshold["fixed"].false_positive, found.at_threshold["fixed"].false_negative
        naive = binomtest(round(fmr.value * found.impostor), found.impostor).proportion_ci(method="wilson")
        pairs = [
            (found.eer.interval, eer),
            (fmr.interval, impostor.sf(1.5)),
            (fnmr.interval, genuine.cdf(1.5)),
            (found.at_fmr[0.01].false_negative.interval, genuine.cdf(impostor.isf(0.01))),
            (found.auc.interval, norm.cdf(2.5 / np.hypot(genuine.std(), impostor.std()))),
            (found.d_prime.interval, 2.5 / np.sqrt((genuine.var() + impostor.var()) / 2)),
            (naive, impostor.sf(1.5)),
        ]
        covered.append([low <= truth <= high for (low, high), truth in pairs])
    *ours, naive = np.mean(covered, axis=0)
    assert min(ours) >= 0.9
    assert np.mean(ours) < 0.99
    assert naive < 0.5


def test_more_samples_of_the_same_people_narrow_an_interval_less_than_more_people():
    def fmr_width(people, samples):
        found = measured(*oracle.all_against_all(0, people, samples))
        return width(found.at_threshold["fixed"].false_positive)

    assert fmr_width(25, 800) > 2.5 * fmr_width(400, 800)


def test_every_figure_lies_in_its_interval_and_survives_storage():
    scores, kinds, population = oracle.all_against_all(1, people=60, samples=240)
    gallery = np.unique(population.person, return_index=True)[1][:35]
    kinds = (kinds + kinds.T) * np.isin(np.arange(240), gallery)
    found = measured(scores, kinds, Population(person=population.person, symmetric=False))
    assert found.at_fpir
    for estimate in estimates(found):
        assert estimate.interval[0] <= estimate.value <= estimate.interval[1]
        assert width(estimate) > 0
    assert np.all(found.band.low < found.band.high)
    assert found.distributions.genuine.sum() == pytest.approx(1)
    restored = Measurement.from_bytes(found.to_bytes())
    assert json.dumps(restored.headline(), allow_nan=False) == json.dumps(found.headline())
    assert difference(restored, found)["eer_ci"] == [0, 0]


def test_drawn_distributions_are_the_histograms_of_the_scores():
    scores, kinds, population = oracle.all_against_all(1, people=60, samples=600)
    drawn = measured(scores, kinds, population).distributions
    for heights, kind in ((drawn.genuine, GENUINE), (drawn.impostor, IMPOSTOR)):
        values = scores[kinds == kind].astype(float).clip(drawn.edges[0], drawn.edges[-1])
        assert heights == pytest.approx(np.histogram(values, drawn.edges)[0] / len(values), abs=1e-3)


def test_no_errors_still_leave_doubt():
    scores, kinds, population = oracle.all_against_all(2, separation=40)
    found = measured(scores - 20, kinds, population)
    one_trial_a_person = binomtest(0, 30).proportion_ci().high
    assert found.eer.value == 0
    assert found.eer.interval == pytest.approx((0, one_trial_a_person))
    assert found.ranks[1].interval == pytest.approx((1 - one_trial_a_person, 1))
    assert found.at_threshold["fixed"].false_positive.interval[1] > 1 / 435
    assert difference(found, found)["eer_ci"] == pytest.approx([-one_trial_a_person, one_trial_a_person])


def test_an_unresolved_target_is_marked_and_has_no_upper_limit():
    headline = measured(*oracle.all_against_all(3)).headline()
    assert headline["impostor"] == 10_875
    assert headline["unresolved_fmr"] == ["1e-05", "1e-06"]
    assert headline["fnmr_at_fmr_ci"]["1e-06"][1] == 1 > headline["fnmr_at_fmr_ci"]["0.01"][1]


def test_too_few_or_unknown_people_give_figures_without_intervals():
    scores, kinds, population = oracle.all_against_all(4, people=5)
    pieces = oracle.anonymous(scores[kinds == GENUINE], scores[kinds == IMPOSTOR])
    few = measured(scores, kinds, population)
    for found in (few, measure(lambda: pieces, None, OPTIONS), measure(lambda: pieces, population, OPTIONS)):
        assert found.eer.value == few.eer.value
        assert all(estimate.interval is None for estimate in estimates(found))
        assert difference(found, few)["eer_ci"] is None


@pytest.mark.parametrize("lacking", [["references"], ["probes", "references"]])
def test_one_task_whose_scores_name_no_people_leaves_all_without_intervals(lacking):
    scores, kinds, population = oracle.all_against_all(0)
    pieces = list(map(oracle.as_list, oracle.blocks(scores, kinds, 50, 150)))
    pieces[1] = replace(pieces[1], **dict.fromkeys(lacking))
    found = oracle.drive(pieces, population, OPTIONS, tasks=3).result()
    assert found.eer == Estimate(measured(scores, kinds, population).eer.value)
    assert (found.people, found.ranks) == (None, {})


def test_independent_pairs_give_fmr_the_binomial_spread():
    scores, people = np.random.default_rng(0).standard_normal((400, 400)), np.arange(400, dtype=np.int32)
    kinds = np.triu(np.full(scores.shape, IMPOSTOR, np.uint8), 1)
    found = measured(scores, kinds, Population(person=people, symmetric=True))
    fmr = found.at_threshold["fixed"].false_positive
    binomial = np.sqrt(fmr.value * (1 - fmr.value) / found.impostor)
    assert fmr.replicates.std() == pytest.approx(binomial, rel=0.2)


def test_a_search_that_ties_with_the_threshold_is_an_alarm_in_the_interval_too():
    # Half of the non-mated probes reach 1, so the target must reject the quarter of the mates that score 1.
    probes = np.arange(800, dtype=np.int32)
    mated = probes < 400
    scores = np.where(mated, 1 + (probes % 4 > 0), probes % 2).astype(float)
    piece = ScoreList(
        scores=scores, genuine=mated, probes=probes, references=np.where(mated, probes, 0) + 800
    )
    population = Population(person=np.concatenate([probes, probes[mated]]), symmetric=False)
    fnir = measure(lambda: [piece], population).at_fpir[0.1].false_negative
    assert fnir.value == 0.25
    assert fnir.interval == pytest.approx(binomtest(100, 400).proportion_ci(), abs=0.015)


def test_a_difference_from_no_errors_joins_the_two_intervals_on_their_own_sides():
    none, some = Estimate(0, (0, 0.04), np.zeros(9)), Estimate(0.2, (0.17, 0.3), np.linspace(0.1, 0.3, 9))
    assert subtract(none, some, 50).interval == pytest.approx((-0.3, -0.15))
    assert subtract(some, none, 50).interval == pytest.approx((0.15, 0.3))


def test_people_without_scores_are_not_counted():
    scores, kinds, population = oracle.all_against_all(4)
    tested = population.person < 20
    assert measured(scores, kinds * np.outer(tested, tested), population).people == 20


def test_scores_crowded_in_one_bin_get_the_intervals_of_spread_ones():
    scores, kinds, population = oracle.all_against_all(5, dtype=np.float64)
    spread, crowded = measured(scores, kinds, population), measured(1.0001 + scores * 1e-9, kinds, population)
    for name in ("eer", "auc", "d_prime"):
        assert getattr(crowded, name).interval == pytest.approx(getattr(spread, name).interval, rel=0.02)


def test_very_many_people_are_pooled_into_small_tallies():
    rng, people = np.random.default_rng(6), 100_000
    probes = np.tile(np.arange(people, dtype=np.int32), 2)
    genuine = np.arange(2 * people) < people
    references = np.where(genuine, probes, (probes + 1) % people) + people
    piece = ScoreList(scores=rng.normal(3 * genuine), genuine=genuine, probes=probes, references=references)
    measurer = Measurer(Population(person=probes, symmetric=False), OPTIONS)
    while (scan := measurer.next_pass()) is not None:
        tally = scan.start()
        tally.add(piece)
        measurer.finish_pass(tally)
    assert len(pickle.dumps(tally)) < 3e6
    fnmr = measurer.result().at_threshold["fixed"].false_negative
    independent = binomtest(round(fnmr.value * people), people).proportion_ci()
    assert width(fnmr) == pytest.approx(independent.high - independent.low, rel=0.15)


def test_a_paired_interval_finds_a_difference_that_separate_intervals_hide():
    scores, kinds, population = oracle.all_against_all(7, people=60, samples=480)
    worse, better = measured(scores, kinds, population), measured(scores + 0.1 * kinds, kinds, population)
    assert better.eer.interval[1] > worse.eer.value
    found = difference(better, worse)
    assert found["eer"] == better.eer.value - worse.eer.value
    assert found["eer_ci"][0] < found["eer"] < found["eer_ci"][1] < 0 < found["auc_ci"][0]
    other_seed = measured(scores, kinds, population, MeasureOptions(seed=1))
    assert difference(better, other_seed)["eer_ci"] is None


def test_averaging_splits_narrows_intervals_only_as_far_as_they_hold_other_people():
    scores, kinds, population = oracle.all_against_all(8, people=120, samples=600)
    sides = (population.person < 60, population.person >= 60)
    halves = [measured(scores, kinds * np.outer(side, side), population) for side in sides]
    mean, repeated = average(halves), average([halves[0]] * 3)
    assert mean.eer.value == pytest.approx((halves[0].eer.value + halves[1].eer.value) / 2)
    assert mean.genuine == halves[0].genuine + halves[1].genuine
    assert width(mean.eer) == pytest.approx(np.mean([width(half.eer) for half in halves]) / 2**0.5, rel=0.1)
    assert mean.cmc[0] == pytest.approx(mean.ranks[1].value)
    assert mean.distributions.impostor.sum() == pytest.approx(1)
    assert np.all(np.diff(mean.det.fmr) < 0) and np.all(np.diff(mean.det.fnmr) >= 0)
    assert repeated.eer.interval == pytest.approx(halves[0].eer.interval)
    assert repeated.worst == halves[0].worst
