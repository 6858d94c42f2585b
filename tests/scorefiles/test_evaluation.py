import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from periopipe import evaluate, open_run
from periopipe.cli import app
from periopipe.errors import UserError
from tests.scorefiles.trial import evaluated, figures, trial, verification

LINE = "{R} {P} p{p} {s}"
OTHER_PEOPLE = [f"t{number}" for number in range(12)]


def test_distances_are_declared_and_never_flipped_silently(tmp_path):
    run = trial()
    expected = run.headline()
    run.scores *= -1
    file = run.write(tmp_path / "d", LINE)
    undeclared = evaluated(tmp_path, file)
    assert undeclared["methods"]["d"]["auc"] == pytest.approx(1 - expected["auc"])
    assert "add --distance" in undeclared["notes"][0]
    declared = evaluated(tmp_path, file, distance=True)
    assert verification(declared["methods"]["d"]) == verification(expected)
    assert not any("inverted" in note for note in declared["notes"])


def test_differences_are_paired_only_between_the_same_people(tmp_path):
    files = [
        trial().write(tmp_path / "a", LINE),
        trial(noise=2).write(tmp_path / "b", LINE),
        trial(names=OTHER_PEOPLE).write(tmp_path / "c", LINE),
    ]
    differences = evaluated(tmp_path, *files)["differences"]
    assert [(each["method"], each["minus"]) for each in differences if each["eer_ci"]] == [("a", "b")]


def test_files_with_one_name_are_different_methods(tmp_path):
    for folder in "xy":
        (tmp_path / folder).mkdir()
    files = [trial().write(tmp_path / name, LINE) for name in ("x/s.txt", "y/s.txt", "y/s.dat")]
    assert list(evaluated(tmp_path, *files)["methods"]) == ["x/s", "y/s", "y/s (2)"]


def test_thresholds_from_development_scores_are_applied(tmp_path):
    earlier, later = trial(names=OTHER_PEOPLE, seed=3), trial()
    dev, file = earlier.write(tmp_path / "dev", LINE), later.write(tmp_path / "eval", LINE)
    points, chosen = figures(tmp_path, file, dev=dev)["at_threshold"], earlier.headline()
    scores = later.scores.astype(float)
    for name, threshold in ("eer", chosen["eer_threshold"]), ("fmr_0.01", chosen["threshold_at_fmr"]["0.01"]):
        assert points[name]["threshold"] == threshold
        assert points[name]["fmr"] == (scores[later.wanted & ~later.genuine] >= threshold).mean()
        assert points[name]["fnmr"] == (scores[later.wanted & later.genuine] < threshold).mean()
    assert any("in both the development" in note for note in evaluated(tmp_path, file, dev=file)["notes"])
    with pytest.raises(UserError, match="for 1 of 2 methods"):
        evaluated(tmp_path, file, file, dev=dev)


def test_the_command(tmp_path):
    def command(*arguments):
        start = [sys.executable, "-c", "from periopipe.cli import main; main()", "evaluate"]
        return subprocess.run([*start, *arguments], cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "a").write_text("4\n")
    (tmp_path / "b").write_text("1\n2\n3\n5\n")
    done = command("--genuine", "a", "--impostor", "b", "--out", "here")
    assert (done.returncode, "12.5%" in done.stdout) == (0, True)
    assert "12.5%" in (tmp_path / "here/report.html").read_text(encoding="utf-8")
    refused = command("missing")
    assert (refused.returncode, refused.stderr) == (2, "Error: missing: there is no such file.\n")


def test_the_command_writes_to_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s").write_text("a a p 1\nb a p 0\n")
    done = CliRunner().invoke(app, ["evaluate", "s", "--out", url := f"memory://{tmp_path.name}/out"])
    assert (done.exit_code, url in done.stdout) == (0, True)
    assert open_run(url).methods == ["s"]
    assert [file.name for file in tmp_path.iterdir()] == ["s"]


@pytest.mark.parametrize("receipt", ["{}", "[]"])
def test_a_spoilt_receipt_vouches_for_nothing(tmp_path, receipt):
    (tmp_path / "s").write_text("a a p 1\nb a p 0\n")
    evaluated(tmp_path, tmp_path / "s")
    (tmp_path / "out/.periopipe-run.json").write_text(receipt)
    with pytest.raises(UserError, match="was not written by periopipe"):
        evaluated(tmp_path, tmp_path / "s")


def test_look_alike_subjects_and_marks_of_failure_get_a_note(tmp_path):
    clean = "007 007 p1 0.9\n8 007 p1 0.1\n007 8 p2 0.2\n8 8 p2 0.8\n"
    (tmp_path / "clean").write_text(clean)
    (tmp_path / "odd").write_text(clean + "007 7 p3 -3.40282e+38\n8 7 p3 -inf\n")
    notes = evaluated(tmp_path, tmp_path / "clean", tmp_path / "odd")["notes"]
    assert "odd: Subjects that differ only in case, spaces or zeros stay apart: '007', '7'." in notes
    assert any(note.startswith("odd: Scores that are infinite") and "size: 2." in note for note in notes)


def test_a_folder_is_refused_with_what_to_give(tmp_path):
    with pytest.raises(UserError, match=r"is a folder\. Name the score files"):
        evaluated(tmp_path, tmp_path)


def test_scores_in_memory_give_the_figures_of_their_file(tmp_path):
    run, out = trial(), tmp_path / "out"
    (file,) = run.export("bob", tmp_path / "scores.csv")
    table = pd.read_csv(file)
    assert (
        evaluate(table, dev=table, out=out).metrics["methods"]
        == evaluated(tmp_path, file, dev=file)["methods"]
    )

    genuine = table["probe_subject_id"] == table["bio_ref_subject_id"]
    for given in (
        {"files": pd.DataFrame({"genuine": genuine, "score": table["score"]})},
        {"genuine": table["score"][genuine], "impostor": table["score"][~genuine].tolist()},
        {
            "genuine": -run.scores[run.wanted & run.genuine],
            "impostor": -run.scores[run.wanted & ~run.genuine],
            "distance": True,
        },
    ):
        found = evaluate(**given, out=out).metrics["methods"]["scores"]
        assert verification(found) == verification(run.headline())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"files": pd.DataFrame({"score": [1.0]})}, "^The table does not say which pairs are genuine"),
        ({"files": [pd.DataFrame()] * 2}, "one DataFrame, or two arrays"),
        ({"files": np.ones(3)}, "one DataFrame, or two arrays"),
        ({"genuine": np.ones(3)}, "one DataFrame, or two arrays"),
        ({"genuine": [1], "impostor": [0], "histogram": True}, "options of a file format"),
        ({"genuine": np.ones((2, 2)), "impostor": [0]}, "flat array"),
        ({"genuine": np.ones(0), "impostor": [0]}, "both kinds are needed"),
    ],
)
def test_mistakes_in_scores_in_memory_are_named(tmp_path, given, message):
    with pytest.raises(UserError, match=message):
        evaluate(**given, out=tmp_path / "out")
