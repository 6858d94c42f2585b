import csv
import json
from dataclasses import replace

import fsspec
import numpy as np
import pytest
from typer.testing import CliRunner

import periopipe
from periopipe.cli import app
from periopipe.cli.summary import print_summary
from periopipe.errors import UserError
from periopipe.metrics.measurement import difference
from periopipe.report.pages import write_report
from periopipe.results import MethodResult
from periopipe.runs.folder import publishing
from periopipe.runs.summary import write_metrics
from tests.report import examples


def run(folder, noise=0.7, method="m", **changes):
    results = examples.results(methods={method: MethodResult("", examples.measured(noise))}, **changes)
    return published(results, folder)


def published(results, folder):
    with publishing(folder) as staging:
        write_report(results, staging)
        write_metrics(results, staging)
    return folder


def differences(comparison):
    file = comparison.folder / "tables/differences.csv"
    return list(csv.DictReader(file.read_text("utf-8-sig").splitlines())) if file.exists() else []


def test_one_run_is_drawn_again_byte_for_byte(tmp_path):
    results = examples.studied(examples.breakdown(), ["fine", "caf\udce9"])
    first = published(results, tmp_path / "run")
    again = periopipe.compare(first, out=tmp_path / "again").folder
    files = [file.relative_to(again) for file in again.rglob("[a-z]*.*")]
    assert len(files) > 40
    assert [file for file in files if (first / file).read_bytes() != (again / file).read_bytes()] == []


def test_runs_of_the_same_people_get_the_paired_interval(tmp_path):
    found = periopipe.compare([run(tmp_path / "a", 1.1), run(tmp_path / "b")], out=tmp_path / "both")
    (row,) = differences(found)
    expected = difference(examples.measured(0.7), examples.measured(1.1))["eer_ci"]
    assert (row["First"], row["Second"], found.cautions) == ("b: m", "a: m", [])
    assert [float(row["EER low"]), float(row["EER high"])] == expected


def test_as_many_other_people_are_not_paired(tmp_path):
    others = examples.samples().assign(subject=lambda table: "other " + table["subject"])
    found = periopipe.compare(
        [run(tmp_path / "a"), run(tmp_path / "b", samples=others)], out=tmp_path / "both"
    )
    page = (found.folder / "report.html").read_text("utf-8")
    assert differences(found) == []
    assert "do not all hold the same people" in page and "The pairs differ" in page


@pytest.mark.parametrize("change", [{"protocol": "Other words."}, {"settings": {"protocol": {"seed": 1}}}])
def test_a_different_protocol_is_said_plainly(tmp_path, change):
    found = periopipe.compare(
        [run(tmp_path / "a"), run(tmp_path / "b", 1.1, **change)], out=tmp_path / "both"
    )
    assert len(differences(found)) == 1
    assert [caution.partition(",")[0] for caution in found.cautions] == ["The protocols differ"]


def test_the_command_compares_a_run_with_score_files(tmp_path):
    random = np.random.default_rng(0)
    lines = [
        f"p{a} p{b} probe{b}-{n} {random.normal(2 * (a == b))}\n"
        for a in range(12)
        for b in range(12)
        for n in range(2)
    ]
    (tmp_path / "theirs.txt").write_text("".join(lines))
    periopipe.evaluate(tmp_path / "theirs.txt", out=tmp_path / "x/run")
    arguments = [tmp_path / "x/run", run(tmp_path / "y/run"), "--out", tmp_path / "both"]
    done = CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False)
    assert (
        "run (1) and run (2)" in done.stdout and "theirs" in done.stdout and "The pairs differ" in done.stdout
    )
    assert str(tmp_path) not in (tmp_path / "both/report.html").read_text("utf-8")
    assert (tmp_path / "both/figures/det.pdf").is_file()


def test_chosen_methods_get_the_figures_of_the_best(tmp_path):
    first = published(examples.studied(examples.breakdown(), ["a", "b", "c"]), tmp_path / "run")
    out = periopipe.compare(first, out=tmp_path / "out", methods=["b", "c"]).folder
    assert "EER (%) of b by distance" in (out / "figures/crossed-distance.svg").read_text("utf-8")
    assert (out / "tables/correlations.csv").read_text().splitlines()[1:] == ["b,c,0.37,0.37,SYNTHETIC"]
    with pytest.raises(UserError, match="No run has a method 'd'"):
        periopipe.compare(first, out=out, methods=["d"])


def test_a_run_is_never_replaced_by_a_report(tmp_path):
    with pytest.raises(UserError, match="which a report on runs would replace"):
        periopipe.compare(run(tmp_path), out=tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format": 2}', "format 2"), ('{"format": 1}', "no readable"), ("[", "no readable")],
)
def test_an_unusable_record_is_a_message(tmp_path, text, message):
    (run(tmp_path / "run") / "report.json").write_text(text)
    with pytest.raises(UserError, match=message):
        periopipe.compare(tmp_path / "run", out=tmp_path / "out")


def summary(results, folder, capsys):
    print_summary(json.loads((published(results, folder) / "metrics.json").read_text()), folder)
    return capsys.readouterr().out


def test_the_summary_says_when_comparisons_failed(tmp_path, capsys):
    whole = examples.measured(0.7)
    methods = {"whole": whole, "half": replace(whole, failed_genuine=whole.genuine)}
    results = examples.results(methods={name: MethodResult("", found) for name, found in methods.items()})
    said = [line for line in summary(results, tmp_path, capsys).splitlines() if "Failed comp" in line]
    assert said == [f"Failed comparisons of half, which are in no rate: {whole.genuine} genuine (50.0%)."]


def test_the_summary_names_the_covariates_with_an_effect(tmp_path, capsys):
    said = summary(examples.studied(examples.breakdown()), tmp_path, capsys)
    assert "Covariates with an effect on fine (2 of 3): distance and pigment (estimated).\n" in said


def test_runs_and_reports_may_lie_in_object_storage(tmp_path):
    url, storage = f"memory://{tmp_path.name}", fsspec.filesystem("memory")
    run(f"{url}/run", method="old")
    periopipe.compare(run(f"{url}/run", method="new"), out=f"{url}/report")
    for folder in ("run", "report"):
        found = storage.glob(f"{url}/{folder}/figures/scores-*.pdf")
        assert [name.rpartition("/")[2] for name in found] == ["scores-new.pdf"]
