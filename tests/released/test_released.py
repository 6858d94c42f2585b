"""What each release stored must still open, whole.

An archive holds synthetic eyes, and what that release made of them with these commands:

    periopipe synth eyes --people 12 --images 3 --scale 0.3 --side left
    periopipe schedule experiment.yaml --once
    periopipe enrol gallery eyes/manifest.csv --run results/latest --method xu-lbp --fmr 0.1
    periopipe identify gallery eyes/images/p0003/001_left.jpg --side left --json > identified.json
    periopipe export results/latest --format bob --method fusion --out fusion.csv
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import periopipe
from periopipe import metrics
from periopipe.scheduling.history import History

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


@pytest.fixture
def old_run(stored):
    return periopipe.open_run(stored / "results" / "latest", cache=stored / "cache")


def test_a_runs_scores_still_give_its_figures(old_run):
    assert len(old_run.methods) == 3
    for method, figures in old_run.metrics["methods"].items():
        genuine, impostor = old_run.genuine(method).compute(), old_run.impostor(method).compute()
        assert (len(genuine), len(impostor)) == (figures["genuine"], figures["impostor"]) == (36, 594)
        assert metrics.eer(genuine=genuine, impostor=impostor) == figures["eer"]
    assert old_run.scores("fusion").shape == (36, 36)
    assert old_run.templates("xu-lbp").sel(eye="left").notnull().all()


def test_a_run_exports_the_same_scores(stored, old_run):
    old_run.export(stored / "again.csv", format="bob", method="fusion")
    pd.testing.assert_frame_equal(pd.read_csv(stored / "again.csv"), pd.read_csv(stored / "fusion.csv"))


def test_a_runs_report_is_drawn_again(stored):
    periopipe.compare([stored / "results" / "latest"], out=stored / "paper")
    assert "xu-log-lbp" in (stored / "paper" / "report.html").read_text()


def test_a_cache_is_reused_and_gives_the_same_figures(stored, old_run, run):
    again = run(stored / "experiment.yaml", cache=stored / "cache")
    assert [again.metrics["stages"][stage]["computed"] for stage in ("locate", "extract", "match")] == [0] * 3
    for method, figures in old_run.metrics["methods"].items():
        assert again.metrics["methods"][method]["eer"] == figures["eer"]
        assert again.metrics["methods"][method]["eer_ci"] == pytest.approx(figures["eer_ci"])


def test_a_gallery_gives_the_same_answer(stored):
    then = json.loads((stored / "identified.json").read_text())
    image = periopipe.Sample(stored / "eyes/images/p0003/001_left.jpg", "left")
    now = periopipe.Gallery(stored / "gallery").identify(image)
    assert (now.match, now.threshold) == (then["match"], pytest.approx(then["threshold"]))
    # The eye is located anew, and its place differs a little between processors.
    assert {each.subject: each.score for each in now.candidates} == pytest.approx(
        {each["subject"]: each["score"] for each in then["candidates"]}, abs=0.01
    )


def test_a_schedule_keeps_its_history(stored, old_run):
    published = History(str(stored / "results")).latest()
    assert published.name == old_run.folder.resolve().name
    assert published.changes == {"added": 36, "changed": 0, "removed": 0}
