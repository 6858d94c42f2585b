import numpy as np
import pytest

from periopipe.covariates import sampling, windows
from periopipe.covariates import study as studying
from periopipe.metrics.blocks import GENUINE, IMPOSTOR
from periopipe.metrics.measurer import Measurer
from tests.covariates.made_up import cosines, figures, figures_of, kinds_of, study

SHAPES = {
    "cosines": lambda scores, random: scores,
    "distances": lambda scores, random: 40 * scores - 1900,
    "few values": lambda scores, random: np.maximum(np.round(scores * 6), 0),
    "crowded": lambda scores, random: 1 + scores * np.float32(1e-5),
    "many octaves": lambda scores, random: np.exp(60 * scores),
    "failures": lambda scores, random: np.where(random.random(scores.shape) < 0.2, np.nan, scores),
    "outliers": lambda scores, random: np.select(
        [random.random(scores.shape) < 0.02 for _ in range(3)], [-np.inf, np.inf, -1e30], scores
    ),
    "all equal": lambda scores, random: 0 * scores,
}


def case(seed, count=260):
    random = np.random.default_rng(seed)
    person = np.unique(random.integers(30, size=count), return_inverse=True)[1]
    columns = {
        "distance": random.choice([4, 5, 6, np.nan], count, p=[0.5, 0.37, 0.03, 0.1]),
        "gender": np.array(["f", "m", ""])[person % 3],
        "age": 20 + person + random.integers(12, size=count),
    }
    return cosines(person, random), person, columns, random


def assert_exact(breakdown, scores, person, columns, symmetric):
    kinds, gap = kinds_of(person, symmetric), np.abs(columns["age"][:, None] - columns["age"])
    assert [each.name for each in breakdown.covariates] == ["distance", "gender", "age", "age_gap"]

    def has(name, level):
        values = columns[name]
        if name == "gender":
            return values == level
        numbers = [int(word) for word in level.split() if word.isdigit()]
        if level.isdigit():
            return values == numbers[0]
        low = -1 if level.startswith("under") else numbers[0]
        return (values >= low) & (values < (np.inf if level.endswith("more") else numbers[-1]))

    for covariate in breakdown.covariates:
        for cell in (*covariate.levels, *covariate.crossed):
            if covariate.origin == "pair":
                numbers = [int(word) for word in cell.level.split() if word.isdigit()]
                inside = (gap >= numbers[0]) & (gap <= (np.inf if "more" in cell.level else numbers[-1]))
            else:
                inside = has(covariate.name, cell.level)[:, None] & has(covariate.name, cell.reference_level)
                inside |= inside.T & symmetric
            assert figures_of(cell) == figures(scores, kinds * inside, person, breakdown.threshold)
    assert len(breakdown.covariates[0].crossed) == (3 if symmetric else 6)


@pytest.fixture
def sampled(monkeypatch):
    """Sample the pairs of a small case, as those of a large one are."""
    monkeypatch.setattr(sampling, "ALL_IMPOSTORS", 1)
    monkeypatch.setattr(sampling, "ALL_GENUINE", 700)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("sampling_pairs", [False, True])
def test_every_cell_equals_brute_force(shape, symmetric, sampling_pairs, request):
    if sampling_pairs:
        request.getfixturevalue("sampled")
    scores, person, columns, random = case(len(shape))
    scores = SHAPES[shape](scores, random).astype(np.float32)
    breakdown, measurement, passes = study(scores, person, columns, symmetric=symmetric, side=150)
    assert breakdown.threshold == measurement.eer_threshold
    assert_exact(breakdown, scores, person, columns, symmetric)
    assert passes == 2 or shape == "crowded" or sampling_pairs


def test_a_window_that_misses_costs_a_pass_and_no_exactness(sampled, monkeypatch):
    monkeypatch.setattr(windows, "REACHES", (0.01, 0.1, np.inf))
    scores, person, columns, _ = case(1)
    breakdown, _, passes = study(scores, person, columns)
    assert passes > 2
    assert_exact(breakdown, scores, person, columns, True)


def test_a_crowd_at_the_threshold_is_counted_once_that_is_exact(monkeypatch):
    monkeypatch.setattr(studying, "_MOST_DOUBTFUL", 0)
    scores, person, columns, _ = case(2)
    scores = np.round(scores * 6)
    breakdown, _, passes = study(scores, person, columns)
    assert passes == 3
    assert_exact(breakdown, scores, person, columns, True)


@pytest.mark.parametrize(("error", "expected_passes"), [(0, 2), (1e-5, 3), (-1e-5, 3)])
def test_a_guess_at_the_threshold_is_confirmed_or_counted_again(monkeypatch, error, expected_passes):
    scores, person, columns, _ = case(2)
    threshold = study(scores, person, columns)[1].eer_threshold
    guess = np.array([threshold + error - 4e-6, threshold + error + 4e-6], np.float32)
    monkeypatch.setattr(studying, "_MOST_DOUBTFUL", -1)
    monkeypatch.setattr(studying.Study, "_likely_range", lambda _: guess)
    monkeypatch.setattr(
        Measurer, "threshold_range", lambda own, enclosing: (-9, 9) if own.next_pass() else (threshold,) * 2
    )
    breakdown, _, passes = study(scores, person, columns)
    assert passes == expected_passes
    assert_exact(breakdown, scores, person, columns, True)


def test_pairs_that_wait_for_the_threshold_give_the_same_intervals(monkeypatch):
    scores, person, columns, _ = case(2)
    expected = study(scores, person, columns)[0].covariates
    monkeypatch.setattr(Measurer, "threshold_range", lambda own, enclosing: (-9, 9))
    assert study(scores, person, columns)[0].covariates == expected


def test_a_level_of_all_samples_has_about_the_headline_interval():
    # Genuine scores are spread widely, so the EER follows FNMR and hardly FMR.
    random, person = np.random.default_rng(0), np.repeat(np.arange(100), 6)
    noise, own = random.standard_normal((600, 600)), random.normal(1, 1, 100)[person]
    scores = np.where(person[:, None] == person, own + noise / 2, noise / 20).astype(np.float32)
    breakdown, measurement, _ = study(scores, person, {"light": ["even"] * 600})
    (level,) = breakdown.covariates[0].levels
    assert level.eer.value == measurement.eer.value
    assert np.ptp(level.eer.interval) == pytest.approx(np.ptp(measurement.eer.interval), rel=0.15)


def test_the_sample_tells_where_the_threshold_lies(sampled, monkeypatch):
    ranges, likely_range = [], studying.Study._likely_range
    monkeypatch.setattr(studying, "_MOST_DOUBTFUL", -1)
    monkeypatch.setattr(
        studying.Study, "_likely_range", lambda own: ranges.append(likely_range(own)) or ranges[-1]
    )
    scores, person, columns, _ = case(2)
    breakdown = study(scores, person, columns)[0]
    assert ranges[0][0] < breakdown.threshold < ranges[0][1] < ranges[0][0] + scores.std()
    assert_exact(breakdown, scores, person, columns, True)


def test_nothing_depends_on_the_blocks_or_on_the_order_of_the_rows(sampled):
    scores, person, columns, random = case(3)
    moved = random.permutation(len(person))
    first = study(scores, person, columns)[0]
    shuffled = {name: values[moved] for name, values in columns.items()}
    second = study(scores[np.ix_(moved, moved)], person[moved], shuffled, side=70, order=np.argsort(moved))[0]
    assert first.covariates == second.covariates
    assert first.calibration == second.calibration
    assert np.array_equal(first.zoo.mean_impostor, second.zoo.mean_impostor)
    assert type(first).from_bytes(first.to_bytes()).covariates == first.covariates


@pytest.mark.parametrize("end", [1000, 2**60])
def test_keys_of_any_width_are_sorted(end):
    keys = np.random.default_rng(0).permutation(500) * (end // 500)
    expected, found = np.argsort(keys), keys.copy()
    assert np.array_equal(sampling._sort(found, end), expected)
    assert np.array_equal(found, keys[expected])


def test_each_persons_scores_and_errors():
    scores, person, columns, _ = case(4)
    breakdown, kinds = study(scores, person, columns, side=100)[0], kinds_of(person)
    zoo = breakdown.zoo
    assert len(zoo.sample) == 30
    for at, sample in enumerate(zoo.sample.astype(int)):
        own = person == person[sample]
        genuine, impostor = (
            scores[(kinds == kind) & (own[:, None] | own)].astype(float) for kind in (GENUINE, IMPOSTOR)
        )
        assert (zoo.genuine[at], zoo.impostor[at]) == (len(genuine), len(impostor))
        assert zoo.false_non_matches[at] == np.sum(genuine < breakdown.threshold)
        assert zoo.false_matches[at] == np.sum(impostor >= breakdown.threshold)
        assert (zoo.mean_genuine[at], zoo.mean_impostor[at]) == pytest.approx(
            (genuine.mean(), impostor.mean())
        )


def test_a_level_with_too_few_people_is_marked_and_has_no_interval():
    person = np.repeat(np.arange(30), 4)
    columns = {"group": np.where(person < 3, "rare", "common")}
    common, rare = study(cosines(person, np.random.default_rng(0)), person, columns)[0].covariates[0].levels
    assert (rare.few_people, rare.people, rare.eer.interval) == (True, 3, None)
    assert not common.few_people
    assert common.eer.interval[0] < common.eer.value < common.eer.interval[1]


@pytest.mark.parametrize("person", [np.arange(12), np.zeros(12, int)])
def test_one_kind_of_pair_gives_counts_and_no_rate(person):
    breakdown = study(cosines(person, np.random.default_rng(0)), person, {"light": ["a", "b"] * 6})[0]
    cell = breakdown.covariates[0].levels[0]
    assert cell.genuine + cell.impostor == 15
    assert (cell.eer.value, cell.fmr.value, cell.fnmr.value, breakdown.calibration) == (None,) * 4
