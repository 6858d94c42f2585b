import pandas as pd
import pytest

from periopipe import UserError, open_run, synthesise
from periopipe.cli.reproduce import print_reproduction
from periopipe.reproduction import reproduce


@pytest.fixture
def settings(tmp_path):
    return {"out": tmp_path / "out", "cache": tmp_path / "cache", "workers": 1, "prefect": False}


def test_kumaris_figures_on_orl_are_reached(real_data, settings, capsys):
    found = reproduce("kumari", real_data / "orl", **settings)
    print_reproduction(found)
    table, printed = found.table, capsys.readouterr().out
    assert len(printed.splitlines()) < 24 and "It is for UBIPr." in printed and "kumari-bof" in printed
    orl = table[table["experiment"] == "orl"]
    assert set(zip(orl["method"], orl["published"], strict=True)) == {
        ("kumari-hog", 0.9),
        ("kumari-lbp", 0.89),
        ("kumari-bof", 0.85),
    }
    assert (orl["measured"] >= orl["published"]).all()
    assert orl["comparable"].all()
    assert (orl["probes"] == 5 * 80).all()
    assert table["measured"].count() == len(orl)
    assert set(table["not_run"][table["experiment"] == "pose-30"]) == {"It is for UBIPr."}


def test_kumaris_ubipr_tables_on_a_synthetic_tree(tmp_path, settings, capsys):
    source = synthesise(tmp_path / "set", layout="ubipr", people=2, images=44, scale=0.3, workers=1)
    # Two of the five distances keep the test short.
    for annotation in list(source.rglob("*.txt")):
        if annotation.name.startswith("C") and int(annotation.stem.rpartition("I")[2]) in range(4, 13):
            annotation.with_suffix(".jpg").unlink()
    found = reproduce("kumari", source, **settings)
    table = pd.read_csv(found.folder / "reproduction.csv")
    measured = table[table["measured"].notna()]
    assert set(measured["experiment"]) == {
        *("pose-30", "pose-minus-30", "all-poses"),
        *(f"gallery-{gallery}m-probes-{probes}m" for gallery in (4, 8) for probes in (4, 8)),
    }
    assert table["synthetic"].all()
    assert not table["comparable"].any()
    assert table["not_run"].isna().equals(table["measured"].notna())
    for row in measured.itertuples():
        metrics = open_run(found.folder / row.run).metrics
        assert metrics["synthetic"]
        assert row.measured == pytest.approx(metrics["methods"][row.method]["rank1"])

    print_reproduction(found)
    printed = capsys.readouterr().out
    assert "SYNTHETIC, so the figures are not comparable" in printed
    assert "93.33%" in printed


def test_another_database_runs_what_it_can(tmp_path, settings):
    source = synthesise(tmp_path / "set", people=3, images=4, side="left", scale=0.5, workers=1)
    (source.parent / "SYNTHETIC.txt").unlink()
    pd.read_csv(source).drop(columns=["pose", "distance"]).to_csv(source, index=False)
    found = reproduce("kumari", source, **settings)
    table = found.table.drop_duplicates(["experiment", "method"]).set_index(["experiment", "method"])
    assert "not a database that the paper used" in found.caveats[0]
    assert "not comparable" in table["note"]["all-poses", "kumari-hog-canthus"]
    assert "kumari-lbp-canthus" in table["not_run"]["orl", "kumari-lbp"]
    assert not table["comparable"].any()


def test_nothing_is_written_if_no_experiment_can_run(tmp_path, settings):
    source = synthesise(tmp_path / "set", layout="ubipr", people=2, images=2, scale=0.3, workers=1)
    with pytest.raises(UserError, match="No experiment of 'padole' can run"):
        reproduce("padole", source, **settings)
    assert not settings["out"].exists()

    settings["out"].mkdir()
    (settings["out"] / "reproduction.csv").write_text("mine")
    with pytest.raises(UserError, match="would be overwritten"):
        reproduce("padole", source, **settings)
