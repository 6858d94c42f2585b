"""What later commands do to a run's folder, and with it."""

import shutil
import warnings

import numpy as np
import pytest
from typer.testing import CliRunner

import periopipe
from periopipe import UserError
from periopipe.cli import app
from periopipe.runs.folder import files_in, publishing
from periopipe.store.forgetting import forget
from periopipe.store.store import Store
from tests.pipeline.cases import clustered, write_embeddings


@pytest.fixture
def run_into(tmp_path):
    rows, subjects = clustered(8, 4)
    manifest, settings = write_embeddings(tmp_path / "input", rows, subject=subjects)
    return lambda out: periopipe.run(manifest, **settings, out=out, cache=tmp_path / "cache", prefect=False)


def contents(folder):
    return {name: file.read_bytes() for name, file in files_in(folder).items()}


def test_a_result_replaces_only_its_own_kind(run_into, tmp_path):
    def reproduction(out):
        with publishing(out) as staging:
            (staging / "reproduction.csv").touch()

    scores = run_into(tmp_path / "first").export(tmp_path / "scores.csv", format="bob")
    writers = {
        "a run": run_into,
        "an evaluation": lambda out: periopipe.evaluate(scores, out=out),
        "a report": lambda out: periopipe.compare(tmp_path / "first", out=out),
        "a reproduction": reproduction,
    }
    for kind, write in writers.items():
        write(out := tmp_path / kind)
        write(out)
        before = contents(out)
        for other in writers.keys() - {kind}:
            with pytest.raises(UserError, match=f"holds {kind}.*which {other}"):
                writers[other](out)
        assert contents(out) == before
    (tmp_path / "a reproduction" / "reproduction.csv").unlink()
    run_into(tmp_path / "a reproduction")


def test_scores_that_lack_a_forgotten_person_come_with_a_warning(run_into, tmp_path):
    run = run_into(tmp_path / "out")
    with warnings.catch_warnings(action="error"):
        assert len(run.genuine()) == 48 and not run.forgotten.any()
    early = periopipe.open_run(run.folder)
    theirs = early.samples["subject"] == "003"
    forget(Store.at(str(tmp_path / "cache")), "003")
    for run in (early, periopipe.open_run(tmp_path / "out")):
        assert np.array_equal(run.forgotten, theirs)
        for call in (run.genuine, run.impostor, run.blocks):
            with pytest.warns(UserWarning, match="erased 4 of the samples") as caught:
                call()
            assert caught[0].filename == __file__
    for format, name in (("bob", "s.csv"), ("bee", "s.mtx")):
        done = CliRunner().invoke(
            app, ["export", run.location, "--format", format, "--out", f"{tmp_path}/{name}"]
        )
        assert done.exit_code == 0 and done.stderr.startswith("Warning: 'cache forget' has erased 4")
        figures = periopipe.evaluate(tmp_path / name, out=tmp_path / "again").metrics["methods"]["s"]
        assert (figures["people"], figures["genuine"], figures["impostor"]) == (7, 42, 336)


def test_a_folder_that_holds_a_run_points_to_it(run_into, tmp_path):
    shutil.move(run_into(tmp_path / "study" / "run").folder.parent, study := tmp_path / "blur [1]")
    with pytest.raises(UserError, match=r"such as .*blur \[1\]/run\.$"):
        periopipe.compare(study)


def test_a_comparison_takes_one_method_by_name_and_prints_briefly(run_into, tmp_path):
    found = periopipe.compare(run_into(tmp_path / "out"), methods="embeddings", out=tmp_path / "report")
    assert list(found.record.methods) == ["embeddings"]
    assert repr(found) == f"Comparison(folder={found.folder!r}, cautions=[])"
