"""What an evaluation found, ready to be written as `metrics.json` and as pages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from periopipe.covariates.findings import Breakdown, Correlations
    from periopipe.metrics.measurement import Measurement


@dataclass
class StageWork:
    """How much of a stage was done now and how much was found in the store."""

    computed: int = 0
    reused: int = 0
    seconds: float = 0.0
    tasks: int = 0  # run on the cluster


@dataclass(frozen=True)
class MethodResult:
    description: str
    measurement: Measurement
    # The protocol's own sets of pairs where it has several: masks, probe sets, folds or splits.
    subsets: Mapping[str, Measurement] = field(default_factory=dict)
    # Covariates, errors by person, likely label errors and calibration. None for score files.
    breakdown: Breakdown | None = None


@dataclass(frozen=True, kw_only=True)
class Results:
    title: str
    protocol: str  # in words
    methods: Mapping[str, MethodResult]
    synthetic: bool = False
    notes: Sequence[str] = ()  # what a reader of the figures must know; may name files, never shows a person
    # The table of `samples.parquet`: `path`, `subject`, `side`, `role`, `status` (ok or a reason), `detail`,
    # `duplicate_of` (a path or ""), landmarks, quality and covariates. Its rows are the sample numbers.
    # None for score files.
    samples: pd.DataFrame | None = None
    # {"enrolments", "failed_enrolments", "probes", "failed_probes"}; None for score files.
    attempts: Mapping[str, int] | None = None
    stages: Mapping[str, StageWork] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    correlations: Correlations | None = None  # None with one method, and for score files
