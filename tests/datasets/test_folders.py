import os
import shutil
import sys

import fsspec
import pytest

from periopipe.errors import UserError
from tests.datasets.trees import notes, opened, rows, write

PEOPLE = ["p2/2.jpg", "p2/10.JPG", "p10/a b.png", "李 明/é[1].tif"]
STRAYS = [
    *["README", ".DS_Store", "p2/._2.jpg", "p2/Thumbs.db", "__MACOSX/p2/2.jpg", "p2/.thumbnails/2.png"],
    *[
        "out/metrics.json",
        "out/samples.parquet",
        "out/det.png",
        "cache/periopipe-store.json",
        "cache/x/1.png",
    ],
]
EXPECTED = [(path, path.split("/")[0]) for path in PEOPLE]


def test_people_in_natural_order_without_strays(tmp_path):
    dataset = opened(write(tmp_path, [*STRAYS, *reversed(PEOPLE), "p10/metrics.json"]))
    assert rows(dataset, "path", "subject") == EXPECTED
    assert (dataset.notes, dataset.synthetic, set(dataset.samples["side"])) == ((), False, {"both"})


def test_a_url_lists_the_same(tmp_path):
    write(tmp_path / "eyes", [*STRAYS, *PEOPLE])
    write(tmp_path / "eyes", {"list.csv": "path,subject\np2/2.jpg,x\n"})
    root = f"memory://{tmp_path.name}"
    for path in (path for path in (tmp_path / "eyes").rglob("*") if path.is_file()):
        fsspec.filesystem("memory").pipe_file(
            f"{root}/{path.relative_to(tmp_path / 'eyes')}", path.read_bytes()
        )
    dataset = opened(root + "/")
    assert (dataset.root, rows(dataset, "path", "subject")) == (root, EXPECTED)
    assert opened(f"{root}/list.csv").root == root


def test_what_is_left_out_is_noted(tmp_path):
    extras = ["cover.jpg", "masks/p2/2.png", "demo/SYNTHETIC.txt", "demo/p1/1.jpg"]
    dataset = opened(write(tmp_path, PEOPLE + extras))
    assert rows(dataset, "path", "subject") == EXPECTED
    assert not dataset.synthetic
    assert "no person's folder: cover.jpg" in notes(dataset)
    assert "masks/, demo/" in notes(dataset)


def test_only_whole_names_set_images_aside(tmp_path):
    kept = ["a/1.jpg", "a/masks2/1.jpg", "b/not_1.jpg"]
    write(tmp_path, [*kept, "a/masks/deep/1.png", "a/masks/2.avi", "b/not_SYNTHETIC.txt"])
    assert opened(tmp_path).samples["path"].tolist() == kept


@pytest.mark.parametrize("source", ["", "download", "download/faces"])
def test_wrapping_folders_and_the_synthetic_marker(tmp_path, source):
    write(tmp_path / "download", ["SYNTHETIC.txt", "truth.csv", *(f"faces/{path}" for path in PEOPLE)])
    dataset = opened(tmp_path / source)
    assert list(dataset.samples["subject"]) == [subject for _, subject in EXPECTED]
    assert dataset.synthetic


def test_links_are_followed_but_not_in_circles(tmp_path):
    write(tmp_path, ["set/a/1.jpg", "elsewhere/1.jpg"])
    (tmp_path / "set/b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set/a/again").symlink_to(tmp_path / "set")
    assert rows(opened(tmp_path / "set"), "path", "subject") == [("a/1.jpg", "a"), ("b/1.jpg", "b")]


def test_folders_within_a_person(tmp_path):
    dataset = opened(write(tmp_path, ["a/day 1/1.jpg", "a/day 2/1.jpg", "b/day 1/1.jpg"]))
    assert rows(dataset, "subject", "folder") == [("a", "day 1"), ("a", "day 2"), ("b", "day 1")]
    assert "{session}" in notes(dataset)


@pytest.mark.parametrize("layout", ["{person}/{side}/1.jpg", "{side}/{person}/NIR/1.png"])
def test_folders_that_name_a_side(tmp_path, layout):
    write(tmp_path, [layout.format(person=person, side=side) for person in ("01", "02") for side in "LR"])
    expected = {(person, side) for person in ("01", "02") for side in ("left", "right")}
    assert set(rows(opened(tmp_path), "subject", "side")) == expected
    with pytest.raises(UserError, match="Leave --side out"):
        opened(tmp_path, side="left")


def test_a_declared_side(tmp_path):
    assert set(opened(write(tmp_path, PEOPLE), side="left").samples["side"]) == {"left"}


def test_folders_that_name_a_role(tmp_path):
    dataset = opened(write(tmp_path, ["Gallery/a/1.jpg", "probe/a/1.jpg", "train/b/1.jpg"]))
    assert rows(dataset, "subject", "role") == [("a", "gallery"), ("a", "probe"), ("b", "train")]


@pytest.mark.parametrize(
    "files",
    [
        [f"{group}/{person}/1.jpg" for group in ("day1", "day2") for person in "abc"],
        ["train/a/1.jpg", "val/b/1.jpg"],
    ],
)
def test_groups_are_not_taken_for_people_unless_forced(tmp_path, files):
    with pytest.raises(UserError, match=r"--reader folders.*--pattern"):
        opened(write(tmp_path, files))
    assert set(opened(tmp_path, reader="folders").samples["subject"]) == {
        path.split("/")[0] for path in files
    }


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        (["README"], {}, "no images or videos. It holds README"),
        (["a_1.jpg", "b_1.jpg"], {}, "no folder for each person.*--pattern"),
        (["L/a_1.jpg", "R/a_1.jpg"], {}, "no folder for each person"),
        (["a/L/1.jpg", "b/1.jpg"], {}, "b/1.jpg are not"),
        (PEOPLE, {"reader": "ubiris2"}, "Did you mean 'ubiris-v2'"),
        (PEOPLE, {"reader": "fgnet"}, "no image that is named as the reader 'fgnet' expects"),
        (PEOPLE, {"reader": "london"}, "no image that is named as the reader 'london' expects"),
        (PEOPLE, {"reader": "mbgc"}, "no image that is named as the reader 'mbgc' expects"),
        (PEOPLE, {"reader": "folders", "pattern": "{subject}/*"}, "not both"),
    ],
)
def test_a_mistake_is_named(tmp_path, files, options, message):
    with pytest.raises(UserError, match=message):
        opened(write(tmp_path, files), **options)


def test_a_source_that_is_no_folder(tmp_path):
    with pytest.raises(UserError, match="no such file or folder"):
        opened(tmp_path / "absent")
    with pytest.raises(UserError, match="unpack it"):
        opened(shutil.make_archive(tmp_path / "set", "zip", write(tmp_path / "set", PEOPLE)))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_text(tmp_path):
    with pytest.raises(UserError, match="not UTF-8"):
        opened(write(tmp_path, [os.fsdecode(b"Jos\xe9/1.jpg"), "b/1.jpg"]))


def test_a_manifest_at_the_top_of_a_folder_is_read(tmp_path):
    listing = "path,subject,side\na/1.jpg,ann,L\n./b/1.jpg,bo,R\n"
    write(tmp_path, {"a/1.jpg": "", "a/2.jpg": "", "b/1.jpg": "", "manifest.csv": listing})
    dataset = opened(tmp_path)
    assert rows(dataset, "subject", "side") == [("ann", "left"), ("bo", "right")]
    assert "does not list them: a/2.jpg." in notes(dataset)
    assert rows(opened(tmp_path, reader="folders"), "subject") == [("a",), ("a",), ("b",)]
    write(tmp_path, {"manifest.csv": "file,checksum\n"})
    with pytest.raises(UserError, match=r"manifest\.csv.*--reader folders"):
        opened(tmp_path)
    (tmp_path / "manifest.csv").rename(tmp_path / "MANIFEST.txt")
    assert len(opened(tmp_path).samples) == 3


def test_pictures_that_cannot_be_read_are_not_passed_over_in_silence(tmp_path):
    dataset = opened(write(tmp_path, ["a/1.jpg", "b/1.jpg", "c/IMG_1.HEIC"]))
    assert rows(dataset, "subject") == [("a",), ("b",)]
    assert "c/IMG_1.HEIC" in notes(dataset)


@pytest.mark.skipif(sys.platform != "linux", reason="needs named pipes, and names of any bytes")
def test_a_pipe_is_no_sample_and_a_name_that_is_not_utf8_is_shown(tmp_path):
    write(tmp_path, ["a/1.jpg", "b/1.jpg"])
    os.mkfifo(tmp_path / "a/2.jpg")
    assert rows(opened(tmp_path), "path") == [("a/1.jpg",), ("b/1.jpg",)]
    write(tmp_path, [os.fsdecode(b"b/caf\xe9.jpg")])
    with pytest.raises(UserError, match=r"not UTF-8: b/caf\\xe9\.jpg\. Rename"):
        opened(tmp_path)


@pytest.mark.parametrize(
    ("layout", "firsts"),
    [
        ("session{}/{}/1.jpg", "12"),
        ("Day {}/{}_1.jpg", "12"),
        ("{1}_{0}/1.jpg", "LR"),
        ("{1}{0}/1.jpg", ["left", "right"]),
        ("2002-24{0}/{1}d17{0}.JPG", "01"),
    ],
)
def test_folders_that_are_not_people_are_refused_with_a_pattern_that_works(tmp_path, layout, firsts):
    people = ["10001", "10002"]
    write(tmp_path, [layout.format(first, person) for first in firsts for person in people])
    with pytest.raises(UserError, match="--reader folders") as refusal:
        opened(tmp_path)
    pattern = str(refusal.value).partition("--pattern '")[2].partition("'")[0]
    assert sorted(opened(tmp_path, pattern=pattern).samples["subject"]) == sorted(people * 2)
    assert len(opened(tmp_path, reader="folders").samples) == 4


def test_one_person_under_two_spellings(tmp_path):
    dataset = opened(write(tmp_path, ["gallery/Zoe\u0308/1.jpg", "probe/Zo\xeb/1.jpg", "gallery/07/1.jpg"]))
    assert set(dataset.samples["subject"]) == {"Zo\xeb", "07"}
    assert "stay apart" not in notes(dataset)
    assert "stay apart: '07', '7'." in notes(opened(write(tmp_path, ["probe/7/1.jpg"])))
