import json
import os
import shutil
import stat
import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import periopipe
from periopipe import Gallery, Sample, UserError
from periopipe.cli.recognise import enrol
from periopipe.imaging.landmarks import LANDMARK_COLUMNS
from periopipe.imaging.locators import AutoLocator
from periopipe.imaging.quality import QualityLimits
from periopipe.methods.stored import StoredSystem
from periopipe.recognition.founding import _limits
from periopipe.recognition.gallery import RefusedImage
from periopipe.recognition.system import code_versions
from periopipe.recognition.thresholds import ImpostorTail
from tests.pipeline.cases import command

METHODS = ["texture", "miller"]


@pytest.fixture(scope="module")
def evaluated(tmp_path_factory, scheduler):
    """A run on 24 synthetic people with 24 more to train on, whose cache is then the only one left."""
    folder = tmp_path_factory.mktemp("evaluated")
    manifest = periopipe.synthesise(folder / "set", people=72, images=5, side="right", scale=0.5, workers=1)
    table = pd.read_csv(manifest)
    table[:240].assign(role=["train"] * 120 + ["test"] * 120).to_csv(
        manifest.with_name("run.csv"), index=False
    )
    places = {"out": folder / "run", "cache": folder / "cache", "scheduler": scheduler, "prefect": False}
    run = periopipe.run(manifest.with_name("run.csv"), methods=METHODS, fuse="sum", **places)
    samples = [
        Sample(manifest.parent / row["path"], "right", {name: row[name] for name in LANDMARK_COLUMNS})
        for row in table.to_dict("records")
    ]
    return run, samples, table["subject"].tolist()


@pytest.mark.parametrize("method", [*METHODS, "fusion"])
def test_a_gallery_scores_as_its_run_did(evaluated, tmp_path, method):
    run, samples, _ = evaluated
    gallery = Gallery.create(tmp_path / "gallery", run, method=method)
    for row in range(121, 131):
        gallery.enrol(str(row), samples[row])
    answer = Gallery(gallery.folder).identify(samples[120], top=10)
    found = {int(each.subject): each.score for each in answer.candidates}
    expected = run.scores(method)[120].to_numpy()
    assert found == pytest.approx({row: expected[row] for row in range(121, 131)}, abs=1e-4)
    for top in (1, 4, 7):
        assert gallery.identify(samples[120], top=top).candidates == answer.candidates[:top]


def test_a_gallery_of_faces_scores_as_its_run_did(run, tmp_path):
    faces = periopipe.synthesise(
        tmp_path / "faces", layout="folders", people=24, images=3, scale=0.5, workers=1
    )
    table = pd.read_csv(faces / "truth.csv")
    table.assign(role=["train"] * 60 + ["test"] * 12).to_csv(faces / "roles.csv", index=False)
    finished = run(faces / "roles.csv", methods="texture")
    gallery = Gallery.create(tmp_path / "gallery", finished)
    probe, reference = (
        Sample(faces / row["path"], landmarks={name: row[name] for name in LANDMARK_COLUMNS})
        for row in table.iloc[[60, 70]].to_dict("records")
    )
    gallery.enrol("someone", reference)
    assert gallery.charter.system.cohort_weights
    score = gallery.verify("someone", probe).candidates[0].score
    assert score == pytest.approx(float(finished.scores()[60, 70]), abs=1e-4)


def test_the_threshold_gives_its_false_match_rate_on_new_people(evaluated, tmp_path):
    run, samples, subjects = evaluated
    gallery = Gallery.create(tmp_path / "gallery", run, method="texture", fmr=0.05)
    new = range(240, 360)
    described = {row: gallery.describe(samples[row]) for row in new}
    for row in new:
        gallery.enrol_described(str(row), [described[row]])
    threshold = gallery.verify("240", samples[241]).threshold
    impostor = [
        each.score
        for row in new
        for each in gallery.identify_described(described[row], top=len(new)).candidates
        if subjects[int(each.subject)] != subjects[row]
    ]
    assert 0.025 < np.mean(np.array(impostor) >= threshold) < 0.1


def test_people_are_recognised_and_strangers_are_not(evaluated, tmp_path):
    run, samples, subjects = evaluated
    gallery = Gallery.create(tmp_path / "gallery", run, method="texture", fmr=0.05)
    for first in range(240, 300, 5):
        assert gallery.enrol(subjects[first], *samples[first : first + 3]) == 3
    known = [gallery.identify(samples[row]).match == subjects[row] for row in range(244, 300, 5)]
    strangers = [gallery.identify(samples[row]).match is None for row in range(300, 360, 3)]
    assert np.mean(known) >= 0.75 and np.mean(strangers) >= 0.85
    true = gallery.verify(subjects[240], samples[243])
    false = [gallery.verify(subjects[240], samples[row]).candidates[0] for row in range(300, 360, 5)]
    assert (
        true.candidates[0].log_likelihood_ratio > 0 > np.median([each.log_likelihood_ratio for each in false])
    )
    assert gallery.identify(samples[243]).threshold > true.threshold


def test_a_change_touches_one_file_and_reaches_an_open_gallery(evaluated, tmp_path):
    run, samples, _ = evaluated
    gallery = Gallery.create(tmp_path / "gallery", run, method="miller")
    gallery.enrol("../Zoë 007", samples[240])
    before = {file: file.stat().st_mtime_ns for file in gallery.folder.rglob("*") if file.is_file()}
    other = Gallery(gallery.folder)
    assert (other.enrol("b", samples[245], samples[245]), other.enrol("b", samples[245])) == (1, 0)
    assert gallery.identify(samples[245]).match == "b"
    other.remove("b")
    assert [each.subject for each in gallery.identify(samples[245]).candidates] == ["../Zoë 007"]
    assert all(file.stat().st_mtime_ns == at for file, at in before.items() if file.suffix != ".lock")
    assert len(list((gallery.folder / "people").iterdir())) == 1
    assert stat.S_IMODE((gallery.folder / "people").stat().st_mode) == 0o700


def test_a_removal_is_seen_on_a_disk_with_coarse_times(evaluated, tmp_path):
    run, samples, _ = evaluated
    gallery = Gallery.create(tmp_path / "gallery", run, method="miller")
    gallery.enrol("a", samples[240])
    assert gallery.subjects == {"a": 1}
    before = (people := gallery.folder / "people").stat()
    Gallery(gallery.folder).remove("a")
    os.utime(people, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert gallery.subjects == {}


def test_a_person_removed_during_a_search_is_just_absent(evaluated, tmp_path, monkeypatch):
    run, samples, _ = evaluated
    gallery = Gallery.create(tmp_path / "gallery", run, method="miller")
    gallery.enrol("a", samples[240])
    gallery.enrol("b", samples[245])
    listed = gallery._roll._stamps()
    Gallery(gallery.folder).remove("a")
    monkeypatch.setattr(gallery._roll, "_stamps", lambda: listed)
    assert [each.subject for each in gallery.identify(samples[240]).candidates] == ["b"]


def test_damaged_files_are_named_and_stray_ones_ignored(evaluated, tmp_path):
    run, samples, _ = evaluated
    gallery = Gallery.create(tmp_path / "gallery", run, method="miller")
    gallery.enrol("a", samples[240])
    (person,) = (gallery.folder / "people").iterdir()
    person.with_name(".DS_Store").write_bytes(b"icons")
    assert Gallery(gallery.folder).subjects == {"a": 1}
    person.write_bytes(person.read_bytes()[:-1])
    with pytest.raises(UserError, match=f"{person.name} is damaged"):
        Gallery(gallery.folder).identify(samples[240])
    for text in ("[]", '{"format": 1}'):
        (gallery.folder / "gallery.json").write_text(text)
        with pytest.raises(UserError, match=r"gallery\.json is damaged"):
            Gallery(gallery.folder)


def test_answering_loads_no_library_of_tables_or_clusters(evaluated, tmp_path):
    run, samples, _ = evaluated
    gallery = Gallery.create(tmp_path / "gallery", run, method="fusion")
    gallery.enrol("a", samples[240])
    script = (
        "import sys, periopipe\n"
        "periopipe.Gallery(sys.argv[1]).identify(periopipe.Sample(sys.argv[2], 'right'))\n"
        "assert not sys.modules.keys() & {'pandas', 'pyarrow', 'zarr', 'dask', 'skimage', 'sklearn'}"
    )
    subprocess.run([sys.executable, "-c", script, gallery.folder, samples[241].image], check=True)


def test_poor_images_are_refused_with_the_reason_and_enrol_nothing(evaluated, tmp_path):
    run, samples, _ = evaluated
    gallery, good = Gallery.create(tmp_path / "gallery", run, method="miller"), samples[240]
    picture = cv2.imread(str(good.image))
    for pixels, cause in ((cv2.GaussianBlur(picture, (0, 0), 12), "sharp"), (picture // 16, "bright|dark")):
        with pytest.raises(RefusedImage, match=f"low_quality.*({cause})"):
            gallery.enrol("a", good, Sample(pixels, "right", good.landmarks))
    with pytest.raises(RefusedImage, match="missing"):
        gallery.enrol("a", Sample(tmp_path / "absent.jpg", "right"))
    assert gallery.subjects == {}
    with pytest.raises(UserError, match="Nobody is enrolled as 'a'"):
        gallery.verify("a", good)


@pytest.mark.parametrize(("poorest", "limit"), [(0.5, 0.3), (0.16, 0.128), (0.08, 0.064)])
def test_the_limit_on_sharpness_lies_above_what_blur_leaves_if_the_run_does(evaluated, poorest, limit):
    samples = evaluated[0].samples.assign(right_sharpness=poorest)
    assert _limits(samples, QualityLimits())["min_sharpness"] == limit


def test_a_gallery_is_not_founded_over_other_files_nor_used_with_other_code(evaluated, tmp_path, monkeypatch):
    from periopipe.features.descriptors import Lbp

    gallery = Gallery.create(tmp_path / "gallery", evaluated[0], method="miller")
    with pytest.raises(UserError, match="in use"):
        Gallery.create(gallery.folder, evaluated[0], method="miller")
    monkeypatch.setattr(Lbp, "version", Lbp.version + 1)
    with pytest.raises(UserError, match="another version"):
        Gallery(gallery.folder)


@pytest.mark.parametrize(
    "version",
    [
        "periopipe.features.texture.descriptor.Texture.version",
        "periopipe.imaging.regions.EyeRegion.version",
        "periopipe.imaging.closeup.locators.CloseupLocator.version",
        "periopipe.recognition.system.OBSERVE_VERSION",
    ],
)
def test_a_gallery_notices_a_new_version_of_any_step_however_deep(monkeypatch, version):
    settings = {
        "name": "nested",
        "region": {"kind": "blurred", "sigma": 0.01, "region": "eye"},
        "descriptor": {"kind": "stack", "parts": ["texture", "texture"]},
        "comparator": "cosine",
    }
    system = StoredSystem({}, None, inputs=[StoredSystem(settings, None)])
    before = code_versions(system, AutoLocator())
    monkeypatch.setattr(version, 99)
    assert code_versions(system, AutoLocator()) != before


def test_a_first_enrolment_that_fails_can_be_tried_again(evaluated, tmp_path):
    folder, start = tmp_path / "gallery", {"run": evaluated[0].folder, "method": "miller"}
    with pytest.raises(RefusedImage, match="missing"):
        enrol(folder, [str(tmp_path / "absent.jpg")], subject="a", side="right", **start)
    with pytest.raises(UserError, match="fraction"):
        enrol(folder, fmr=0, **start)
    with pytest.raises(UserError, match="--subject"):
        enrol(folder, [str(evaluated[1][240].image)], **start)
    enrol(folder, **start)
    with pytest.raises(UserError, match="Nobody is enrolled in"):
        Gallery(folder).identify(evaluated[1][240])
    with pytest.raises(UserError, match="leave out --run"):
        enrol(folder, **start)


def test_thresholds_of_averaged_scores_found_no_gallery(evaluated, run, tmp_path):
    manifest = evaluated[0].folder.parent / "set" / "manifest.csv"
    pd.read_csv(manifest)[:20].to_csv(few := manifest.with_name("few.csv"), index=False)
    protocol = {"name": "gallery-probe", "reference": "person", "gallery_images": 3}
    with pytest.raises(UserError, match="averaged the scores"):
        Gallery.create(tmp_path / "gallery", run(few, methods="miller", protocol=protocol))
    Gallery.create(tmp_path / "gallery", run(few, methods="miller", protocol=protocol | {"combine": "max"}))


@pytest.mark.parametrize("comparisons", [1, 50, 100_000])
def test_a_threshold_allows_for_the_number_of_comparisons(comparisons):
    thresholds = np.linspace(-4, 4.2, 2000)
    tail = ImpostorTail(thresholds.tolist(), norm.sf(thresholds).tolist(), pairs=100_000)
    threshold, extrapolated = tail.threshold(0.01, comparisons)
    rate = -np.expm1(comparisons * norm.logcdf(threshold))
    assert extrapolated == (comparisons == 100_000)
    assert (0.0005 if extrapolated else 0.0098) < rate <= 0.01


def test_the_commands_on_real_faces(run, real_data, tmp_path):
    for person in range(1, 31):
        shutil.copytree(real_data / "orl" / f"s{person}", tmp_path / "study" / f"person{person}")
    finished, gallery = run(tmp_path / "study", methods="texture"), tmp_path / "gallery"
    for person in (31, 32, 33):
        (tmp_path / "staff" / f"p{person}").mkdir(parents=True)
        for number in range(1, 6):
            shutil.copy(real_data / "orl" / f"s{person}" / f"{number}.pgm", tmp_path / "staff" / f"p{person}")
    enrolled = command("enrol", gallery, tmp_path / "staff", "--run", finished.folder, "--fmr", "0.01")
    assert "Enrolled 15 new images of 3 people" in enrolled.stdout, enrolled.stderr
    shutil.rmtree(tmp_path / "cache")

    probe = real_data / "orl" / "s33" / "6.pgm"
    assert json.loads(command("identify", gallery, probe, "--json").stdout)["match"] == "p33"
    assert command("verify", gallery, "p31", probe).stdout.startswith("no match")
    cv2.imwrite(str(tmp_path / "blank.png"), np.full((112, 92), 128, np.uint8))
    refused = command("identify", gallery, tmp_path / "blank.png")
    assert refused.returncode == 2 and "no_face" in refused.stderr
    with pytest.raises(RefusedImage, match="one eye is hidden"):
        Gallery(gallery).identify(real_data / "london" / "smiling_right_profile" / "002_10.jpg")


def test_profiles_in_the_run_do_not_set_the_threshold(run, real_data, tmp_path):
    images = [path for path in sorted(real_data.glob("london/*/*.jpg")) if int(path.name[:3]) <= 30]
    table = pd.DataFrame({"path": images, "subject": [path.name[:3] for path in images]})
    table.to_csv(tmp_path / "all.csv", index=False)
    finished = run(tmp_path / "all.csv", methods="texture", covariates=[])
    assert any("in full profile" in note for note in finished.metrics["notes"])

    scores, subject = finished.scores().to_numpy(), table["subject"].to_numpy()
    impostor = np.triu(subject[:, None] != subject) & ~np.isnan(scores)
    taken = np.array(["profile" not in path.parent.name for path in images])
    highest = scores[impostor & np.outer(taken, taken)].max()
    tail = Gallery.create(tmp_path / "gallery", finished).charter.tail
    assert tail.threshold(10 / tail.pairs, 1)[0] <= highest
    assert min(np.array(tail.thresholds)[np.array(tail.fmr) == 0], default=highest) < scores[impostor].max()
    assert tail.pairs == np.count_nonzero(impostor & np.outer(taken, taken))


def test_mistaken_names_and_images_get_a_message(evaluated, tmp_path):
    run, samples, _ = evaluated
    gallery = Gallery.create(tmp_path / "gallery", run, method="miller")
    gallery.enrol("Zoe\N{COMBINING DIAERESIS} Silva", samples[121])
    assert gallery.enrol("Zoë Silva", samples[121]) == 0
    assert gallery.verify("Zoë Silva", samples[121]).match
    for call, arguments, message in [
        (gallery.verify, ("Zoe Silva", samples[121]), "Did you mean"),
        (gallery.verify, (samples[121].image, "Zoë Silva"), "needs a name"),
        (gallery.enrol, (7, samples[122]), "needs a name"),
        (gallery.enrol, ("x", Sample([samples[122].image], "right")), "not a list"),
    ]:
        with pytest.raises(UserError, match=message):
            call(*arguments)
