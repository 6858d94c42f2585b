"""Everything before the first stage: read the source, key the samples, and check that the run fits."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from periopipe.datasets.dataset import Dataset
from periopipe.datasets.embeddings import open_embeddings
from periopipe.datasets.options import SourceOptions
from periopipe.datasets.sources import open_dataset
from periopipe.errors import UserError
from periopipe.experiment import Experiment
from periopipe.locations import filesystem_of
from periopipe.pipeline.cluster import Cluster
from periopipe.pipeline.development import read_development
from periopipe.pipeline.plan import Plan, is_slight, make_plan, refuse_hopeless
from periopipe.pipeline.progress import Bars
from periopipe.pipeline.stages.fingerprint import fingerprint
from periopipe.pipeline.state import SOURCE_ROW, RunState
from periopipe.pipeline.tasks import images
from periopipe.pipeline.tasks.blocks import scan_blocks
from periopipe.pipeline.tasks.templates import copy_embeddings
from periopipe.pipeline.vetting import check_files
from periopipe.protocols import Design, design
from periopipe.runs.folder import check_destination, default_destination, located
from periopipe.store.files import exists
from periopipe.store.ledger import note_subjects
from periopipe.store.store import Store
from periopipe.urls import check_reachable, explaining_outages, refuse_credentials

MOST_SAMPLES = 5_000_000
_FILES_CHECKED = 4


@contextmanager
def prepared(experiment: Experiment, *, progress: bool) -> Iterator[RunState]:
    """A run that is ready for its stages. Its cluster ends with the block."""
    with keyed(experiment, progress=progress) as state:
        make_ready(state)
        yield state


@contextmanager
def keyed(experiment: Experiment, *, progress: bool) -> Iterator[RunState]:
    """A run whose samples have their keys, which is enough to tell whether anything is new."""
    state = _open(experiment, progress)
    check_destination(state.out)
    with explaining_outages(), closing(state.cluster):
        refuse_hopeless(state)
        state.store.create()
        if not state.cluster.local_workers:
            state.cluster.require(partial(check_files, _some_files(state)))
        with state.timing("fingerprint"):
            fingerprint(state)
        note_subjects(state.store, state.dataset.root, state.keys, state.design.samples["subject"].tolist())
        yield state


def make_ready(state: RunState) -> None:
    """Refuse a run that cannot fit, and begin to start the cluster if it is sure to be needed."""
    plan = make_plan(state)
    if state.cluster.is_default and is_slight(state, plan):
        plan.check_disk()
        state.cluster.keep_in_driver(copy_embeddings, scan_blocks)
        return
    plan.check()
    if plan.has_work:
        state.cluster.start()


def dry_run(experiment: Experiment, *, progress: bool) -> Plan:
    """Files are read to learn what is cached, but none is decoded and no cluster starts."""
    state = _open(experiment, progress)
    state.cluster.keep_in_driver(images.fingerprint)
    fingerprint(state)
    return make_plan(state)


def _open(experiment: Experiment, progress: bool) -> RunState:
    store = Store.at(experiment.cache)
    for location in (experiment.source, experiment.out or ""):
        check_reachable(location)
    options = SourceOptions(**{name: getattr(experiment, name) for name in SourceOptions.model_fields})
    dataset = open_dataset(experiment.source, options, need_paths=bool(experiment.methods))
    _check_size(dataset, experiment)
    for location in (dataset.root, *dataset.samples["path"].tolist()):
        refuse_credentials(location)
    numbered = replace(
        dataset, samples=dataset.samples.assign(**{SOURCE_ROW: np.arange(len(dataset.samples))})
    )
    return RunState(
        experiment=experiment,
        methods=experiment.methods,
        dataset=dataset,
        design=_design(_of_chosen_eyes(numbered, experiment), experiment),
        development=read_development(experiment),
        out=located(experiment.out or default_destination(dataset.name)),
        store=store,
        cluster=Cluster(
            store, workers=experiment.workers, scheduler=experiment.scheduler, slurm=experiment.slurm
        ),
        bars=Bars(shown=progress),
    )


def _some_files(state: RunState) -> list[str]:
    """A few that the driver can see. A worker that cannot would report every sample as missing."""
    urls = state.urls() if state.experiment.methods else []
    spread = urls[:: max(1, len(urls) // _FILES_CHECKED)]
    seen = list(filter(exists, spread)) or list(islice(filter(exists, urls), 1))
    return seen + ([state.experiment.embeddings] if state.experiment.embeddings else [])


def _of_chosen_eyes(dataset: Dataset, experiment: Experiment) -> Dataset:
    """An image of the other eye alone is no attempt that failed: it is not part of the experiment."""
    if experiment.eyes == "both":
        return dataset
    chosen = dataset.samples[dataset.samples["side"].isin([experiment.eyes, "both"])]
    if chosen.empty:
        raise UserError(f"'eyes' is {experiment.eyes}, and no image of {dataset.name} shows that eye.")
    return replace(dataset, samples=chosen.reset_index(drop=True))


def _design(dataset: Dataset, experiment: Experiment) -> Design:
    """A closed-set classifier needs a gallery. Where nothing names one, repeated splits make it."""
    protocol = experiment.protocol
    has_gallery = dataset.default_protocol or (dataset.samples["role"] == "gallery").any()
    if not protocol.name and not has_gallery and any(method.closed_set for method in experiment.methods):
        protocol = protocol.model_copy(update={"name": "splits"})
    return design(dataset, protocol)


def _is_manifest(source: str) -> bool:
    filesystem, path = filesystem_of(source)
    return bool(filesystem.isfile(path))


def _check_size(dataset: Dataset, experiment: Experiment) -> None:
    count = len(dataset.samples)
    if count > MOST_SAMPLES:
        raise UserError(f"{experiment.source} has {count:,} samples. The limit is {MOST_SAMPLES:,}.")
    if not experiment.embeddings:
        return
    if not _is_manifest(experiment.source):
        raise UserError(
            f"Embeddings need a manifest that says whose each row is, and {experiment.source} is not one. "
            "Write a CSV file with a 'subject' column, in the order of the rows."
        )
    if (rows := len(open_embeddings(experiment.embeddings))) != count:
        raise UserError(
            f"{experiment.embeddings} has {rows:,} rows, but {experiment.source} lists {count:,} samples. "
            "There must be one row for each, in the same order."
        )
