"""Tables and arrays, as a notebook holds them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import periopipe
from periopipe import UserError, api
from periopipe.store.forgetting import forget
from periopipe.store.store import Store
from tests.pipeline.cases import clustered, work, write_embeddings

ROWS, SUBJECTS = clustered(8, 4)
TABLE = pd.DataFrame({"subject": SUBJECTS})


@pytest.fixture(autouse=True)
def notebook(tmp_path, monkeypatch):
    (folder := tmp_path / "notebook").mkdir()
    monkeypatch.chdir(folder)
    return folder


def copies(folder):
    return [*folder.rglob("*.partial"), *folder.rglob("table.*")]


def test_a_table_and_an_array_give_the_figures_of_their_files_and_leave_no_copy(run, tmp_path):
    shuffled_index = TABLE.set_axis(np.arange(32)[::-1]).astype("category")
    found = run(shuffled_index, embeddings=ROWS)
    assert not copies(tmp_path)
    assert list(found.samples["subject"]) == list(SUBJECTS)
    manifest, settings = write_embeddings(tmp_path / "files", ROWS, subject=SUBJECTS)
    from_files = run(manifest, **settings)
    assert found.metrics["methods"] == from_files.metrics["methods"] and work(from_files, "match") == [0]

    assert found.settings["source"] == found.settings["embeddings"] == "(given in memory)"
    with pytest.raises(UserError, match="source and embeddings came from Python"):
        run(found.folder / "experiment.yaml")
    mixed = run(manifest, embeddings=ROWS.tolist())
    assert (
        run(mixed.folder / "experiment.yaml", embeddings=ROWS).metrics["methods"] == found.metrics["methods"]
    )


def test_paths_start_at_the_working_folder(run, eyes, monkeypatch):
    monkeypatch.chdir(eyes.parent)
    table = pd.read_csv(eyes)
    found = run(table.assign(path=table["path"].map(Path)).set_index("path"), methods="miller")
    assert found.metrics["synthetic"] and list(found.samples["path"]) == list(table["path"])
    assert found.metrics["methods"] == run(eyes, methods="miller").metrics["methods"]


def test_a_plan_makes_no_cache(tmp_path):
    periopipe.plan(TABLE, embeddings=ROWS, cache=tmp_path / "cache").check()
    assert [path.name for path in tmp_path.rglob("*")] == ["notebook"]


def test_the_copies_are_private_and_forgetting_reaches_the_embeddings(run, notebook, tmp_path):
    run(TABLE, embeddings=ROWS)
    with api._experiment(TABLE, {"embeddings": ROWS, "cache": tmp_path / "cache"}, for_workers=True):
        assert [file.stat().st_mode & 0o777 for file in copies(tmp_path)] == [0o600, 0o600]
        assert forget(Store.at(str(tmp_path / "cache")), "003").sources == [str(notebook)]
        assert not list(tmp_path.rglob("*.partial"))


@pytest.mark.parametrize(
    ("source", "embeddings", "message"),
    [
        (TABLE, ROWS[1:], "^The array of embeddings has 31 rows, but the table lists 32"),
        (TABLE, ROWS[0], r"shape \(24,\)"),
        (TABLE, ["a.npy", "b.npy"], "real numbers"),
        (TABLE, [[1, 2], [3]], "cannot be made into a NumPy array"),
        (TABLE[::-1], pd.DataFrame(ROWS), "different indexes"),
        (TABLE.assign(vector=list(ROWS)), ROWS, "'vector' holds lists"),
        (TABLE.mask(TABLE == "003").assign(site="a"), ROWS, r"^The table, line \d+: the subject is empty"),
        (TABLE.rename(columns={"subject": "label"}), ROWS, "^The table.*subject"),
        (pd.concat([TABLE, TABLE], axis=1), ROWS, "two columns"),
        (ROWS, ROWS, "not ndarray"),
        (None, ROWS, "not NoneType"),
    ],
)
def test_mistakes_are_named_and_leave_no_copy(tmp_path, source, embeddings, message):
    with pytest.raises(UserError, match=message):
        periopipe.run(source, embeddings=embeddings, prefect=False, cache=tmp_path / "cache")
    assert not copies(tmp_path)


def test_a_study_asks_for_a_file():
    with pytest.raises(UserError, match="must be a path, not DataFrame"):
        periopipe.study("blur", TABLE)
