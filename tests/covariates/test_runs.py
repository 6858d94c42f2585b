import numpy as np
import pandas as pd
import pytest

import periopipe
from periopipe.errors import UserError
from periopipe.metrics.blocks import GENUINE, IMPOSTOR
from tests.covariates.made_up import figures
from tests.pipeline.cases import clustered, write_embeddings


def run(source, folder, **settings):
    return periopipe.run(
        source, out=folder / "run", cache=folder / "cache", prefect=False, workers=1, **settings
    )


def assert_table_is_exact(found, method, subsets=(None,)):
    blocks = [block for subset in subsets for block in found.blocks(method, subset=subset)]
    rows = found.covariates[found.covariates["method"] == method]
    scores, kinds = (
        np.concatenate([getattr(each, name).ravel() for each in blocks]) for name in ("scores", "kinds")
    )
    probes = np.concatenate([np.repeat(each.probes, len(each.references)) for each in blocks])
    references = np.concatenate([np.tile(each.references, len(each.probes)) for each in blocks])
    assert len(rows)
    for row in rows.replace(np.nan, None).itertuples():
        values = found.samples[row.covariate]
        if row.bin_from is None:
            has = (values == (float(row.level) if values.dtype.kind in "if" else row.level)).fillna(False)
        else:
            has = (values >= row.bin_from) & (values < row.bin_below)
        inside = has.to_numpy(bool)[probes] & has.to_numpy(bool)[references]
        assert row.threshold == found.metrics["methods"][method]["eer_threshold"]
        expected = figures(scores[inside][None], kinds[inside][None], np.arange(inside.sum()), row.threshold)
        del expected["people"]
        assert {name: getattr(row, name) for name in expected} == expected


@pytest.mark.parametrize("protocol", ["all-against-all", "splits"])
def test_the_table_is_exact_and_kept_for_the_next_run(tmp_path, protocol):
    matrix, subjects = clustered(30, 8)
    random = np.random.default_rng(0)
    columns = {"light": random.choice(["dim", "=bright", ""], 240), "blur": random.random(240)}
    manifest, settings = write_embeddings(tmp_path, matrix, subject=subjects, **columns)
    settings |= {"protocol": protocol, "block_size": 100}
    first = run(manifest, tmp_path, **settings)
    table = first.covariates
    assert_table_is_exact(
        first, "embeddings", list(first.metrics["methods"]["embeddings"].get("subsets", [None]))
    )
    again = run(manifest, tmp_path, **settings)
    assert not any(stage["tasks"] for stage in again.metrics["stages"].values())
    pd.testing.assert_frame_equal(again.covariates, table)

    pd.read_csv(manifest, dtype=str).assign(light=columns["light"][::-1]).to_csv(manifest, index=False)
    relabelled = run(manifest, tmp_path, **settings, covariates="light")
    assert set(relabelled.covariates["covariate"]) == {"light"}
    assert_table_is_exact(
        relabelled, "embeddings", list(first.metrics["methods"]["embeddings"].get("subsets", [None]))
    )
    with pytest.raises(UserError, match=r"Unknown covariate 'lihgt'\. Did you mean 'light'"):
        run(manifest, tmp_path, **settings, covariates=["lihgt"])


def test_the_table_covers_only_the_first_of_several_pairings(tmp_path):
    matrix, subjects = clustered(20, 4)
    manifest, settings = write_embeddings(tmp_path, matrix, subject=subjects, light=["dim", "bright"] * 40)
    assert_table_is_exact(run(manifest, tmp_path, **settings, protocol="folds"), "embeddings")


def test_planted_effects_are_recovered_from_a_synthetic_ubipr(tmp_path):
    periopipe.synthesise(tmp_path / "ubipr", layout="ubipr", people=110, images=12, scale=0.3, workers=1)
    found = run(tmp_path / "ubipr", tmp_path, methods=["miller", "park-hog"])
    assert_table_is_exact(found, "miller")
    covariates = found.metrics["methods"]["miller"]["covariates"]
    assert all(covariates[name]["has_effect"] for name in ("distance", "pose", "pigmentation"))
    eer = found.covariates.query("method == 'miller'").set_index(["covariate", "level"])["eer"]
    assert eer["pigmentation", "heavy"] > eer["pigmentation", "light"]
    terms = {(name, term["level"]): term for name, each in covariates.items() for term in each["terms"]}
    assert terms["distance", "8"]["adjusted_ci"][1] < 0
    assert terms["pose", "differs"]["adjusted_ci"][1] < 0
    darkness = found.samples[["left_iris_darkness", "right_iris_darkness"]].mean(axis=1)
    shades = darkness.groupby(found.samples["pigmentation"]).median()
    assert shades["light"] < shades["medium"] < shades["heavy"]

    for name, kind in (("genuine", GENUINE), ("impostor", IMPOSTOR)):
        scores = [
            np.concatenate([b.scores[b.kinds == kind] for b in found.blocks(each)]) for each in found.methods
        ]
        assert np.allclose(
            found.metrics["correlations"][name], np.corrcoef(scores), atol=1e-9 if kind == GENUINE else 0.01
        )
