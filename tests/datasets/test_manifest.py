import numpy as np
import pytest

from periopipe.datasets.dataset import SAMPLE_COLUMNS
from periopipe.datasets.sources import open_dataset
from periopipe.errors import UserError
from tests.datasets.trees import notes, opened, rows, write


@pytest.fixture
def manifest(tmp_path):
    return lambda text: str(write(tmp_path, {"my set.csv": text}) / "my set.csv")


def test_the_least_manifest(manifest, tmp_path):
    dataset = opened(manifest("path,subject\n.\\a\\1.jpg,007\n\n/data//2.jpg,7\ns3://b/3.jpg,NA\n"))
    assert (dataset.name, dataset.root, dataset.synthetic) == ("my set", tmp_path.as_posix(), False)
    assert list(dataset.samples.index) == [0, 1, 2]
    assert rows(dataset, *SAMPLE_COLUMNS) == [
        (path, subject, "both", "", "test", -1, "")
        for path, subject in [("a/1.jpg", "007"), ("/data/2.jpg", "7"), ("s3://b/3.jpg", "NA")]
    ]
    assert "'007', '7'" in notes(dataset)


def test_a_file_called_manifest_is_titled_after_its_folder(manifest, tmp_path):
    dataset = opened(write(tmp_path, {"clinic/manifest.csv": "path,subject\na,1\n"}) / "clinic/manifest.csv")
    assert (dataset.name, dataset.title) == ("manifest", "clinic")
    assert opened(manifest("path,subject\na,1\n")).title == "my set"


def test_sides_roles_and_landmarks_of_one_eye(manifest):
    dataset = opened(
        manifest(
            "Path;Subject;Side;Role;Session;Eye X;Eye Y;Left Eye X;Left Eye Y\n"
            "a;1;L;Gallery;1.0;10,5;20;;\nb;1;Right;PROBE;2;30;40;;\nc;2;both;train;;;;50;60\n"
        )
    )
    assert rows(dataset, "side", "role", "session") == [
        ("left", "gallery", "1"),
        ("right", "probe", "2"),
        ("both", "train", ""),
    ]
    np.testing.assert_array_equal(dataset.samples["left_eye_x"], [10.5, np.nan, 50])
    np.testing.assert_array_equal(dataset.samples["right_eye_y"], [np.nan, 40, np.nan])
    assert "eye_x" not in dataset.samples


def test_covariates_become_numbers_only_if_they_are(manifest):
    dataset = opened(
        manifest(
            "path;subject;age;roll;site;size;hair\na;1;30;1,5;01;3;Dark\nb;2;41;NA;1;big;dark\nc;3;5;;2;4;\n"
        )
    )
    samples = dataset.samples
    assert samples["age"].tolist() == [30, 41, 5]
    np.testing.assert_array_equal(samples["roll"], [1.5, np.nan, np.nan])
    assert samples["site"].tolist() == ["01", "1", "2"]
    assert samples["hair"].isna().tolist() == [False, False, True]
    assert "line 3, column 'size': 'big' is not a number" in notes(dataset)
    assert "'Dark', 'dark'" in notes(dataset)


def test_a_declared_side(manifest):
    assert rows(opened(manifest("path,subject\na,1\n"), side="R"), "side") == [("right",)]
    with pytest.raises(UserError, match="line 2: the side is 'left', but --side says 'right'"):
        opened(manifest("path,subject,side\na,1,L\n"), side="right")


def test_a_likely_synonym_is_noted(manifest):
    said = notes(opened(manifest("path,subject,split,eye\na,1,train,L\nb,2,val,R\n")))
    assert "call it 'role'" in said
    assert "call it 'side'" in said


def test_one_file_may_be_two_eyes_or_two_faces(manifest):
    assert len(opened(manifest("path,subject,side\na,1,L\na,1,R\n")).samples) == 2
    assert len(opened(manifest("path,subject,left_eye_x,left_eye_y\na,1,5,5\na,2,90,5\n")).samples) == 2


def test_the_frame_of_a_still_image_is_a_covariate(manifest):
    dataset = opened(manifest("path,subject,frame\na.jpg,1,4\nb.avi,1,7\n"))
    assert rows(dataset, "frame", "frame_number") == [(-1, 4), (7, 7)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "path,subject,role\na,1,test\nb,1,galery\n",
            "line 3: unknown role 'galery'. Did you mean 'gallery'",
        ),
        ("path,subject,role\na,1,test\nb,1,\n", "line 3: the role is empty"),
        ("path,subject,side\na,1,lft\n", "unknown side 'lft'. Did you mean 'left'"),
        ("path,subject,sesion\na,1,1\n", "Did you mean 'session'"),
        ("path,subject,session_id\na,1,1\n", "Did you mean 'session'"),
        ("path,subject,roles\na,1,test\n", "Did you mean 'role'"),
        ("path,subject,sdie\na,1,L\n", "Did you mean 'side'"),
        ("path,subject,lefteye_x,left_eye_y\na,1,1,1\n", "Did you mean 'left_eye_x'"),
        ("path,subject,left_eye_x\na,1,5\n", "give both left_eye_x and left_eye_y"),
        ("path,subject,eye_x,eye_y\na,1,5,5\n", "does not say which eye"),
        ("path,subject,side,eye_x,eye_y\na,1,L,inf,5\n", "infinite"),
        ("path,subject,side,eye_x,eye_y,left_eye_x,left_eye_y\na,1,L,5,5,6,5\n", "left_eye_x disagree"),
        ("path,subject,frame\na.avi,1,inf\n", "'inf' is not a whole number"),
        ("path,subject\na,1\nb,\n", "line 3: the subject is empty"),
        ("path,subject\n,1\n", "line 2: the path is empty"),
        ("path,subject\nC:\\eyes\\a.jpg,1\n", "Windows drive"),
        ("path,subject\nx/a,1\nb,1\n./x\\a,1\n", "line 4: 'x/a' is also on line 2. Remove"),
        ("path,subject\na,1\na,2\n", "also on line 2, with another subject"),
        ("path,subject,frame\na.avi,1,1.5\n", "not a whole number"),
        ("subject\n1\n", "no column called 'path'"),
    ],
)
def test_a_mistake_is_named(manifest, text, message):
    with pytest.raises(UserError, match=message):
        opened(manifest(text))


def test_rows_that_stand_for_embeddings(manifest):
    dataset = open_dataset(manifest("subject\nb\n\na\nb\n\n"), need_paths=False)
    assert rows(dataset, "path", "subject") == [("row 0", "b"), ("row 1", "a"), ("row 2", "b")]
    assert dataset.notes == ("Blank lines of the manifest stand for no row of the embeddings: line 3.",)
    videos = open_dataset(manifest("path,subject\na.avi,1\na.avi,1\n"), need_paths=False)
    assert len(videos.samples) == 2
