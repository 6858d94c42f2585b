"""The observers' study from export to import. Every response here is scripted: no person took part."""

import base64
import json
import re
import shutil
import stat
import sys

import cv2
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import periopipe
from periopipe.cli.observers import app
from periopipe.errors import UserError
from periopipe.imaging.masks import MASK_GREY
from periopipe.observers.comparison import import_responses
from periopipe.observers.export import export_pairs
from periopipe.store.forgetting import forget
from periopipe.store.store import Store
from tests.report.browser import PHONE, chromium, scrolls_sideways, visit

PAIRS = 16
PICTURE = re.compile(r"data:image/jpeg;base64,([^\"]+)")


@pytest.fixture(scope="module")
def finished(scheduler, tmp_path_factory):
    """A run on 48 synthetic eyes, and a copy of each under another name."""
    folder = tmp_path_factory.mktemp("observed")
    manifest = periopipe.synthesise(folder / "eyes", people=12, images=4, side="left", scale=0.5, workers=1)
    table = pd.read_csv(manifest, dtype=str)
    copies = table.assign(path=[f"copy-{n}{path[-4:]}" for n, path in enumerate(table["path"])])
    for original, copy in zip(table["path"], copies["path"], strict=True):
        shutil.copy(manifest.parent / original, manifest.parent / copy)
    pd.concat([table, copies]).to_csv(manifest, index=False)
    places = {"out": folder / "run", "cache": folder / "cache", "scheduler": scheduler, "prefect": False}
    return periopipe.run(manifest, methods=["park-hog", "park-lbp"], **places)


@pytest.fixture(scope="module")
def exported(finished, tmp_path_factory):
    page, key = export_pairs(finished, tmp_path_factory.mktemp("study"), pairs=PAIRS)
    return page, key, json.loads(key.read_text())


def scripted(key, sitting="a"):
    answers = ["same" if pair["genuine"] else "different" for pair in key["pairs"]]
    responses = [{"answer": answer, "certainty": 3, "features": ["skin"]} for answer in answers]
    return {"format": 1, "study": key["study"], "sitting": sitting, "responses": responses}


def test_the_key_holds_balanced_pairs_with_the_runs_own_scores(finished, exported):
    page, key_file, key = exported
    assert sum(pair["genuine"] for pair in key["pairs"]) == PAIRS // 2
    subject, scores = finished.samples.set_index("path")["subject"], finished.scores("park-lbp").compute()
    for pair in key["pairs"]:
        first, second = pair["samples"]
        assert pair["genuine"] == (subject[first] == subject[second])
        assert pair["scores"]["park-lbp"] == scores.sel(probe=first, reference=second).item()
    if sys.platform != "win32":
        assert {stat.S_IMODE(file.stat().st_mode) for file in (page, key_file)} == {0o600}


def test_the_page_repeats_no_picture_and_hides_every_iris(exported):
    pictures = PICTURE.findall(exported[0].read_text())
    assert len(set(pictures)) == len(pictures) == 2 * PAIRS
    for picture in pictures:
        image = cv2.imdecode(np.frombuffer(base64.b64decode(picture), np.uint8), cv2.IMREAD_COLOR)
        grey = (np.abs(image.astype(int) - MASK_GREY) < 4).all(axis=2)
        assert image.shape == (220, 264, 3) and grey[100:170, 70:194].sum() > 500


def test_pages_differ_only_in_their_pictures_and_the_order_follows_no_rule(finished, exported, tmp_path):
    def without_pictures(page, key):
        return PICTURE.sub("", page.read_text()).replace(key["study"], "")

    orders = set()
    for seed in range(5):
        page, key_file = export_pairs(finished, tmp_path / str(seed), pairs=PAIRS, seed=seed)
        key = json.loads(key_file.read_text())
        assert without_pictures(page, key) == without_pictures(exported[0], exported[2])
        assert (page.read_bytes() == exported[0].read_bytes()) == (seed == 0)
        orders.add(tuple(pair["genuine"] for pair in key["pairs"]))
    assert len(orders) == 5


def test_responses_given_in_a_browser_are_saved_and_scored(exported, tmp_path):
    path, key_file, key = exported
    wrong = [number for number, pair in enumerate(key["pairs"]) if pair["genuine"]][:2]
    with chromium() as browser:
        with visit(browser, path, PHONE) as page:
            page.click("#start")
            page.click("#next")
            assert page.inner_text("#progress") == f"Pair 1 of {PAIRS}"
            for number, pair in enumerate(key["pairs"]):
                assert page.locator("input:checked").count() == 0
                shown = page.locator("img:visible").evaluate_all("all => all.map(each => each.src)")
                assert PICTURE.findall('"'.join(shown)) == PICTURE.findall(path.read_text())[2 * number :][:2]
                page.check(f"[value={'same' if pair['genuine'] and number not in wrong else 'different'}]")
                page.get_by_label("Guessing" if number in wrong else "Certain", exact=True).check()
                page.click("#next")
            page.click("#end .back")
            assert page.locator("input:checked").count() == 2 and not scrolls_sideways(page)
            page.get_by_label("Tear duct").check()
            page.click("#next")
            with page.expect_download() as download:
                page.click("#save")
            download.value.save_as(saved := tmp_path / download.value.suggested_filename)

        found = import_responses(key_file.parent, [saved], out=tmp_path / "results")
        figures = {name: estimate.value for name, estimate in found.people.items()}
        assert figures == pytest.approx({"accuracy": 14 / 16, "fmr": 0, "fnmr": 2 / 8, "auc": 1})
        with visit(browser, found.folder / "comparison.html", PHONE) as page:
            assert page.locator("#finding tbody th").all_inner_texts() == ["People", "park-hog", "park-lbp"]
            assert page.locator("#features tbody tr").first.inner_text().split()[:3] == ["Tear", "duct", "1"]
            assert not scrolls_sideways(page)


def test_the_commands_compare_each_method_on_the_same_pairs(finished, tmp_path):
    assert (
        CliRunner().invoke(app, ["export", str(finished.folder), f"--out={tmp_path}", "--pairs=16"]).exit_code
        == 0
    )
    key = json.loads((tmp_path / "key.json").read_text())
    for name, encoding in (("a", "utf-8-sig"), ("b", "utf-16")):
        (tmp_path / f"{name}.json").write_text(json.dumps(scripted(key, name), indent=2), encoding)
    assert "Observers: 2" in CliRunner().invoke(app, ["import", str(tmp_path), str(tmp_path)]).stdout
    table = pd.read_csv(tmp_path / "results" / "comparison.csv").set_index(["method", "measure"])
    for method, figures in finished.metrics["methods"].items():
        right = [
            (pair["scores"][method] >= figures["eer_threshold"]) == pair["genuine"] for pair in key["pairs"]
        ]
        row = table.loc[method, "accuracy"]
        assert (row["value"], row["minus_people"]) == pytest.approx((np.mean(right), np.mean(right) - 1))
        assert row["minus_people_low"] < row["minus_people"] < row["minus_people_high"]


def test_wrong_responses_are_refused_by_name(exported, tmp_path):
    _, key_file, key = exported
    good, bad = scripted(key), tmp_path / "bad.json"
    (tmp_path / "good.json").write_text(json.dumps(good))
    for written, message in (
        (json.dumps(good), "one sitting"),
        (json.dumps(good | {"study": "other"}), "another page"),
        (json.dumps(good | {"responses": good["responses"][1:]}), "15 responses, for 16 pairs"),
        (json.dumps(good).replace('"certainty": 3', '"certainty": 6'), "responses.0.certainty"),
        (json.dumps(good).replace("skin", "nose"), "responses.0.features"),
        (json.dumps(good)[:-9], "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[]", "not a file of responses"),
    ):
        bad.write_text(written)
        with pytest.raises(UserError, match=message) as refusal:
            import_responses(key_file, [tmp_path], out=tmp_path / "results")
        assert str(bad) in str(refusal.value)
    with pytest.raises(UserError, match="Cannot read"):
        import_responses(key_file, [tmp_path / "absent.json"])


def test_an_export_that_would_mislead_or_lose_a_key_is_refused(finished, exported, tmp_path):
    for out, pairs, message in (
        (exported[0].parent, PAIRS, "holds a study already"),
        (tmp_path, 15, "even number"),
        (tmp_path, 26, "without showing a picture twice"),
    ):
        with pytest.raises(UserError, match=message):
            export_pairs(finished, out, pairs=pairs)
    image = finished.folder.parent / "eyes" / exported[2]["pairs"][0]["samples"][0]
    original = image.read_bytes()
    cv2.imwrite(str(image), cv2.imread(str(image)) // 2)
    try:
        with pytest.raises(UserError, match="has changed since the run"):
            export_pairs(finished, tmp_path, pairs=PAIRS)
    finally:
        image.write_bytes(original)
    assert not list(tmp_path.iterdir())


def test_a_forgotten_person_is_never_drawn(finished, run, tmp_path):
    again = run(finished.settings["source"], methods="park-hog")
    gone = sorted(set(again.samples["subject"]))[:4]
    for subject in gone:
        forget(Store.at(str(tmp_path / "cache")), subject)
    _, key = export_pairs(periopipe.open_run(again.folder), tmp_path / "study", pairs=10)
    shown = {subject for pair in json.loads(key.read_text())["pairs"] for subject in pair["subjects"]}
    assert shown <= set(again.samples["subject"]) - set(gone)
