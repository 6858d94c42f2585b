"""Whatever a result depends on is in its key: with any of it left out, a test here is served stale scores."""

import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pandas as pd
import pytest

import periopipe
from periopipe.imaging.landmarks import LANDMARK_COLUMNS
from periopipe.pipeline.people import People
from tests.pipeline.cases import clustered, work, write_embeddings

REGION = {"kind": "eye", "pixels": 24}
PLAIN = {
    "name": "plain",
    "region": {"kind": "rescaled", "scale": 0.8, "region": REGION},
    "descriptor": "pixels",
    "comparator": "manhattan",
}
LEARNED = {
    "name": "learned",
    "region": REGION,
    "descriptor": "pixels",
    "augment": [["random-light"]],
    "learn": {"kind": "whitening", "components": 12},
    "join": {"mirrored": 0.6},
    "comparator": "cosine",
    "cohort": {"size": 64, "nearest": 5},
}
COHORT_ONLY = PLAIN | {"name": "cohort-only", "cohort": {"size": 64, "nearest": 5}}
SETTINGS = {"methods": [PLAIN, LEARNED, COHORT_ONLY], "covariates": []}
FUSED = {"methods": [PLAIN, PLAIN | {"name": "other", "comparator": "cosine"}], "fuse": "sum"}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Three faces each of eight people to train on, and of four to test."""
    folder = periopipe.synthesise(
        tmp_path_factory.mktemp("faces"), layout="folders", people=12, images=3, scale=0.4, workers=1
    )
    truth = pd.read_csv(folder / "truth.csv")[["path", "subject", *LANDMARK_COLUMNS]]
    return truth.assign(path=[folder / path for path in truth["path"]], role=["train"] * 24 + ["test"] * 12)


@pytest.fixture(scope="module")
def first_runs(table, scheduler, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    table.to_csv(folder / "faces.csv", index=False)
    shared = {"cache": folder / "cache", "scheduler": scheduler, "prefect": False}
    runs = [
        periopipe.run(folder / "faces.csv", **SETTINGS | more, **shared, out=folder / f"run{number}")
        for number, more in enumerate(({}, FUSED))
    ]
    return folder / "cache", {name: each.scores(name).to_numpy() for each in runs for name in each.methods}


@pytest.fixture
def rerun(table, first_runs, run, tmp_path):
    """Runs on a copy of the cache that the first runs filled."""
    shutil.copytree(first_runs[0], tmp_path / "cache")

    def rerun(rows=table, **changes):
        rows.to_csv(tmp_path / "faces.csv", index=False)
        return run(tmp_path / "faces.csv", **SETTINGS | changes)

    return rerun


@pytest.fixture
def assert_fresh(first_runs, rerun, tmp_path):
    def assert_fresh(names, *rows, **changes):
        reused, fresh = rerun(*rows, **changes), rerun(*rows, **changes, cache=tmp_path / "empty")
        for name in names:
            assert not np.array_equal(fresh.scores(name), first_runs[1][name], equal_nan=True)
            np.testing.assert_array_equal(reused.scores(name), fresh.scores(name))
        assert reused.metrics["methods"] == fresh.metrics["methods"]

    return assert_fresh


@pytest.mark.parametrize(
    "change",
    [
        {"learn": {"kind": "whitening", "components": 8}},
        {"augment": [["random-blur"]]},
        {"join": {"mirrored": 0.2}},
        {"cohort": {"size": 64, "nearest": 3}},
        {"eyes": "left"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_each_setting_of_a_method(assert_fresh, change):
    assert_fresh(["learned"], methods=LEARNED | change)


def test_the_eyes_of_the_experiment(assert_fresh):
    assert_fresh(["plain", "learned"], eyes="right")


def test_quality_limits_that_leave_out_one_eye_of_a_face(table, assert_fresh):
    across, down = (
        np.array(
            [table[f"{side}_inner_{axis}"] - table[f"{side}_outer_{axis}"] for side in ("left", "right")]
        )
        for axis in "xy"
    )
    widest = np.hypot(across, down).max(axis=0)
    assert_fresh(["plain", "learned"], quality={"min_size": widest.min() - 1e-6})


def test_the_settings_of_a_fusion(assert_fresh):
    assert_fresh(["fusion"], **FUSED | {"fuse": {"weights": {"plain": 3}}})


@pytest.mark.parametrize(("names", "settings"), [(["learned", "cohort-only"], {}), (["fusion"], FUSED)])
def test_the_training_samples(table, assert_fresh, names, settings):
    assert_fresh(names, table.assign(role=["test"] * 6 + table["role"][6:].tolist()), **settings)


def test_which_training_samples_are_one_person():
    def key(*person):
        comparisons = SimpleNamespace(person=np.array(person), lead=np.arange(3))
        return People(SimpleNamespace(comparisons=comparisons, keys=list("abc"))).key(np.arange(3))

    assert key(0, 0, 1) == key(1, 1, 0) != key(0, 1, 1)


def test_the_side_of_an_eye(table, rerun):
    rerun(table.assign(side="left"), methods=PLAIN)
    assert work(rerun(table.assign(side="right"), methods=PLAIN), "locate") == [36]


def test_the_frame_of_a_video(table, rerun, tmp_path):
    picture, films = cv2.imread(str(table["path"][0])), [tmp_path / f"{number}.avi" for number in range(4)]
    for number, film in enumerate(films):
        video = cv2.VideoWriter(film, cv2.VideoWriter.fourcc(*"MJPG"), 5, picture.shape[1::-1])
        for frame in range(2):
            video.write(cv2.add(picture, 8 * number + 4 * frame))
        video.release()
    rows = table.iloc[[0] * 4].assign(path=films, subject=list("aabb"), role="test")
    for frame in range(2):
        assert work(rerun(rows.assign(frame=frame), methods=PLAIN), "locate") == [4]


def test_the_locator(rerun):
    assert work(rerun(methods=PLAIN, locator="viola-jones"), "locate", "crop") == [36, 36]
    assert work(rerun(methods=PLAIN, locator="daugman"), "locate", "crop") == [36, 36]


def test_the_embeddings_of_the_same_images(rerun, tmp_path):
    for seed in range(2):
        _, embeddings = write_embeddings(tmp_path, clustered(12, 3, seed=seed)[0])
        assert work(rerun(methods=PLAIN, **embeddings), "match") == [66]


def test_the_options_of_measuring(rerun):
    figures = rerun(measure={"fmr_targets": [0.25]}).metrics["methods"]
    assert list(figures["plain"]["fnmr_at_fmr"]) == ["0.25"]


@pytest.mark.parametrize(
    ("version", "first_stage"),
    [
        ("pipeline.addresses.OBSERVE_VERSION", "locate"),
        ("imaging.locators.AutoLocator.version", "locate"),
        ("imaging.faces.mediapipe.MediaPipeLocator.version", "locate"),
        ("imaging.regions.EyeRegion.version", "crop"),  # within another region
        ("matching.comparators.Cosine.version", "match"),
        ("pipeline.scorers.FUSION_VERSION", "fit"),
    ],
)
def test_each_version_and_every_shelf_after_it(rerun, monkeypatch, version, first_stage):
    monkeypatch.setattr(f"periopipe.{version}", 99)
    stages = ["locate", "crop", "extract", "match", "fit"]
    computed = [count > 0 for count in work(rerun(**FUSED), *stages)]
    assert computed[:3] == [stages.index(first_stage) <= place for place in range(3)]
    assert computed[3:] == [True, True]
