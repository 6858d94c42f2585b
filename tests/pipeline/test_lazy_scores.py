import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import cosine_similarity
from typer.testing import CliRunner

from periopipe import synthesise
from periopipe.cli import app
from periopipe.runs import labelled
from periopipe.store.panels import StoredBlock
from tests.pipeline.cases import clustered, write_embeddings


@pytest.mark.filterwarnings("error::dask.array.PerformanceWarning")
@pytest.mark.parametrize("sides", [["left"], ["left", "right"]])
def test_the_matrix_is_the_same_however_its_chunks_cut_the_panels(run, tmp_path, monkeypatch, sides):
    rows, subjects = clustered(10, 5)
    side = np.resize(sides, len(rows))
    manifest, settings = write_embeddings(tmp_path, rows, subject=subjects, side=side)
    finished = run(manifest, **settings, block_size=11)
    expected = np.where(side[:, None] == side, cosine_similarity(rows), np.nan)
    for most in (7, 12, 50):
        monkeypatch.setattr(labelled, "_SAMPLES_A_CHUNK", most)
        scores = finished.scores()
        assert max(scores.chunks[0]) <= most
        np.testing.assert_allclose(scores, expected, atol=1e-6)


def assert_lengths(finished, subset=None):
    figures = finished.metrics["methods"][finished.methods[0]]
    figures = figures["subsets"][subset] if subset else figures
    for kind in ("genuine", "impostor"):
        scores = getattr(finished, kind)(subset=subset)
        assert len(scores) == figures[kind]
        assert scores.chunks == (tuple(len(chunk.compute()) for chunk in scores.blocks),)
        assert not np.isnan(scores).any()
        assert scores[-1].compute() == scores.compute()[-1]


@pytest.mark.parametrize("protocol", ["all-against-all", "gallery-probe", "splits", "folds"])
@pytest.mark.parametrize("templates", [False, True])
def test_genuine_and_impostor_know_their_lengths_without_a_read(
    run, tmp_path, monkeypatch, protocol, templates
):
    rows, subjects = clustered(8, 8)
    shot = pd.Series(subjects).groupby(subjects).cumcount()
    columns = {"session": 1 + shot // 2} | (
        {"template": subjects + (shot // 2).astype(str)} if templates else {}
    )
    manifest, settings = write_embeddings(tmp_path, rows, subject=subjects, **columns)
    finished = run(manifest, **settings, protocol=protocol, block_size=22)
    subsets = list(finished.metrics["methods"][finished.methods[0]].get("subsets", [None]))
    for subset in subsets[-2:]:
        assert_lengths(finished, subset)
    monkeypatch.delattr(StoredBlock, "read")
    assert len(finished.impostor(subset=subsets[0])) > 0


def test_a_run_at_a_url_is_exported_to_a_disk(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows, subjects = clustered(4, 3)
    manifest, settings = write_embeddings(tmp_path, rows, subject=subjects)
    finished = run(manifest, **settings, out=f"memory://{tmp_path.name}/run")
    words = ["export", finished.location, "--format", "bob", "--out"]
    assert CliRunner().invoke(app, [*words, "s.csv"]).exit_code == 0
    assert len(pd.read_csv("s.csv")) == 12 * 11 // 2
    assert "not a URL" in str(CliRunner().invoke(app, [*words, "memory://s.csv"]).exception)


def test_failed_comparisons_are_not_in_the_lengths(run, tmp_path):
    faces = synthesise(tmp_path / "faces", layout="folders", people=6, images=5, scale=0.5, workers=1)
    sharpness = run(faces / "truth.csv", methods="miller").samples[["left_sharpness", "right_sharpness"]]
    # A face that keeps only its left eye has no score with one that keeps only its right.
    limit = float(np.median(sharpness))
    finished = run(faces / "truth.csv", methods="miller", quality={"min_sharpness": limit}, block_size=8)
    assert finished.metrics["methods"]["miller"]["failed_comparisons"]["impostor"]
    assert_lengths(finished)
