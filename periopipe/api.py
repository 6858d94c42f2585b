"""The Python calls behind the commands."""

from __future__ import annotations  # or else inspect.signature fails on types that are imported late

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from periopipe.errors import UserError
from periopipe.flows.embedded import EmbeddedServer, server_unless_named
from periopipe.runs.run import Run, open_run

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from pandas import DataFrame

    from periopipe.experiment import Experiment
    from periopipe.methods.method import Method
    from periopipe.pipeline.plan import Plan

PathLike = str | os.PathLike[str]
Written = str | Mapping[str, Any]  # a name, or settings as in an experiment file


class RunSettings(TypedDict, total=False):
    """The keys of an experiment file. They override the file's own, where the source is one."""

    methods: Written | Method | Sequence[Written | Method] | None
    embeddings: PathLike | ArrayLike | None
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


def run(source: PathLike | DataFrame, *, progress: bool = False, **settings: Unpack[RunSettings]) -> Run:
    """Evaluate an experiment file, a catalog name, a folder or a manifest, which may be a DataFrame.

    The settings are the keys of an experiment file (docs/experiments.md), and override its own.

    methods: names or recipes, by default "texture". `periopipe methods` lists them.
    embeddings: your own features, as a .npy file or an array with a row for each row of the manifest.
    metric: compares the embeddings: "cosine" (the default), "euclidean", "manhattan" or "chi2".
    fuse: adds the methods' fusion: "sum", "max", "product", "logistic" or "mlp".
    protocol: which pairs are compared, by default the database's own or all.
    learning_folds: into how many folds people are split for learning: 3, 5 (the default), 7 or 9.
    eyes: "both" (the default), "left" or "right".
    locator: what finds the eyes where no landmarks are given.
    quality: limits on size, sharpness and more, beyond which a sample fails.
    measure: a dictionary of fmr_targets, ranks, fpir_targets, thresholds and seed.
    covariates: the columns to break the errors down by, by default all that suit.
    thresholds_from: a run on development data, whose thresholds are applied to this one.
    reader, pattern, side, frames: how to read the source, where its layout does not say.
    keep_scores: False gives the same figures without storing the score matrix.
    out: the folder for the results, by default under periopipe-runs.
    cache: where crops, templates and scores are kept.
    workers, scheduler, slurm: a number of local processes, a Dask cluster's address, or SLURM jobs.
    prefect: False runs the same stages without a Prefect server.
    block_size: the samples along a side of a block of scores. Lower it to save memory.
    progress: shows progress bars.

    Raises UserError, with the cause, for anything that the caller can mend.
    """
    # The server takes longest to start, so it starts before even the settings are read.
    with (
        server_unless_named(wanted=settings.get("prefect") is not False) as server,
        _experiment(source, settings, for_workers=True) as experiment,
    ):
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


def plan(source: PathLike | DataFrame, *, progress: bool = False, **settings: Unpack[RunSettings]) -> Plan:
    """What `run` would do: pairs, disk, memory and what is cached. `Plan.check` raises if it cannot fit."""
    from periopipe.pipeline.preparation import dry_run

    with _experiment(source, settings, for_workers=False) as experiment:
        return dry_run(experiment, progress=progress)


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


@contextmanager
def _experiment(source: object, settings: RunSettings, *, for_workers: bool) -> Iterator[Experiment]:
    from periopipe.experiment import IN_MEMORY, Experiment, held_in_memory
    from periopipe.memory import saved

    held = held_in_memory(source, settings)
    named: dict[str, Any] = {"source": source, **settings, **dict.fromkeys(held, IN_MEMORY)}
    with saved(Experiment.load(**named), held, for_workers=for_workers) as experiment:
        yield experiment
