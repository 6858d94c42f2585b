"""A study from its request to its folder."""

from __future__ import annotations  # or else inspect.signature fails on types that are imported late

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from periopipe.errors import UserError
from periopipe.experiment import FUSION, Experiment
from periopipe.flows.embedded import server_unless_named
from periopipe.methods.method import Method
from periopipe.pipeline.preparation import prepared
from periopipe.pipeline.stages import run_stages
from periopipe.pipeline.stages.locate import locate
from periopipe.pipeline.state import RunState
from periopipe.runs.folder import default_destination
from periopipe.runs.run import Run, open_run
from periopipe.studies.factors import Factor, Level, factor_named, variant_name
from periopipe.studies.findings import Finding, compared_with_first, headline
from periopipe.studies.page import PAGE, TABLE, check_replaceable, write_study
from periopipe.studies.quality import quality_findings
from periopipe.studies.sides import as_single_eyes, check_single_eyes, note_origin, side_findings

if TYPE_CHECKING:
    from periopipe.api import PathLike, RunSettings


@dataclass(frozen=True)
class Study:
    """A finished study: `table` and `page` are files in `folder`, and `run` scored every level."""

    folder: Path
    findings: Sequence[Finding]
    run: Run

    def __repr__(self) -> str:
        return f"Study({str(self.folder)!r})"

    @property
    def table(self) -> Path:
        return self.folder / TABLE

    @property
    def page(self) -> Path:
        return self.folder / PAGE


@dataclass(frozen=True, kw_only=True)
class Request:
    factor: Factor
    levels: tuple[Level, ...]
    experiment: Experiment
    out: Path
    progress: bool

    @classmethod
    def of(
        cls, factor: str, levels: str | Sequence[Level] | None, experiment: Experiment, *, progress: bool
    ) -> Self:
        """Raises UserError for what can be known to be wrong before any image is read."""
        swept = factor_named(factor)
        chosen = swept.chosen(levels)
        if experiment.embeddings or experiment.thresholds_from:
            raise UserError(
                "A study makes its own scores from images: remove embeddings and thresholds_from."
            )
        if swept.name == "side":
            check_single_eyes(experiment)
        if swept.name == "quality" and not experiment.measure.fmr_targets:
            raise UserError(
                "A study of quality takes its threshold from the first of the fmr_targets. Give one."
            )
        if swept.changes is None and not experiment.keep_scores:
            raise UserError(f"A study of {swept.name} reads the run's scores: remove 'keep_scores: false'.")
        out = experiment.out or default_destination(f"{Path(experiment.source).stem}-{swept.name}")
        check_replaceable(out, swept)
        return cls(
            factor=swept, levels=chosen, experiment=experiment, out=Path(out).absolute(), progress=progress
        )

    @property
    def methods(self) -> tuple[Method, ...]:
        """The experiment's fusion is one more method, so that each level has a fusion of its own."""
        methods, fuse = self.experiment.methods, self.experiment.fuse
        if fuse is None:
            return methods
        words = fuse.in_words([method.name for method in methods])
        return *methods, Method(name=FUSION, description=words, parts=methods, fuse=fuse)


def study(
    factor: str,
    source: PathLike,
    *,
    levels: str | Sequence[Level] | None = None,
    progress: bool = False,
    **settings: Unpack[RunSettings],
) -> Study:
    """Sweep one factor over an experiment file, a catalog name, a folder or a manifest.

    The settings are those of `periopipe.run`. Raises UserError for anything that the caller can mend.
    """
    request = Request.of(factor, levels, Experiment.load(source, **settings), progress=progress)
    if not request.experiment.prefect:
        return conduct(request, run_stages)
    with server_unless_named() as server:
        from periopipe.flows.study import launch

        return launch(request, server)


def conduct(request: Request, evaluate: Callable[[RunState], None]) -> Study:
    """`evaluate` takes a prepared run through its stages."""
    factor, described = request.factor, None
    experiment = request.experiment.model_copy(update={"out": str(request.out / "run")})
    if factor.changes:
        variants = tuple(factor.variant(each, level) for each in request.methods for level in request.levels)
        experiment = experiment.model_copy(update={"methods": variants, "fuse": None})
    elif factor.name == "side":
        with prepared(experiment, progress=request.progress) as described:
            locate(described)
        experiment = as_single_eyes(described, request.out / "eyes")
    with prepared(experiment, progress=request.progress) as state:
        if described:
            note_origin(state, described)
        evaluate(state)
    run = open_run(state.out)
    findings = list(_findings(request, state, run))
    write_study(request.out, factor, findings, run, (described or state).dataset.title)
    return Study(request.out, findings, run)


def _findings(request: Request, state: RunState, run: Run) -> Iterator[Finding]:
    if request.factor.name == "side":
        yield from side_findings(state, run, request.levels)
    elif request.factor.name == "quality":
        yield from quality_findings(state, run, request.levels)
    else:
        for name in (method.name for method in request.methods):
            levels = {level: headline(state, variant_name(name, level)) for level in request.levels}
            yield from compared_with_first(request.factor.name, name, levels)
