"""The Python calls behind the commands."""

from __future__ import annotations  # or else inspect.signature fails on types that are imported late

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from periopipe.errors import UserError
from periopipe.flows.embedded import EmbeddedServer, server_unless_named
from periopipe.runs.run import Run, open_run

if TYPE_CHECKING:
    from periopipe.experiment import Experiment
    from periopipe.methods.method import Method
    from periopipe.pipeline.plan import Plan

PathLike = str | os.PathLike[str]
Written = str | Mapping[str, Any]  # a name, or settings as in an experiment file


class RunSettings(TypedDict, total=False):
    """The keys of an experiment file. They override the file's own, where the source is one."""

    methods: Written | Method | Sequence[Written | Method] | None
    embeddings: PathLike | None
    metric: str | None
    fuse: Written | None
    protocol: Written | None
    learning_folds: int | None
    eyes: Literal["both", "left", "right"] | None
    locator: Written | None
    quality: Mapping[str, Any] | None
    measure: Mapping[str, Any] | None
    covariates: str | Sequence[str] | None
    thresholds_from: PathLike | None
    reader: str | None
    pattern: str | None
    side: str | None
    frames: int | None
    keep_scores: bool | None
    out: PathLike | None
    cache: PathLike | None
    workers: int | None
    scheduler: str | None
    slurm: Mapping[str, Any] | None
    prefect: bool | None
    block_size: int | None


def run(source: PathLike, *, progress: bool = False, **settings: Unpack[RunSettings]) -> Run:
    """Evaluate an experiment file, a catalog name, a folder or a manifest.

    Raises UserError, with the cause, for anything that the caller can mend.
    """
    # The server takes longest to start, so it starts before even the settings are read.
    with server_unless_named(wanted=settings.get("prefect") is not False) as server:
        experiment = _experiment(source, settings)
        if server and not experiment.prefect:
            server.close()
        return run_experiment(experiment, server, progress=progress)


def run_experiment(experiment: Experiment, server: EmbeddedServer | None, *, progress: bool) -> Run:
    from periopipe.pipeline.preparation import prepared
    from periopipe.pipeline.stages import run_stages

    with prepared(experiment, progress=progress) as state:
        if experiment.prefect:
            from periopipe.flows.launch import launch

            launch(state, server)
        else:
            run_stages(state)
    return open_run(state.out)


def plan(source: PathLike, *, progress: bool = False, **settings: Unpack[RunSettings]) -> Plan:
    """What `run` would do: pairs, disk, memory and what is cached. `Plan.check` raises if it cannot fit."""
    from periopipe.pipeline.preparation import dry_run

    return dry_run(_experiment(source, settings), progress=progress)


def demo(*, progress: bool = False, **settings: Unpack[RunSettings]) -> Run:
    """Render a small synthetic set, and evaluate three methods and their fusion on it. Downloads nothing."""
    from periopipe.runs.folder import check_destination
    from periopipe.synthetic import synthesise

    if "://" in str(settings.get("out")):
        raise UserError("The demo renders its images into its own folder, which must be on a disk.")
    out = Path(settings.get("out") or "periopipe-demo")
    check_destination(out)
    manifest = synthesise(out / "synthetic-eyes", people=40, images=12)
    chosen: RunSettings = {
        "methods": ["miller", "park-hog", "park-lbp"],
        "fuse": "sum",
        **settings,
        "out": out,
    }
    return run(manifest, progress=progress, **chosen)


def _experiment(source: PathLike, settings: RunSettings) -> Experiment:
    from periopipe.experiment import Experiment

    return Experiment.load(source, **settings)
