"""Fusion and calibration on synthetic scores whose true likelihood ratios are known."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from periopipe.errors import UserError
from periopipe.learning.calibration import Calibration
from periopipe.learning.fusion import DevelopmentPairs, FusionSettings
from periopipe.learning.fusion_network import RIDGE
from periopipe.store.models import read_model, write_model

NAMES = ["a", "b", "c"]
SEPARATION = np.array([2.5, 2.0, 1.0])
COVARIANCE = np.array([[1, 0.5, 0.2], [0.5, 1, 0.1], [0.2, 0.1, 1]])
GAINS, OFFSETS = np.array([[300], [0.02], [1]]), np.array([[-9000], [0.4], [0]])
EVERY = [
    FusionSettings(rule=rule, normalise=normalise)
    for rule in ("sum", "max", "product", "logistic", "mlp")
    for normalise in (("min-max", "tanh") if rule == "product" else ("min-max", "z", "tanh"))
]


def labelled(scores, genuine):
    person = np.arange(len(genuine), dtype=np.int32) % 100
    people = np.stack([person, np.where(genuine, person, person + 1)])
    return DevelopmentPairs(scores=scores.astype(np.float32), genuine=genuine, people=people)


def gaussian(seed, genuine=1500, impostor=30_000, separation=SEPARATION):
    truth = np.arange(genuine + impostor) < genuine
    noise = np.random.default_rng(seed).multivariate_normal(np.zeros(3), COVARIANCE, len(truth)).T
    return labelled((noise + separation[:, None] * truth) * GAINS + OFFSETS, truth)


def true_ratios(scores, inputs):
    slopes = np.linalg.solve(COVARIANCE[np.ix_(inputs, inputs)], SEPARATION[inputs])
    return slopes @ (((scores - OFFSETS) / GAINS)[inputs] - SEPARATION[inputs, None] / 2)


def cllr(ratios, genuine):
    return (np.logaddexp(0, -ratios[genuine]).mean() + np.logaddexp(0, ratios[~genuine]).mean()) / np.log(4)


def fused(settings, development, scores):
    return settings.fuse(settings.fit(NAMES, development), list(scores))


def name_of(settings):
    return f"{settings.rule}-{settings.normalise}"


@pytest.mark.parametrize(
    ("rule", "normalise"),
    [(rule, how) for rule in ("sum", "max") for how in ("min-max", "z", "tanh", "cohort")]
    + [("product", "min-max"), ("product", "tanh")],
)
def test_a_fixed_rule_is_its_textbook_formula_on_the_impostors_scale(rule, normalise):
    pairs = gaussian(0, 300, 3000)
    scores = pairs.scores.astype(float)
    impostors = scores[:, ~pairs.genuine]
    z = (scores - impostors.mean(axis=1, keepdims=True)) / impostors.std(axis=1, keepdims=True)
    inputs = {
        "min-max": (scores - scores.min(axis=1, keepdims=True)) / np.ptp(scores, axis=1, keepdims=True),
        "z": z,
        "tanh": (np.tanh(0.01 * z) + 1) / 2,
        "cohort": scores,
    }[normalise]
    expected = {
        "sum": np.array([1, 3, 1]) @ inputs,
        "max": inputs.max(axis=0),
        "product": np.log(inputs.clip(min=1e-3).prod(axis=0)),
    }[rule]
    expected = (expected - expected[~pairs.genuine].mean()) / expected[~pairs.genuine].std()
    settings = FusionSettings(rule=rule, normalise=normalise, weights={"b": 3} if rule == "sum" else {})
    np.testing.assert_allclose(fused(settings, pairs, pairs.scores), expected, atol=1e-4)


@pytest.mark.parametrize(("impostors", "tolerance"), [(3000, 2e-3), (100_000, 0.15)])
def test_logistic_fusion_agrees_with_scikit_learn_on_all_the_pairs(impostors, tolerance):
    pairs = gaussian(1, 1000, impostors)
    scores, genuine = pairs.scores.T.astype(float), pairs.genuine
    inputs = (scores - scores.mean(axis=0)) / np.sqrt((scores[genuine].var(0) + scores[~genuine].var(0)) / 2)
    peer = LogisticRegression(alpha=RIDGE * len(genuine) / 100, class_weight="balanced", tol=1e-10)
    expected = peer.fit(inputs, genuine).decision_function(inputs)
    ours = fused(FusionSettings(rule="logistic"), pairs, pairs.scores)
    np.testing.assert_allclose(ours, expected, atol=tolerance)


@pytest.mark.parametrize("rule", ["logistic", "mlp"])
@pytest.mark.parametrize("inputs", [[0, 1, 2], [1, 2], [2]])
def test_learned_rules_come_close_to_the_true_ratios_of_the_inputs_present(rule, inputs):
    tested = gaussian(3, 10_000)
    given = np.where(np.isin(range(3), inputs)[:, None], tested.scores, np.nan)
    ratios = fused(FusionSettings(rule=rule), gaussian(2), given)
    best = cllr(true_ratios(tested.scores, inputs), tested.genuine)
    assert cllr(ratios, tested.genuine) == pytest.approx(best, abs=0.01)


def test_the_network_finds_a_boundary_that_no_line_can():
    def crossed(seed):
        scores = np.random.default_rng(seed).normal(size=(3, 4000))
        return labelled(scores, scores[0] * scores[1] > 0)

    tested = crossed(1)
    areas = {
        rule: roc_auc_score(tested.genuine, fused(FusionSettings(rule=rule), crossed(0), tested.scores))
        for rule in ("logistic", "mlp")
    }
    assert areas["logistic"] < 0.55
    assert areas["mlp"] > 0.95


@pytest.mark.parametrize("rule", ["sum", "max", "product"])
def test_impostors_keep_their_scale_whichever_inputs_they_lack(rule):
    settings, tested = FusionSettings(rule=rule), gaussian(5, 0)
    model = settings.fit(NAMES, gaussian(4))
    for lacking in ([], [0], [1], [0, 2]):
        scores = tested.scores.copy()
        scores[lacking] = np.nan
        result = settings.fuse(model, list(scores))
        assert (result.mean(), result.std()) == pytest.approx((0, 1), abs=0.08)


@pytest.mark.parametrize("settings", EVERY, ids=name_of)
def test_a_pair_has_the_same_bits_in_any_block_and_from_a_stored_model(settings, tmp_path):
    generator = np.random.default_rng(6)
    scores = gaussian(7, 1000, 39_000).scores
    scores[generator.random(scores.shape) < 0.2] = np.nan
    before, model = scores.copy(), settings.fit(NAMES, gaussian(6, 200, 2000))
    whole = settings.fuse(model, list(scores.reshape(3, 200, 200)))
    assert whole.shape == (200, 200) and whole.dtype == np.float32
    np.testing.assert_array_equal(np.isnan(whole).ravel(), np.isnan(scores).all(axis=0))
    np.testing.assert_array_equal(scores, before)
    write_model(str(tmp_path / "model"), model)
    for size in (1, 7, 333):
        some = generator.choice(whole.size, size)
        part = settings.fuse(read_model(str(tmp_path / "model")), list(scores[:, some]))
        np.testing.assert_array_equal(part, whole.ravel()[some])


@pytest.mark.parametrize("settings", EVERY, ids=name_of)
def test_constant_absent_and_never_joint_inputs_do_no_harm(settings):
    tested = gaussian(9, 500, 2000)
    for spoil in ("constant", "absent", "never joint"):
        pairs, scores = gaussian(8, 300, 2000), tested.scores.copy()
        for each in (pairs.scores, scores):
            if spoil == "never joint":
                each[0, ::2] = each[1, 1::2] = np.nan
            else:
                each[2] = 5 if spoil == "constant" else np.nan
        assert roc_auc_score(tested.genuine, fused(settings, pairs, scores)) > 0.85, spoil


@pytest.mark.parametrize("rule", ["logistic", "mlp"])
def test_noise_gives_ratios_near_zero_and_perfect_separation_finite_ones(rule):
    settings = FusionSettings(rule=rule)
    noise = [gaussian(seed, separation=np.zeros(3)) for seed in (10, 11)]
    assert cllr(fused(settings, noise[0], noise[1].scores), noise[1].genuine) == pytest.approx(1, abs=0.01)
    apart = gaussian(12, 50, 500, separation=np.full(3, 30))
    ratios = fused(settings, apart, apart.scores)
    np.testing.assert_array_equal(ratios > 0, apart.genuine)
    assert np.abs(ratios).max() < 50


def test_calibration_recovers_the_true_line():
    development, tested = gaussian(13, 5000), gaussian(14, 100, 100)
    development.scores[0, ::7] = tested.scores[0, 0] = np.nan
    model = Calibration.fit(development.scores[0], development.genuine)
    ratios = Calibration.apply(model, tested.scores[0].reshape(10, 20))
    np.testing.assert_allclose(ratios.ravel(), true_ratios(tested.scores, [0]), atol=0.3)


def test_learning_needs_both_kinds_of_pair():
    for kind, pairs in (("genuine", gaussian(0, 0, 50)), ("impostor", gaussian(0, 50, 0))):
        with pytest.raises(UserError, match=f"'logistic' learns from {kind} pairs"):
            FusionSettings(rule="logistic").fit(NAMES, pairs)
        with pytest.raises(UserError, match=f"Calibration learns from {kind} pairs"):
            Calibration.fit(pairs.scores[0], pairs.genuine)
        assert np.isfinite(fused(FusionSettings(normalise="z"), pairs, pairs.scores)).all()
    with pytest.raises(UserError, match="too few scores"):
        FusionSettings().fit(NAMES, gaussian(0, 0, 0))


def test_settings_that_disagree_are_refused():
    assert FusionSettings.parse("weighted-sum", "fuse") == FusionSettings(rule="sum")
    for written, message in (
        ({"rule": "logistic", "weights": {"a": 2}}, "only the rule 'sum' takes weights"),
        ({"rule": "product", "normalise": "z"}, "min-max or tanh"),
        ("logistc", "'logistic'"),
    ):
        with pytest.raises(UserError, match=message):
            FusionSettings.parse(written, "fuse")
