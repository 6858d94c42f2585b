"""Whole studies on synthetic faces, checked against figures counted directly from the scores."""

import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import typer
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import periopipe
from periopipe.cli.study import study as study_command
from periopipe.errors import UserError
from periopipe.metrics.people import Units
from periopipe.runs.folder import files_in
from periopipe.store.forgetting import forget
from periopipe.store.store import Store
from periopipe.studies.factors import FACTORS
from periopipe.studies.quality import change_by_discarding
from periopipe.studies.sweep import study
from tests.report.browser import PHONE, chromium, scrolls_sideways, visit

ODD_NAME = "=1+1<b>"


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faces")
    periopipe.synthesise(folder, layout="folders", people=12, images=4, scale=0.5, workers=1)
    return folder / "truth.csv"


@pytest.fixture(scope="module")
def places(scheduler, tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("studies"), itertools.count()
    return lambda: {
        "out": folder / str(next(numbers)),
        "cache": folder / "cache",
        "scheduler": scheduler,
        "prefect": False,
    }


@pytest.fixture(scope="module")
def occluded(faces, places):
    methods = ["park-hog", {"name": ODD_NAME, "like": "park-lbp"}]
    return study("occlusion", faces, levels=[60], methods=methods, fuse="sum", **places())


def read(finished, measure):
    table = pd.read_csv(finished.table, dtype={"level": str})
    return table[table["measure"] == measure].set_index(["factor", "method", "level"]).sort_index()


def test_the_undegraded_level_is_the_plain_run_and_shares_its_work(occluded, faces, places):
    plain = periopipe.run(faces, methods=["park-hog", "park-lbp"], fuse="sum", **places())
    assert plain.metrics["stages"]["extract"]["computed"] == 0
    for method in ("park-hog", "fusion"):
        figures, row = plain.metrics["methods"][method], read(occluded, "eer").loc["occlusion", method, "0"]
        assert [row["value"], row["low"], row["high"]] == pytest.approx([figures["eer"], *figures["eer_ci"]])
        assert np.isnan(row["change"])


def test_a_change_is_the_runs_own_paired_difference(occluded):
    rows = read(occluded, "eer").loc["occlusion", "park-hog"]
    assert rows.loc["60", "change"] == pytest.approx(rows.loc["60", "value"] - rows.loc["0", "value"])
    assert rows.loc["60", "change_low"] > 0
    differences = {(each["method"], each["minus"]): each for each in occluded.run.metrics["differences"]}
    low, high = differences["park-hog (0)", "park-hog (60)"]["eer_ci"]
    assert rows.loc["60", ["change_low", "change_high"]].tolist() == pytest.approx([-high, -low])


@pytest.mark.parametrize("factor", ["blur", "resolution", "channel", "mask", "region-size", "landmark-error"])
def test_a_level_changes_the_scores_and_locates_nothing_again(occluded, faces, places, factor):
    level = {"resolution": "10", "channel": "blue", "mask": "eye", "region-size": "50"}.get(factor, "10")
    finished = study(factor, faces, levels=level, methods="park-hog", **places())
    assert finished.run.metrics["stages"]["locate"]["computed"] == 0
    plain, changed = (finished.run.scores(name).to_numpy() for name in finished.run.methods)
    np.testing.assert_array_equal(plain, occluded.run.scores("park-hog (0)"))
    assert (plain != changed).mean() > 0.9
    assert len(read(finished, "eer")) == 2


def test_errors_drawn_as_images_are_located_equal_those_drawn_later(occluded, faces, places, tmp_path):
    warm = study("landmark-error", faces, levels="10", methods="park-hog", **places())
    cold = periopipe.run(warm.run.folder / "experiment.yaml", **places() | {"cache": tmp_path})
    np.testing.assert_array_equal(cold.scores("park-hog (10)"), warm.run.scores("park-hog (10)"))


def test_sides_divide_the_pairs_of_single_eyes_and_never_pair_a_photograph(faces, places):
    finished = study("side", faces, methods="park-hog", **places())
    samples, scores = finished.run.samples, finished.run.scores().to_numpy()
    assert len(samples) == 96 and finished.run.metrics["synthetic"]
    same = {
        name: np.equal.outer(*[samples[name].to_numpy(object)] * 2) for name in ("path", "subject", "side")
    }
    for level, wanted in (("same", same["side"]), ("other", ~same["side"]), ("either", True)):
        pairs = np.triu(wanted & ~same["path"])
        row = read(finished, "auc").loc["side", "park-hog", level]
        assert (row["genuine"], row["impostor"]) == tuple(np.bincount(~same["subject"][pairs]))
        assert row["value"] == pytest.approx(roc_auc_score(same["subject"][pairs], scores[pairs]))
    assert read(finished, "eer").loc[("side", "park-hog", "other"), "change_low"] > 0


def test_error_against_discard_equals_a_direct_count(faces, places):
    finished = study("quality", faces, levels="50,25", methods="park-lbp", block_size=20, **places())
    run, rows = finished.run, read(finished, "fnmr_at_fmr_0.01")
    threshold = run.metrics["methods"]["park-lbp"]["threshold_at_fmr"]["0.01"]
    genuine = np.triu(np.equal.outer(*[run.samples["subject"].to_numpy(object)] * 2), 1)
    rejected = run.scores().to_numpy().astype(float) < threshold
    assert 0 < rejected[genuine].mean() < 1
    for score, level in itertools.product(("sharpness", "contrast"), (0, 25, 50)):
        quality = run.samples[[f"left_{score}", f"right_{score}"]].mean(axis=1)
        kept = (quality.rank() > len(quality) * level / 100).to_numpy()
        pairs, row = genuine & np.outer(kept, kept), rows.loc[score, "park-lbp", str(level)]
        assert (row["genuine"], row["value"]) == (pairs.sum(), pytest.approx(rejected[pairs].mean()))
        if level:
            assert row["change"] == pytest.approx(rejected[pairs].mean() - rejected[genuine].mean())


@pytest.mark.parametrize("fnmr", [0.05, 0.5, 0.9])
def test_discarding_at_random_is_seldom_called_a_change_and_discarding_errors_is(fnmr):
    generator, units, flagged = np.random.default_rng(0), Units(np.arange(100), 0), 0

    def counts(trials, rates):
        errors = generator.binomial(trials, rates)
        return np.column_stack([trials - errors, errors])

    for _ in range(200):
        rates, gone = generator.beta(3 * fnmr, 3 * (1 - fnmr), 100), generator.binomial(3, 0.05, 100)
        interval = change_by_discarding(counts(3 - gone, rates), counts(gone, rates), units).interval
        flagged += bool(interval) and not interval[0] <= 0 <= interval[1]
    assert flagged <= 10
    assert change_by_discarding(counts(3 - gone, 0.05), counts(gone, 1), units).interval[1] < 0


def test_what_cannot_be_studied_is_refused(occluded, faces, places):
    for factor, settings, message in (
        ("blur", {"thresholds_from": occluded.run.folder}, "remove embeddings and thresholds_from"),
        ("blur", {"out": occluded.run.folder}, "holds a run"),
        ("side", {"methods": "kumari-hog"}, "cannot compare a left eye with a right one"),
        ("side", {"eyes": "left"}, "needs left and right eyes"),
        ("quality", {"keep_scores": False}, "keep_scores"),
        ("quality", {"levels": "1"}, "No sample"),
        ("quality", {"measure": {"fmr_targets": [1e-6]}}, "too few impostor pairs"),
    ):
        with pytest.raises(UserError, match=message):
            study(factor, faces, **{"methods": "park-hog", **places(), **settings})


def test_only_a_study_of_the_same_factor_replaces_a_study(faces, places):
    given = {"methods": "park-lbp", **places()}
    table = study("quality", faces, levels="25", **given).table
    before = table.read_bytes()
    with pytest.raises(UserError, match="holds a study of quality"):
        study("resolution", faces, **given)
    assert table.read_bytes() == before
    assert repr(study("quality", faces, levels="50", **given)) == f"Study({str(table.parent)!r})"
    assert table.read_bytes() != before


def test_a_change_without_an_interval_is_explained(faces, places):
    few = study("quality", faces, levels="5", methods="park-lbp", **places())
    assert read(few, "fnmr_at_fmr_0.01").xs("5", level="level")["change_low"].isna().all()
    assert "at least 8 people" in few.page.read_text()


@pytest.mark.parametrize(
    ("factor", "levels", "chosen"),
    [
        ("occlusion", "0.1,0.2", None),
        ("quality", [0, 0.5], None),
        ("blur", "0.02", None),
        ("blur", "0.25,0.5", (0, 0.25, 0.5)),
        ("occlusion", "0.1%,0.2%", (0, 0.1, 0.2)),
        ("occlusion", "0.5,5", (0, 0.5, 5)),
    ],
)
def test_fractions_are_not_taken_for_percentages(factor, levels, chosen):
    if chosen:
        assert FACTORS[factor].chosen(levels) == chosen
    else:
        with pytest.raises(UserError, match="look like fractions"):
            FACTORS[factor].chosen(levels)


def test_forgetting_a_person_reaches_a_study_of_sides(faces, places, tmp_path):
    given = {**places(), "cache": tmp_path, "methods": "park-hog"}
    finished = study("side", faces, **given)
    manifest = finished.folder / "eyes/single-eyes.parquet"
    before = pd.read_parquet(manifest)
    done = forget(Store.at(str(tmp_path)), person := before["subject"][0], sources=[str(faces.parent)])
    assert done.sources == [str(faces.parent)] and done.manifests == [manifest]
    assert pd.read_parquet(manifest).equals(before[before["subject"] != person].reset_index(drop=True))
    assert not [file for file in files_in(finished.folder).values() if person.encode() in file.read_bytes()]
    assert manifest.stat().st_mode & 0o77 == 0
    assert forget(Store.at(str(tmp_path)), before["subject"].iloc[-1]).sources == [str(faces.parent)]
    study("side", faces, **given)  # the manifest still counts as periopipe's own


def test_the_command_takes_a_protocol(faces, places):
    given, app = places(), typer.Typer()
    app.command()(study_command)
    options = [f"--{name}={given[name]}" for name in ("out", "cache", "scheduler")]
    words = [
        "occlusion",
        str(faces),
        "--method=park-hog",
        "--levels=60",
        "--protocol=open-set",
        "--no-prefect",
    ]
    CliRunner().invoke(app, [*words, *options], catch_exceptions=False)
    assert periopipe.open_run(given["out"] / "run").settings["protocol"]["name"] == "open-set"


def test_the_page_draws_offline_and_a_methods_name_stays_text(occluded):
    assert f"'{ODD_NAME}" in set(pd.read_csv(occluded.table)["method"])
    with chromium() as browser, visit(browser, occluded.page, PHONE) as page:
        assert page.locator("figure > svg").count() == 3
        assert page.locator("figure").first.locator("circle").count() == 6
        assert page.locator("tbody th").all_inner_texts()[::2] == ["park-hog", ODD_NAME, "fusion"]
        assert "SYNTHETIC" in page.inner_text("header")
        assert not scrolls_sideways(page)


def test_the_command_runs_as_a_prefect_flow(occluded, faces, places):
    given = places()
    options = [f"--{name}={given[name]}" for name in ("out", "cache", "scheduler")]
    command = ["study", "occlusion", str(faces), "--method=park-hog", "--levels=60", *options]
    done = subprocess.run([sys.executable, "-m", "periopipe", *command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "SYNTHETIC" in done.stdout and "Traceback" not in done.stderr
    assert set((given["out"] / "study.csv").read_text().splitlines()) < set(
        occluded.table.read_text().splitlines()
    )
