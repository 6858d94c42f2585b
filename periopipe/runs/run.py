"""A finished run, opened from its folder."""

from __future__ import annotations  # or else inspect.signature fails on types that are imported late

import json
import os
import tempfile
import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from periopipe.errors import UserError
from periopipe.runs.folder import (
    COVARIATE_PAIRS,
    COVARIATES,
    EXPERIMENT,
    FORMAT,
    INDEX,
    METRICS,
    REPORT,
    SAMPLES,
    download,
    located,
)
from periopipe.settings import suggestion
from periopipe.urls import check_reachable

if TYPE_CHECKING:
    import dask.array as da
    import numpy as np
    import pandas as pd
    import xarray as xr
    from numpy.typing import NDArray

    from periopipe.metrics.blocks import ScoreBlock
    from periopipe.runs.index import Index, StoredMethod
    from periopipe.runs.matrix import StoredScores
    from periopipe.store.store import Store


def open_run(folder: str | os.PathLike[str], *, cache: str | os.PathLike[str] | None = None) -> Run:
    """Open a run's folder. Give `cache` if the cache has moved since the run."""
    return Run(located(folder), os.fspath(cache) if cache else None)


class Run:
    """Figures and tables are read from the folder; scores and templates from the cache, when computed."""

    def __init__(self, folder: Path | str, cache: str | None = None) -> None:
        self.location = str(folder := located(folder))
        if isinstance(folder, str):
            # A run in object storage is read from a private copy, which lasts as long as this object.
            check_reachable(folder)
            self._copy = tempfile.TemporaryDirectory(prefix="periopipe-")
            download(folder, Path(self._copy.name))
        self.folder = Path(self._copy.name) if isinstance(folder, str) else folder
        self._cache = cache
        try:
            self.metrics: dict[str, Any] = json.loads((self.folder / METRICS).read_bytes())
            found = self.metrics["format"]
        except OSError, ValueError, KeyError, TypeError:
            inner = sorted(str(file.parent) for file in self.folder.glob(f"[!.]*/{METRICS}"))
            hint = f" Name a run inside it, such as {inner[0]}." if inner else ""
            raise UserError(f"{folder} is not a run's folder: it has no readable {METRICS}.{hint}") from None
        if found != FORMAT:
            raise UserError(
                f"{folder} has format {found}, and this periopipe reads format {FORMAT}. Upgrade it."
            )

    def __repr__(self) -> str:
        return f"Run({self.location!r}, methods={self.methods})"

    @property
    def methods(self) -> list[str]:
        return list(self.metrics["methods"])

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    @cached_property
    def samples(self) -> pd.DataFrame:
        """A row for each sample of the source, in its order."""
        return self._table(SAMPLES)

    @cached_property
    def forgotten(self) -> NDArray[np.bool_]:
        """For each row of `samples`, whether `periopipe cache forget` has erased it and its scores."""
        from periopipe.runs.erasing import FORGOTTEN

        erased = (self.samples["status"] == FORGOTTEN).to_numpy(bool, copy=True)
        # `samples` may have been read before the erasure, and the scores go by the index.
        erased[self._index.source_rows[[not key for key in self._index.keys]]] = True
        return erased

    @cached_property
    def covariates(self) -> pd.DataFrame:
        """A row for each method, covariate and level: the pairs whose two samples both have that level."""
        return self._table(COVARIATES)

    @cached_property
    def covariate_pairs(self) -> pd.DataFrame:
        """The cells of the probe-by-reference tables, and the levels of gaps such as time lapse."""
        return self._table(COVARIATE_PAIRS)

    @cached_property
    def settings(self) -> dict[str, Any]:
        import yaml

        return yaml.load(self._file(EXPERIMENT).read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))

    def scores(self, method: str | None = None, *, subset: str | None = None) -> xr.DataArray:
        """The lazy (probe, reference) matrix over all samples; NaN where two samples were not scored."""
        from periopipe.runs.labelled import score_matrix

        return score_matrix(self._stored_scores(method, subset), self.samples, self._named(method))

    def templates(self, method: str | None = None, *, part: str | None = None) -> xr.DataArray:
        """The lazy (sample, eye, feature) array, before any learned step; NaN where an eye has none."""
        from periopipe.runs.labelled import template_array
        from periopipe.runs.matrix import StoredTemplates

        name = self._named(method)
        parts = self._index.methods[name].templates
        if not parts:
            raise UserError(f"'{name}' is made from other methods' scores, so it has no templates.")
        if part not in parts and (part or len(parts) > 1):
            raise UserError(f"Name one of the parts of '{name}': {', '.join(parts)}.")
        stored = StoredTemplates(
            self._index, self._store(), parts[part or next(iter(parts))], len(self.samples)
        )
        return template_array(stored, self.samples, name)

    def genuine(self, method: str | None = None, *, subset: str | None = None) -> da.Array:
        """The genuine scores behind the figures, lazily and in no order."""
        return self._scores_of_kind("genuine", method, subset)

    def impostor(self, method: str | None = None, *, subset: str | None = None) -> da.Array:
        """The impostor scores behind the figures, lazily and in no order."""
        return self._scores_of_kind("impostor", method, subset)

    def blocks(self, method: str | None = None, *, subset: str | None = None) -> Iterator[ScoreBlock]:
        """Every measured pair once, a block at a time. Samples are numbered by their rows in `samples`."""
        stored = self._measured_scores(method, subset)
        return (block for place in stored.places for block in stored.measured(place))

    def export(
        self,
        out: str | os.PathLike[str],
        *,
        format: Literal["bob", "pyeer", "bee"],
        method: str | None = None,
        subset: str | None = None,
    ) -> list[Path]:
        """Write the measured scores for other tools. Returns the files written."""
        from periopipe.runs.labelled import sample_labels
        from periopipe.scorefiles.export import export

        if isinstance(located(out), str):
            raise UserError("An export is written to a disk. Give a path, not a URL, and copy the files.")
        pairing = self._index.comparisons.pairings[self._pairing(subset)]
        rows = self._index.source_rows
        probes, references = (
            side[~self.forgotten[side]] for side in (rows[pairing.probes], rows[pairing.references])
        )
        return export(
            format,
            self.blocks(method, subset=subset),
            subjects=self.samples["subject"].tolist(),
            labels=sample_labels(self.samples),
            probes=probes,
            references=references,
            symmetric=pairing.symmetric,
            out=Path(out),
        )

    def stored_method(self, method: str | None) -> tuple[str, StoredMethod, Store]:
        """A method's name, and where its models are."""
        name = self._named(method)
        return name, self._index.methods[name], self._store()

    @cached_property
    def _index(self) -> Index:
        from periopipe.runs.index import Index

        return Index(self._file(INDEX).parent)

    def _table(self, name: str) -> pd.DataFrame:
        import pandas as pd

        with self._file(name).open("rb") as file:
            return pd.read_parquet(file)

    def _file(self, name: str) -> Path:
        if not (self.folder / name).exists():
            raise UserError(f"{self.folder} has no {name}. A run made from score files has only its figures.")
        return self.folder / name

    def _store(self) -> Store:
        from periopipe.store.store import Store

        return Store.at(self._cache or self._index.cache)

    def _stored_scores(self, method: str | None, subset: str | None) -> StoredScores:
        from periopipe.runs.matrix import StoredScores

        if not self.settings["keep_scores"]:
            raise UserError(f"{self.folder} was run with --no-keep-scores. Run it again without that option.")
        return StoredScores(
            self._index, self._store(), self._named(method), self._pairing(subset), len(self.samples)
        )

    def _measured_scores(self, method: str | None, subset: str | None) -> StoredScores:
        """For callers who expect the pairs behind the figures, and could not see that some are gone."""
        stored = self._stored_scores(method, subset)
        if count := int(self.forgotten.sum()):
            warnings.warn(
                f"'cache forget' has erased {count:,} of the samples of {self.location}. Their scores are "
                f"left out, so the rest give other figures than {METRICS}. To make the two agree, remove "
                "that person from the source and run again.",
                skip_file_prefixes=(str(Path(__file__).parent),),
            )
        return stored

    def _scores_of_kind(self, kind: str, method: str | None, subset: str | None) -> da.Array:
        from periopipe.runs.labelled import scores_of_kind

        stored, figures = self._measured_scores(method, subset), self.metrics["methods"][self._named(method)]
        if subsets := figures.get("subsets"):
            figures = list(subsets.values())[self._pairing(subset)]
        return scores_of_kind(stored, kind, some_failed=figures["failed_comparisons"][kind] > 0)

    def _named(self, method: str | None) -> str:
        if method is None and len(self.methods) > 1:
            raise UserError(f"Name one of this run's methods with --method: {', '.join(self.methods)}.")
        if method is not None and method not in self.methods:
            raise UserError(f"This run has no method '{method}'. {suggestion(method, self.methods)}")
        return method or self.methods[0]

    def _pairing(self, subset: str | None) -> int:
        comparisons = self._index.comparisons
        names = [pairing.name for pairing in comparisons.pairings]
        if subset is None and comparisons.headline == "mean" and len(names) > 1:
            raise UserError(f"This run has several subsets. Name one with --subset: {', '.join(names)}.")
        if subset is not None and subset not in names:
            raise UserError(f"This run has no subset '{subset}'. {suggestion(subset, names)}")
        return names.index(subset) if subset else 0
