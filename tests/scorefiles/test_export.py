import bz2
import gzip
import lzma

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from periopipe.errors import UserError
from periopipe.scorefiles.bee import open_bee
from periopipe.scorefiles.names import safe_labels, safe_names
from tests.scorefiles.trial import AWKWARD_NAMES, figures, trial, verification

OUTPUTS = [("bob", "s.csv"), ("bob", "s.txt"), ("bee", "s.mtx"), ("pyeer", "s")]


@pytest.mark.parametrize(("format", "name"), OUTPUTS)
@pytest.mark.parametrize(
    "protocol", ["gallery", "all", "all, either way round", "all, across sessions", "square"]
)
def test_an_export_evaluates_to_the_figures_of_its_run(tmp_path, protocol, format, name):
    run = trial(protocol, AWKWARD_NAMES)
    found, expected = figures(tmp_path, *run.export(format, tmp_path / name)), run.headline()
    assert verification(found) == verification(expected)
    assert found["d_prime"] == pytest.approx(expected["d_prime"])
    if format == "pyeer":
        assert found["rank1"] is None
    else:
        assert found["rank"] == expected["rank"]
        assert found["eer_ci"] == pytest.approx(expected["eer_ci"])


@pytest.mark.parametrize(("format", "name"), OUTPUTS)
def test_a_triangle_of_ordered_pairs_is_not_ranked_as_all_against_all(tmp_path, format, name):
    run = trial("ordered triangle")
    assert run.headline()["rank1"] != trial("all").headline()["rank1"]
    assert figures(tmp_path, *run.export(format, tmp_path / name))["rank1"] in (None, run.headline()["rank1"])


@pytest.mark.parametrize(("format", "name"), OUTPUTS)
def test_failed_comparisons_stay_failures_except_for_pyeer(tmp_path, format, name):
    run = trial()
    run.scores[2] = np.nan
    found = figures(tmp_path, *run.export(format, tmp_path / name))
    assert verification(found) == verification(run.headline())
    assert list(found["failed_comparisons"].values()) == ([0, 0] if format == "pyeer" else [2, 22])


def test_samples_with_one_label_stay_apart(tmp_path):
    run = trial("all")
    files = run.export("bob", tmp_path / "s.csv", labels=["video.avi"] * len(run.subjects))
    assert figures(tmp_path, *files)["rank"] == run.headline()["rank"]


def test_a_symmetric_matrix_is_whole_and_its_mask_is_a_triangle(tmp_path):
    run = trial("all, either way round")
    matrix, mask, _ = run.export("bee", tmp_path / "my scores.mtx")
    np.fill_diagonal(run.scores, np.nan)
    np.testing.assert_array_equal(open_bee(matrix).cells(), run.scores)
    np.testing.assert_array_equal(open_bee(mask).cells(), np.triu(np.where(run.genuine, 0xFF, 0x7F), 1))
    assert figures(tmp_path, matrix)["people"] == 12


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "s.mask").write_text("mine")
    with pytest.raises(UserError, match=r"s\.mask exists"):
        trial().export("bee", tmp_path / "s.mtx")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("s.mask", "mine")]


@pytest.mark.parametrize("mishap", ["interrupted", "name taken"])
def test_an_export_that_fails_midway_leaves_none_of_its_files(tmp_path, mishap):
    run = trial()
    blocks = list(run.blocks())

    def unlucky():
        yield from blocks
        (tmp_path / "s-impostor.txt").write_text("mine")
        if mishap == "interrupted":
            raise KeyboardInterrupt

    run.blocks = unlucky
    with pytest.raises(KeyboardInterrupt if mishap == "interrupted" else UserError):
        run.export("pyeer", tmp_path / "s.txt")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("s-impostor.txt", "mine")]


@given(st.lists(st.text(' %,"20NA<>=\n\udc80é', max_size=4)))
def test_safe_names_are_single_fields_and_stay_distinct(names):
    assert len(set(safe_names(names))) == len(set(names))
    assert len(set(safe_labels(names))) == len(names)
    for name in safe_names(names):
        assert name.encode().split() == [name.encode()]
        assert not set(name) & set(',"<')


@pytest.mark.parametrize(("suffix", "codec"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
@pytest.mark.parametrize("name", ["s.csv", "s.txt"])
def test_a_compressed_name_gets_a_compressed_file(tmp_path, name, suffix, codec):
    (plain,), (packed,) = (trial().export("bob", tmp_path / each) for each in (name, name + suffix))
    assert codec.decompress(packed.read_bytes()) == plain.read_bytes()
    assert figures(tmp_path, packed) == figures(tmp_path, plain)


@pytest.mark.parametrize(
    ("format", "name"),
    [("bob", "s.parquet"), ("bob", "s.XLSX"), ("bob", "s.tar.gz"), ("pyeer", "s.txt.gz"), ("bee", "s.csv")],
)
def test_a_name_that_promises_another_format_is_refused(tmp_path, format, name):
    with pytest.raises(UserError, match="cannot be written as a"):
        trial().export(format, tmp_path / name)
    assert not list(tmp_path.iterdir())
