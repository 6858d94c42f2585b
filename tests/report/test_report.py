from dataclasses import replace
from statistics import NormalDist
from xml.etree import ElementTree

import numpy as np
import pytest

from periopipe.metrics.blocks import ScoreList
from periopipe.metrics.measurer import measure
from periopipe.report import figures, svg
from periopipe.report.covariate_figures import crossed_map, level_plot
from periopipe.report.differences import difference_table
from periopipe.report.inspection import pictured_samples, suspect_notes, write_inspection
from periopipe.report.pages import write_report
from periopipe.report.privacy import Redactor
from periopipe.report.wording import percentage
from periopipe.results import MethodResult, Results
from tests.report import examples

SVG = "{http://www.w3.org/2000/svg}"


def report(results, folder):
    write_report(results, folder)
    return (folder / "report.html").read_text(encoding="utf-8")


def test_the_report_names_and_shows_no_one(tmp_path):
    results = examples.results(
        notes=[
            "Person Q1x/shot 7.jpg is odd, as is Person Q2x. See /home/ann/my faces/list.csv.",
            "Left out: Bo Ek.png, x/Cy.JPG.",
        ],
        settings={
            "source": "/home/ann/faces",
            "cache": "s3://key:secret@bucket",
            "skip": ["Person Q3x"],
            "n": 17,
        },
    )
    page = report(results, tmp_path)
    for private in ("Person Q", "shot", "ann/", "my faces", "secret", "Ek", "Cy", "<img", "data:image"):
        assert private not in page
    assert all(kept in page for kept in ("is odd", "…/list.csv", "…/faces", "<dd>17</dd>"))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("1 of 7 people, left/right, 3 / 4", "1 of 7 people, left/right, 3 / 4"),
        ("the person '7'", "the person '[hidden]'"),
        (r"in C:\Users\Ann Lee\data now", "in …/data now"),
        ("at https://ann:secret@host/a/b?token=1 now", "at …/b now"),
    ],
)
def test_redaction_keeps_counts_and_ordinary_words(text, shown):
    assert Redactor(subjects=["1", "7"]).prose([text]) == [shown]


def test_the_det_chart_has_normal_deviate_axes_and_its_dot_is_at_the_eer():
    found = examples.measured(0.7)
    chart = figures.det_chart({"m": found})
    drawing = ElementTree.fromstring(svg.draw(chart))
    plot, deviate = drawing.find(f".//{SVG}svg"), NormalDist().inv_cdf

    def along(axis):
        return (deviate(found.eer.value) - deviate(axis.low)) / (deviate(axis.high) - deviate(axis.low))

    dot = plot.find(f"{SVG}circle")
    centre = float(dot.get("cx")), float(dot.get("cy"))
    expected = along(chart.x) * float(plot.get("width")), (1 - along(chart.y)) * float(plot.get("height"))
    assert centre == pytest.approx(expected, abs=0.06)
    curve = np.array(
        [point.split(",") for point in plot.findall(f"{SVG}polyline")[-1].get("points").split()], float
    )
    assert np.linalg.norm(curve - centre, axis=1).min() < 2
    assert plot.find(f"{SVG}polygon") is not None


@pytest.mark.parametrize(
    ("genuine", "impostor"),
    [([6, 7], [1, 2]), ([1, 2], [6, 7]), ([5, 5], [5, 5]), ([1], [0]), ([], [1, 2]), ([1], []), ([], []),
     ([np.inf, 1], [-np.inf, 2]), ([1e300, 1], [-1e300, 2]), ([1, 1 + 2e-16], [1, 1]), ([5e-324], [0])],
)  # fmt: skip
def test_degenerate_scores_still_give_a_report(tmp_path, genuine, impostor):
    scores = ScoreList(
        scores=np.array(genuine + impostor, float), genuine=np.arange(len(genuine + impostor)) < len(genuine)
    )
    found = measure(lambda: [scores])
    page = report(Results(title="t", protocol="p", methods={"m": MethodResult("d", found)}), tmp_path)
    assert ("has an equal error rate" in page) == bool(genuine and impostor)
    assert not any(
        word in page.partition("<body>")[2] for word in ("nan", "None", "SYNTHETIC", "inf,", "inf ")
    )


def test_many_methods_are_each_compared_with_the_best_of_their_own_people(tmp_path):
    methods = {f"m{number}": examples.measured(0.7, number % 3) for number in range(10)}
    methods |= dict.fromkeys("xy", replace(methods["m0"], resampling="other people"))
    pairs = [(row[0].text, row[1].text) for row in difference_table(methods).rows]
    assert pairs == [*(("m0", f"m{number}") for number in range(1, 10)), ("x", "y")]
    page = report(
        examples.results(methods={name: MethodResult("", m) for name, m in methods.items()}), tmp_path
    )
    assert page.count("Other methods") == 3


@pytest.mark.parametrize("rate", [1e-9, 4e-5, 0.00996, 0.09999, 0.9994, 0.9996, 1 - 1e-7])
def test_no_rate_is_rounded_to_nothing_or_everything(rate):
    assert 0 < float(percentage(rate)) < 100
    assert float(percentage(rate)) == pytest.approx(100 * rate, rel=0.05)


def test_the_inspection_stays_small_and_needs_no_pictures(tmp_path):
    samples = examples.samples().loc[lambda table: table.index.repeat(20)].reset_index(drop=True)
    samples.loc[1000:, "status"] = "unreadable"
    results = examples.results(samples=samples.drop(columns="faces"))
    assert len(pictured_samples(results)) < 250
    write_inspection(results, {}, {}, tmp_path / "inspect.html")
    page = (tmp_path / "inspect.html").read_text(encoding="utf-8")
    assert "3,800 samples" in page and "Another 3,600" in page and "<img" not in page


def test_a_crop_with_a_mask_is_shown_without_it(tmp_path):
    results = examples.results()
    grey = np.random.default_rng(0).integers(0, 256, (16, 64), np.uint8)
    for name, crop in {"grey": grey, "masked": np.dstack([grey, np.zeros_like(grey)])}.items():
        write_inspection(results, {0: [crop]}, {}, tmp_path / name)
    assert b"<img" in (tmp_path / "grey").read_bytes() == (tmp_path / "masked").read_bytes()


def test_a_level_with_too_few_people_is_never_solid():
    found = examples.breakdown()
    plot = level_plot("distance", {"m": found})
    assert [[mark.solid for mark in panel.marks] for panel in plot.panels] == [[True, True, False]] * 3
    for eer, hollow in {0.02: [False, True], 0.9: [False]}.items():  # the second is off the scale
        levels = examples.cell("a", "a", 0.03), examples.cell("b", "b", eer, people=2)
        drawn = svg.draw(
            level_plot("c", {"m": examples.breakdown(replace(examples.covariate("c"), levels=levels))})
        )
        dots = ElementTree.fromstring(drawn).find(f"{SVG}svg").findall(f"{SVG}circle")
        assert [dot.get("fill") == "#ffffff" for dot in dots] == hollow
        assert ("off the scale" in drawn) == (len(hollow) == 1)
    tiles = crossed_map("m", found.covariates[0], symmetric=False).tiles
    assert {place for place, tile in tiles.items() if tile.shade is not None} == {
        (0, 0),
        (0, 1),
        (1, 0),
        (1, 1),
    }


def test_a_heat_map_has_the_gallery_in_rows_and_mirrors_a_triangle():
    full = examples.covariate("distance")
    heat = crossed_map("m", full, symmetric=False)
    assert (heat.row_label, heat.tiles[0, 1].text, heat.tiles[1, 0].text) == ("Gallery", "2.50", "1.00")
    triangle = replace(
        full, crossed=tuple(cell for cell in full.crossed if cell.level < cell.reference_level)
    )
    tiles = crossed_map("m", triangle, symmetric=True).tiles
    assert (len(tiles), tiles[0, 1].text, tiles[1, 0].text) == (9, "1.00", "1.00")


def test_levels_that_name_people_are_hidden_in_every_file(tmp_path):
    found = examples.breakdown(examples.covariate("twin", ("Person Q1x", "Person Q2x", "nobody")))
    write_report(examples.studied(found), tmp_path)
    texts = [file.read_text("utf-8") for file in tmp_path.rglob("*.*") if file.suffix != ".pdf"]
    assert not any("Person Q" in text for text in texts)
    assert "[hidden 2],nobody" in (tmp_path / "tables/crossed-twin.csv").read_text("utf-8")


@pytest.mark.parametrize(
    ("rate", "text"), [(1e-17, "0"), (-1e-17, "0"), (1 - 1e-15, "100"), (2e-10, "2.0e-8")]
)
def test_a_rate_is_never_a_row_of_zeros(rate, text):
    assert percentage(rate) == text


def test_a_curve_ends_at_one_false_match_beside_a_larger_experiment():
    small = examples.measured(0.7)
    chart = figures.det_chart({"small": small, "large": replace(small, impostor=10**9)})
    assert chart.x.low < min(chart.lines[0].x) == 1 / small.impostor
    assert max(chart.lines[0].y) == small.det.fnmr[small.det.fmr == 0].min()


def test_only_the_best_methods_suspects_get_a_note():
    methods = examples.studied(examples.breakdown()).methods
    assert "Samples that fine takes for someone else" in suspect_notes(methods)[0]
    assert suspect_notes(methods | {"fine": replace(methods["fine"], breakdown=None)}) == []
