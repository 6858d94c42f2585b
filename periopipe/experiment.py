"""Everything that a run can be told, checked before any image is read."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from periopipe.datasets.options import SourceOptions
from periopipe.errors import UserError
from periopipe.imaging.locators import LOCATORS, AutoLocator, Locator
from periopipe.imaging.quality import QualityLimits
from periopipe.learning.fusion import FusionSettings
from periopipe.matching.comparators import COMPARATORS, Comparator
from periopipe.methods.method import Eyes, Method, check_fusion, listed
from periopipe.methods.recipes import DEFAULT_METHOD
from periopipe.metrics.options import MeasureOptions
from periopipe.pipeline.slurm import SlurmSettings
from periopipe.protocols import ProtocolSettings
from periopipe.scheduling.regressions import Regression
from periopipe.urls import refuse_credentials
from periopipe.yamlfiles import read_yaml

EMBEDDINGS = "embeddings"
FUSION = "fusion"
# What stands in the settings for a table or an array that a Python caller gave.
IN_MEMORY = "(given in memory)"

Location = Annotated[str, BeforeValidator(lambda at: os.fspath(at) if isinstance(at, os.PathLike) else at)]

_LOCATIONS = ("source", "embeddings", "thresholds_from", "out", "cache")
# These decide where and how the work is done. No figure depends on them.
_CLUSTERS = {"workers", "scheduler", "slurm"}
_EXECUTION = {"out", "cache", *_CLUSTERS, "prefect", "block_size", "regressions"}


class Experiment(SourceOptions):
    format: Literal[1] = 1
    source: Location = Field(min_length=1)
    protocol: ProtocolSettings = Field(default_factory=ProtocolSettings)
    locator: Annotated[Locator, LOCATORS] = Field(default_factory=AutoLocator)
    quality: QualityLimits = Field(default_factory=QualityLimits)
    eyes: Eyes = "both"
    methods: Annotated[tuple[Method, ...], BeforeValidator(listed)] = ()
    embeddings: Location | None = None
    metric: Annotated[Comparator, COMPARATORS] | None = None
    fuse: FusionSettings | None = None
    # Into how many folds people are split for learning, where there are no training rows.
    learning_folds: Literal[3, 5, 7, 9] = 5
    measure: MeasureOptions = Field(default_factory=MeasureOptions)
    # The columns to break the errors down by. None takes all that suit.
    covariates: Annotated[tuple[str, ...], BeforeValidator(listed)] | None = None
    thresholds_from: Location | None = None
    keep_scores: bool = True

    out: Location | None = None
    cache: Location | None = None
    workers: int | None = Field(None, ge=1, le=1024)
    scheduler: str | None = None
    slurm: SlurmSettings | None = None
    prefect: bool = True
    block_size: int = Field(2048, ge=1, le=16384)
    regressions: tuple[Regression, ...] = ()  # these fail a scheduled run
    _temporary: tuple[str, ...] = PrivateAttr(())  # the settings whose files do not outlast the run

    @model_validator(mode="before")
    @classmethod
    def _fill_defaults(cls, written: Any) -> Any:
        if not isinstance(written, Mapping):
            return written
        _refuse_credentials(written)
        if written.get("embeddings"):
            return {**written, "metric": written.get("metric") or "cosine"}
        return {**written, "methods": written.get("methods") or [DEFAULT_METHOD]}

    @model_validator(mode="after")
    def _check_agreement(self) -> Self:
        if self.metric and not self.embeddings:
            raise ValueError("a metric compares embeddings, and none are given. A method has its comparator")
        if sum(getattr(self, key) is not None for key in _CLUSTERS) > 1:
            raise ValueError("give either workers, for a local cluster, or an existing scheduler, or slurm")
        names = self.scored_names()
        for name, count in Counter([*names, FUSION]).items():
            if count > 1:
                raise ValueError(f"two methods would be called '{name}'")
        if self.fuse:
            check_fusion(self.fuse, self.methods, names)
        for rule in self.regressions:
            rule.check([*names, *([FUSION] if self.fuse else [])], self.measure)
        return self

    @classmethod
    def load(cls, source: str | os.PathLike[str], **overrides: object) -> Self:
        """From an experiment file or any other source. An override of None leaves its setting alone."""
        given = {key: value for key, value in overrides.items() if value is not None}
        for key, value in held_in_memory(source, given).items():
            raise UserError(
                f"Here '{key}' must be a path, not {type(value).__name__}. Save it, and give its name."
            )
        refuse_credentials(source := os.fspath(source))
        if not source.lower().endswith((".yaml", ".yml")):
            return cls.parse(_anchored({"source": source} | given, Path.cwd()), "Settings")
        written = read_yaml(source)
        if not isinstance(written, dict):
            raise UserError(f"{source}: expected settings such as 'source: FOLDER' and 'methods: [miller]'.")
        written = {key: value for key, value in written.items() if value is not None}
        if lost := [key for key, value in written.items() if value == IN_MEMORY and key not in given]:
            raise UserError(
                f"{source}: the run's {' and '.join(lost)} came from Python, and no copy was kept. "
                f"Repeat that call, or write a file's name in place of '{IN_MEMORY}'."
            )
        if given.keys() & _CLUSTERS:
            written = {key: value for key, value in written.items() if key not in _CLUSTERS}
        return cls.parse(_anchored(written, Path(source).parent) | _anchored(given, Path.cwd()), source)

    def reading(self, files: Mapping[str, str]) -> Self:
        """With temporary files for the settings that are `IN_MEMORY`. `as_written` does not name them."""
        experiment = self.model_copy(update=files)
        experiment._temporary = tuple(files)
        return experiment

    def scored_names(self) -> list[str]:
        """The methods that compare templates: all but the fusion."""
        return [method.name for method in self.methods] + ([EMBEDDINGS] if self.embeddings else [])

    def as_written(self) -> dict[str, Any]:
        """Every setting that a figure depends on, defaults included."""
        written = self.model_dump(mode="json", exclude=_EXECUTION, exclude_none=True)
        return written | dict.fromkeys(self._temporary, IN_MEMORY)


def held_in_memory(source: object, settings: Mapping[str, object]) -> dict[str, object]:
    """The inputs that are given as they are, and not by name."""
    inputs = {"source": source}
    if (embeddings := settings.get("embeddings")) is not None:
        inputs["embeddings"] = embeddings
    return {key: value for key, value in inputs.items() if not isinstance(value, str | os.PathLike)}


def _refuse_credentials(written: object) -> None:
    if isinstance(written, str):
        refuse_credentials(written)
    elif isinstance(written, Mapping | list | tuple):
        for each in written.values() if isinstance(written, Mapping) else written:
            _refuse_credentials(each)


def _anchored(settings: Mapping[str, object], folder: Path) -> dict[str, object]:
    """Make paths absolute, so that they mean the same on a worker and in the run's `experiment.yaml`."""
    anchored = dict(settings)
    for key in _LOCATIONS:
        written = settings.get(key)
        if not isinstance(written, str | os.PathLike) or written in ("", IN_MEMORY) or "://" in str(written):
            continue
        path = folder / Path(written).expanduser()
        if re.search("[\ud800-\udfff]", str(path)):
            raise UserError(f"The name {str(path)!a} is not valid UTF-8. Rename that file or folder.")
        if not path.exists():
            path = folder / Path(str(written).replace("\\", "/")).expanduser()
        # A source that is no path here may be a name in the catalog.
        if key != "source" or path.exists() or len(Path(written).parts) > 1:
            anchored[key] = os.path.abspath(path)  # noqa: PTH100 - `resolve` would rename a linked folder
    return anchored
