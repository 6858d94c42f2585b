import numpy as np
import pandas as pd
import pytest
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LinearRegression, LogisticRegression

from periopipe import metrics
from periopipe.covariates.calibrating import FOLDS, calibrate
from periopipe.covariates.columns import Columns
from periopipe.covariates.sampling import Pairs
from periopipe.metrics.blocks import GENUINE, IMPOSTOR, Population, ScoreBlock
from periopipe.metrics.measurer import measure
from tests.covariates.made_up import cosines, kinds_of, study


def test_a_covariate_drawn_at_random_is_seldom_flagged():
    flagged = []
    for seed in range(60):
        random = np.random.default_rng(seed)
        person = np.repeat(np.arange(40), 1 + random.geometric(1 / 5, 40))
        columns = {
            "sample": random.integers(3, size=len(person)),
            "person": random.integers(2, size=40)[person],
        }
        flagged.append(
            [each.has_effect for each in study(cosines(person, random), person, columns)[0].covariates]
        )
    assert np.mean(flagged, axis=0).max() <= 0.05


def test_the_regression_tells_a_cause_from_its_companion():
    random, person = np.random.default_rng(0), np.repeat(np.arange(60), 10)
    far = random.random(len(person)) < 0.5
    dark = far ^ (random.random(len(person)) < 0.15)
    scores = cosines(person, random, noise=np.where(far, 1.8, 1))
    columns = {"far": far * 1, "dark": dark * 1, "odd": person % 2, "quarter": person % 4, "near": 1 - far}
    cause, companion, odd, _, near = study(scores, person, columns)[0].covariates
    assert cause.has_effect and cause.terms[0].adjusted.interval[1] < 0
    assert companion.terms[0].alone.interval[1] < 0
    assert companion.terms[0].adjusted.interval[0] < 0 < companion.terms[0].adjusted.interval[1]
    assert near.terms[0].adjusted.value == pytest.approx(-cause.terms[0].adjusted.value)
    assert odd.demographic and odd.terms[0].adjusted.value is None
    assert cause.differential.eer_gap == cause.levels[1].eer.value - cause.levels[0].eer.value

    a, b = np.nonzero(kinds_of(person) == GENUINE)
    inputs = [each for flag in (far, dark) for each in (flag[a] / 2 + flag[b] / 2, flag[a] != flag[b])]
    fitted = LinearRegression().fit(
        np.transpose([*inputs, *np.eye(4)[:, person[a] % 4]]), scores[a, b] / scores[a, b].std()
    )
    assert [term.adjusted.value for term in cause.terms] == pytest.approx(fitted.coef_[:2], abs=0.01)


def test_samples_filed_under_the_wrong_person_are_suspected():
    random, person = np.random.default_rng(1), np.repeat(np.arange(40), 8)
    scores, filed = cosines(person, random, noise=0.6, features=48), person.copy()
    assert study(scores, person, {})[0].suspects == ()
    filed[[3, 100]] = 20, 31
    suspects = study(scores, filed, {}, side=90)[0].suspects
    assert {each.sample: filed[each.other_sample] for each in suspects} == {3: 0, 100: 12}
    for each in suspects:
        assert filed[each.own_sample] == filed[each.sample]
        others = filed == filed[each.other_sample]
        assert each.other_score == pytest.approx(scores[each.sample, others].mean(), abs=1e-6)


@pytest.mark.parametrize("digits", [0, 1, 6])
@pytest.mark.parametrize("apart", [-1, 0, 2, 50])
def test_min_cllr_equals_an_isotonic_fit(digits, apart):
    random = np.random.default_rng(digits)
    genuine, impostor = random.normal(apart, 1, 60).round(digits), random.normal(0, 1, 500).round(digits)
    chance = IsotonicRegression().fit_transform(np.append(genuine, impostor), np.repeat([1.0, 0], [60, 500]))
    with np.errstate(divide="ignore"):
        ratios = np.log(chance) - np.log1p(-chance) - np.log(60 / 500)
    expected = metrics.cllr(genuine=ratios[:60], impostor=ratios[60:])
    assert metrics.min_cllr(genuine=genuine, impostor=impostor) == pytest.approx(expected, abs=1e-12)


def test_cllr_by_hand():
    scores = {"genuine": [0, 2, np.nan], "impostor": [-2, -1, 1]}
    assert (metrics.cllr(**scores), metrics.min_cllr(**scores)) == pytest.approx(
        (0.717396, 0.404563), abs=1e-6
    )
    assert metrics.cllr(genuine=[800], impostor=[800]) == pytest.approx(400 / np.log(2))
    assert metrics.cllr(genuine=[], impostor=[1]) is None


def test_each_pair_is_judged_by_a_line_fitted_without_its_people():
    person = np.repeat(np.arange(20), 12)
    scores, fold = 30 * cosines(person, np.random.default_rng(2), noise=1.4) - 500, person % FOLDS
    a, b = np.triu_indices(len(person), 1)
    values, same = scores[a, b].astype(float), person[a] == person[b]

    def line(used):
        model = LogisticRegression(alpha=1e-9, class_weight="balanced", tol=1e-9)
        model.fit(values[used, None] + 500, same[used])
        return model.coef_[0, 0], model.intercept_[0] + 500 * model.coef_[0, 0]

    ratios = np.empty(len(values))
    for held in {frozenset(pair) for pair in zip(fold[a], fold[b], strict=True)}:
        first, second = np.isin(fold[a], list(held)), np.isin(fold[b], list(held))
        slope, offset = line(~first & ~second)
        judged = first & second & ((fold[a] == fold[b]) == (len(held) == 1))
        ratios[judged] = slope * values[judged] + offset
    found = calibrate(*(Pairs(a, b, scores[a, b]).where(same == kind) for kind in (False, True)), fold)
    slope, offset = line(np.ones(len(values), bool))
    assert (found.slope, found.offset) == pytest.approx((slope, offset), rel=0.01)
    assert found.cllr == pytest.approx(metrics.cllr(genuine=ratios[same], impostor=ratios[~same]), abs=5e-4)
    seen = slope * values + offset
    assert found.cllr > metrics.cllr(genuine=seen[same], impostor=seen[~same]) + 1e-3 > found.min_cllr


def test_parted_classes_give_a_finite_line():
    person = np.repeat(np.arange(20), 4)
    line = study(cosines(person, np.random.default_rng(0), noise=0.05, features=64), person, {})[
        0
    ].calibration
    assert line.min_cllr == 0 < line.cllr < 0.1
    assert line.offset < 0 < line.slope + line.offset < 10


def test_people_in_no_pair_are_not_counted():
    person, rows = np.repeat(np.arange(20, dtype=np.int32), 3), np.arange(60, dtype=np.int32)
    kinds = kinds_of(person) * (person < 12) * (person < 12)[:, None]
    assert (kinds == IMPOSTOR).any()
    block = ScoreBlock(
        scores=cosines(person, np.random.default_rng(0)), kinds=kinds, probes=rows, references=rows
    )
    assert measure(lambda: [block], Population(person=person, symmetric=True)).people == 12


def factors(lead=None, chosen=None, **columns):
    columns = pd.DataFrame(columns)
    rows = np.arange(len(columns))
    maker = Columns(person=rows // 4, lead=rows if lead is None else lead, symmetric=True)
    return {factor.name: factor for factor in maker.factors(columns, {}, chosen)}, maker.notes


def test_names_and_places_are_skipped_with_a_note():
    rows = np.arange(80)
    found, notes = factors(
        photograph=[f"p{row // 2}" for row in rows],
        brow_x=rows / 3,
        serial=rows,
        blur=rows / 7,
        side="both",
        empty=np.nan,
        camera=["c10", "c2", "", None] * 20,
    )
    assert notes == ["Not used as covariates, as they have too many levels: photograph, brow_x, serial."]
    assert list(found) == ["blur", "camera"]
    assert found["camera"].levels == ("c2", "c10")
    assert found["blur"].levels == ("under 3", "3 to under 6", "6 to under 8.6", "8.6 or more")
    assert list(factors(chosen=["serial"], serial=rows, blur=rows)[0]) == ["serial"]


@pytest.mark.parametrize(
    ("sessions", "name", "levels"),
    [
        (
            ["2003-01-01", "20030101", "2003-01-09", "2004-01-02"],
            "time_lapse",
            ["0 days", "8 to 30 days", "366 to 730 days"],
        ),
        (["1", "1", "2", "9"], "session_gap", ["0 sessions", "1 session", "3 or more sessions"]),
    ],
)
def test_gaps_in_time(sessions, name, levels):
    gap = factors(session=sessions)[0][name]
    assert [gap.levels[cell] for cell in gap.cells_of(np.zeros(3, int), np.arange(1, 4))] == levels


def test_a_template_of_mixed_levels_has_none():
    light = factors(lead=np.array([0, 0, 2, 2, -1]), light=["a", "a", "a", "b", "c"])[0]["light"]
    assert light.levels == ("a", "b")
    assert light.code[[0, 2]].tolist() == [0, 2]
