"""What a run says in the terminal."""

import numpy as np

from periopipe.cli.summary import print_summary
from periopipe.report.wording import percent
from tests.pipeline.cases import clustered, write_embeddings


def printed(finished, capsys):
    print_summary(finished.metrics, finished.folder)
    return capsys.readouterr().out


def test_an_open_set_run_shows_its_fnir(run, tmp_path, capsys):
    rows, subjects = clustered(20, 5, seed=1)
    manifest, settings = write_embeddings(tmp_path, rows, subject=subjects)
    assert "FNIR" not in printed(run(manifest, **settings), capsys)
    finished = run(manifest, **settings, protocol="open-set")
    figures, text = finished.metrics["methods"]["embeddings"], printed(finished, capsys)
    row = next(line for line in text.partition("FNIR at")[2].splitlines() if "embeddings" in line)
    for target, rate in figures["fnir_at_fpir"].items():
        assert percent(rate) + "*" * (target in figures["unresolved_fpir"]) in row.split()
    assert "too few probes without a mate" in text


def test_thresholds_that_the_development_run_cannot_resolve_are_named(run, tmp_path, capsys):
    rows, subjects = clustered(12, 5, seed=1)
    manifest, settings = write_embeddings(tmp_path / "development", rows, subject=subjects)
    settings["measure"] = {"fmr_targets": [0.01, 1e-6]}
    development = run(manifest, **settings)
    manifest, _ = write_embeddings(tmp_path / "evaluation", rows, subject=np.char.add("e", subjects))
    finished = run(manifest, **settings, thresholds_from=development.folder)
    assert "too few impostor pairs to resolve fmr_1e-06. " in printed(finished, capsys)
