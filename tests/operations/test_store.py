import grp
import os
import shutil
import stat
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from typer.testing import CliRunner

from periopipe import UserError, open_run, synthesise
from periopipe.cli.cache import app
from periopipe.runs.index import Index
from periopipe.store.arrays import read_array, write_array
from periopipe.store.files import DamagedEntry, read_table, write_table
from periopipe.store.forgetting import forget
from periopipe.store.inventory import entries, verify
from periopipe.store.panels import MOST_SMALL_PANELS
from periopipe.store.pruning import prune
from periopipe.store.store import Store
from tests.operations.helpers import LEARNER, computed, figures, write_manifest


def command(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def size(store):
    return sum(entry.size for entry in entries(store))


def test_one_per_cent_more_images_cost_little_and_fewer_cost_nothing(evaluate, tmp_path):
    manifest = synthesise(tmp_path / "set", people=17, images=6, side="left", scale=0.3, workers=1)
    table, cache = pd.read_csv(manifest), tmp_path / "cache"
    settings = {"block_size": 32}
    evaluate(write_manifest(table.drop(index=40), manifest.parent / "old.csv"), cache=cache, **settings)
    grown = evaluate(manifest, cache=cache, **settings)
    usable = int((grown.samples["status"] == "ok").sum())
    assert computed(grown) == {"locate": 1, "extract": 1, "match": usable - 1}
    assert usable - 1 <= 0.05 * usable * (usable - 1) / 2
    assert figures(grown.metrics) == figures(evaluate(manifest, **settings).metrics)

    fewer = write_manifest(table.drop(index=[0, 1, 50, 101]), manifest.parent / "fewer.csv")
    shrunk = evaluate(fewer, cache=cache, **settings)
    assert computed(shrunk) == {"locate": 0, "extract": 0, "match": 0}
    assert figures(shrunk.metrics) == figures(evaluate(fewer, **settings).metrics)


def test_a_trickle_of_images_neither_fragments_panels_nor_scores_a_pair_twice(
    eyes, evaluate, undisturbed, tmp_path
):
    settings = {"cache": tmp_path / "cache", "out": tmp_path / "out"}
    late, scored = list(range(1, 48, 6)), 0
    for night in range(len(late) + 1):
        source = write_manifest(eyes.table.drop(index=late[night:]), tmp_path / "tonight.csv")
        run = evaluate(source, **settings)
        scored += computed(run)["match"]
        small = [panel for panel in Index(run.folder).panels if len(panel) <= 8]
        assert len(small) <= MOST_SMALL_PANELS + 1
        if night == 3:
            other = evaluate(source, methods="park-lbp", cache=settings["cache"])
    assert scored == 48 * 47 // 2
    assert figures(run.metrics) == undisturbed
    assert np.array_equal(run.scores(), evaluate().scores(), equal_nan=True)
    # A method that did not run while the panels were merged finds its blocks too.
    source = write_manifest(eyes.table.drop(index=late[3:]), tmp_path / "tonight.csv")
    assert computed(evaluate(source, methods="park-lbp", cache=settings["cache"]))["match"] == 0

    store, expected = Store.at(str(settings["cache"])), [run.scores().values, other.scores().values]
    assert any(entry.section == "scores" for entry in prune(store).removed)
    for kept, scores in zip((run, other), expected, strict=True):
        assert np.array_equal(open_run(kept.folder).scores(), scores, equal_nan=True)


def test_pruning_breaks_no_run_unless_asked(evaluate, tmp_path):
    cache = tmp_path / "cache"
    settings = {"methods": ["miller", LEARNER], "fuse": "sum", "cache": cache, "out": tmp_path / "kept"}
    evaluate(methods="park-hog", cache=cache, out=tmp_path / "kept")  # replaced by the next
    scores = evaluate(**settings).scores("fusion").values
    evaluate(methods="park-lbp", cache=cache).folder.rename(tmp_path / "moved")
    store = Store.at(str(cache))
    old, fresh = cache / "scores/old.partial", cache / "scores/fresh.partial"
    old.touch(), fresh.touch(), os.utime(old, (0, 0))
    assert "folder gone" in command("show", "--cache", cache)

    before = size(store)
    command("prune", "--cache", cache, "--dry-run")
    assert size(store) == before
    command("prune", "--cache", cache)
    assert size(store) < before and fresh.exists() and not old.exists()
    assert not prune(store).removed
    assert np.isfinite(open_run(tmp_path / "moved").scores()).any()

    assert len(prune(store, gone=True).released) == 1
    with pytest.raises(UserError, match="scores"):
        open_run(tmp_path / "moved").scores()
    assert np.array_equal(open_run(tmp_path / "kept").scores("fusion"), scores, equal_nan=True)
    again = evaluate(**settings)
    assert not any(again.metrics["stages"][name]["computed"] for name in ("locate", "crop", "fit", "match"))

    prune(store, older_than=timedelta(0))
    assert {entry.section for entry in entries(store) if entry.kind != "partial"} == {"subjects"}


@pytest.fixture(scope="module")
def forgotten(eyes, evaluate, tmp_path_factory):
    folder = tmp_path_factory.mktemp("forgotten")
    settings = {"methods": ["miller", LEARNER], "cache": folder / "cache"}
    run = evaluate(**settings, out=folder / "out")
    theirs = (run.samples["subject"] == "p0003").to_numpy()
    scores = {name: run.scores(name).values for name in run.methods}
    keys = np.array(Index(run.folder).keys)[theirs]
    # Their keys, name, crops and templates, as the bytes on the disk.
    traces = [key.encode() for key in keys] + [b"p0003"]
    for entry in entries(Store.at(str(folder / "cache")), "crops", "templates"):
        if entry.kind == "zarr":
            items = zip(read_table(entry.table_url)["key"].to_pylist(), read_array(entry.url), strict=True)
            traces += [values.tobytes() for key, values in items if key.partition("/")[0] in keys]
    values = set(scores["miller"][theirs].flat) - set(scores["miller"][~theirs][:, ~theirs].flat)
    before = found_in(folder, traces)
    shutil.copytree(run.folder, folder / "copy")
    output = command("forget", "p0003", "--cache", folder / "cache", "--run", folder / "copy")
    return SimpleNamespace(**locals())


def found_in(folder, traces):
    contents = [file.read_bytes() for file in folder.rglob("*") if file.is_file()]
    contents += [pd.read_parquet(file).to_csv().encode() for file in folder.rglob("*.parquet")]
    return [trace for trace in traces if any(trace in content for content in contents)]


def test_nothing_of_a_forgotten_person_is_left(forgotten):
    assert forgotten.before == forgotten.traces and len(forgotten.traces) > 12
    assert not found_in(forgotten.folder, forgotten.traces)
    store = Store.at(str(forgotten.folder / "cache"))
    stored = {score for entry in entries(store, "scores") for score in read_array(entry.url).flat}
    assert len(forgotten.values) > 50 and not stored & forgotten.values
    assert not list(forgotten.folder.glob("*/inspect.html"))
    rows = open_run(forgotten.folder / "out").samples[forgotten.theirs]
    assert set(rows["status"]) == {"forgotten"} and rows["left_eye_x"].isna().all()
    assert "learner (6)" in forgotten.output  # each of the 10 models is fitted on 60% of the people
    assert len(entries(store, "models")) == 4
    assert not verify(store)[1]


def test_everyone_else_keeps_their_results(forgotten, eyes, evaluate, undisturbed, tmp_path):
    prune(Store.at(str(forgotten.folder / "cache")))
    run, theirs = open_run(forgotten.folder / "out"), forgotten.theirs
    for name, scores in forgotten.scores.items():
        assert np.array_equal(
            run.scores(name), np.where(theirs | theirs[:, None], np.nan, scores), equal_nan=True
        )
    assert np.array_equal(np.isnan(run.templates("miller")).all(axis=(1, 2)), theirs)

    cache = shutil.copytree(forgotten.folder / "cache", tmp_path / "cache")
    rest = write_manifest(eyes.table[~theirs], tmp_path / "rest.csv")
    without = evaluate(rest, cache=cache, out=shutil.copytree(run.folder, tmp_path / "out"))
    assert computed(without) == {"locate": 0, "extract": 0, "match": 0}
    assert figures(without.metrics) == figures(evaluate(rest).metrics)
    # Their images were not removed from the source: they are computed again, never served with holes.
    back = evaluate(cache=cache)
    assert computed(back)["locate"] == 4 and figures(back.metrics) == undisturbed


def test_forgetting_asks_which_person_is_meant(eyes, evaluate, tmp_path):
    for name, rows in (("a", eyes.table[:16]), ("b", eyes.table[16:32])):
        (tmp_path / name).mkdir()
        relabelled = rows.assign(subject=np.repeat(["ann", "bo", "cy", "di"], 4))
        evaluate(write_manifest(relabelled, tmp_path / name / "list.csv"), cache=tmp_path / "cache")
    store = Store.at(str(tmp_path / "cache"))
    with pytest.raises(UserError, match=r"nobody called 'anne'\. Did you mean 'ann'"):
        forget(store, "anne")
    with pytest.raises(UserError, match="Several sources"):
        forget(store, "ann")
    assert forget(store, "ann", sources=[str(tmp_path / "a")]).erased["templates"] == 4
    assert forget(store, "ann").sources == [str(tmp_path / "b")]


def test_forgetting_names_other_sources_of_the_same_images(eyes, evaluate, tmp_path):
    for name, prefix in (("a", ""), ("b", "other-")):
        (tmp_path / name).mkdir()
        subjects = (prefix + eyes.table["subject"]).replace("other-p0004", "p0003")
        eyes.table.assign(subject=subjects).to_parquet(tmp_path / name / "list.parquet")
        run = evaluate(tmp_path / name / "list.parquet", cache=tmp_path / "cache", out=tmp_path / name)
    output = command("forget", "p0003", "--cache", tmp_path / "cache", "--source", tmp_path / "a")
    assert f"Remove them from {tmp_path / 'a'} and {tmp_path / 'b'} (as 'other-p0003')." in output
    left = set(open_run(run.folder).samples["subject"])
    assert "other-p0003" not in left and "p0003" in left
    assert len(pd.read_parquet(tmp_path / "a/list.parquet")) == 48


def test_the_store_is_private_until_it_is_shared(evaluate, tmp_path):
    cache, group = tmp_path / "cache", max([os.getgid(), *os.getgroups(), 1 * (not os.geteuid())])

    def modes():
        return {stat.S_IMODE(path.stat().st_mode) for path in (cache, *cache.rglob("*"))}

    evaluate(cache=cache)
    assert modes() == {0o700, 0o600}
    command("share", grp.getgrgid(group).gr_name, "--cache", cache)
    evaluate(methods=LEARNER, cache=cache)
    assert modes() == {0o2770, 0o660}
    assert {path.stat().st_gid for path in cache.rglob("*")} == {group}
    command("share", "--stop", "--cache", cache)
    assert modes() == {0o700, 0o600}


def test_no_flipped_bit_in_a_table_or_an_arrays_description_goes_unnoticed(tmp_path):
    table, file = pa.table({"key": ["a", "b"], "width": [1.5, 2.5]}), tmp_path / "table.parquet"
    write_table(str(file), table)
    assert pd.read_parquet(file)["width"].tolist() == [1.5, 2.5]
    for damaged in flips(file.read_bytes()):
        file.write_bytes(damaged)
        assert read_table(str(file)) in (None, table)

    values, array = np.arange(1, 17, dtype=np.float32).reshape(4, 4), tmp_path / "array.zarr"
    write_array(str(array), values, ("row", "column"))
    chunk = (array / "c.0.0").read_bytes()
    for damaged in flips((array / "zarr.json").read_bytes()):
        (array / "zarr.json").write_bytes(damaged), (array / "c.0.0").write_bytes(chunk)
        try:
            assert np.array_equal(read_array(str(array)), values)
        except DamagedEntry:
            assert not list(array.iterdir())


def flips(data):
    return (data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(len(data)))
