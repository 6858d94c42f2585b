"""What a run will compute, and whether it fits the disk and the memory, worked out before it starts."""

import math
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.filesize import decimal

from periopipe.datasets.embeddings import open_embeddings
from periopipe.errors import UserError
from periopipe.methods.method import Extractor
from periopipe.pipeline.people import choose_fallbacks
from periopipe.pipeline.scorers import Compared, Fitting, with_inputs
from periopipe.pipeline.scoring import Scoring
from periopipe.pipeline.stages.extract import extracted_samples, missing_crops, missing_templates, samples_in
from periopipe.pipeline.stages.locate import choose_pairs, read_observations
from periopipe.pipeline.state import RunState
from periopipe.pipeline.tasks.scores import PREPARED_BYTES
from periopipe.results import StageWork
from periopipe.store.files import is_local, sizes_below

_SCORE_BYTES = 4
# Resident memory of each process before it has any data, rounded up from measurements.
_DRIVER_BYTES = 500 * 10**6  # with the scheduler
_PREFECT_BYTES = 450 * 10**6
_WORKER_BYTES = 300 * 10**6
_DRIVER_BYTES_A_SAMPLE = 7000
_TALLY_BYTES = 30 * 10**6
_DRIVER_BYTES_A_TALLY = 15 * 10**6
_FITTING_COPIES = 2  # of the training templates as float32
_SPARE_BLOCKS = 4  # the second eye, the kinds, a transpose and the copy that is being written
# A step compares one feature of one pair. The limits are about two seconds of one core.
_STEPS_A_TALLIED_SCORE = 1000
_MOST_SLIGHT_STEPS = 10**11
_MOST_SLIGHT_BYTES = 500 * 10**6


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Pairs are counted as if every image not located yet will be usable. Sizes are in bytes."""

    samples: int
    people: int
    protocol: str
    methods: tuple[str, ...]
    genuine: int
    impostor: int
    blocks: int
    stages: dict[str, StageWork]  # to be computed, and found in the cache
    cache: str
    disk: int  # to be added to the cache
    disk_for_scores: int
    disk_free: int | None  # None for object storage
    workers: int | None  # None for an existing cluster
    memory: int  # of all processes on this machine
    worker_memory: int

    @property
    def has_work(self) -> bool:
        return any(work.computed for work in self.stages.values())

    @property
    def memory_limit(self) -> int:
        from distributed.system import MEMORY_LIMIT  # allows for a container's or a batch job's limit

        return MEMORY_LIMIT

    def check_disk(self) -> None:
        if self.disk_free is not None and self.disk > self.disk_free:
            raise _no_room(self.cache, self.disk, self.disk_for_scores, self.disk_free)

    def check(self) -> None:
        self.check_disk()
        if self.memory > self.memory_limit:
            advice = "Lower block_size in an experiment file, run fewer methods at once, or use --scheduler."
            if self.workers:
                fitting = self.workers - math.ceil((self.memory - self.memory_limit) / self.worker_memory)
                advice = f"Use --workers {fitting}." if fitting >= 1 else advice
            raise UserError(
                f"This run needs about {decimal(self.memory)} of memory, {decimal(self.worker_memory)} for "
                f"each worker, and the limit here is {decimal(self.memory_limit)}. {advice}"
            )


def refuse_hopeless(state: RunState) -> None:
    """A quick bound that reads no file, so that scores which can never fit are refused at once."""
    count, free = len(state.design.samples), _disk_free(state)
    methods = len(state.experiment.scored_names())
    if not state.experiment.keep_scores or free is None or count * count * methods * _SCORE_BYTES < free:
        return
    pairings = state.design.comparisons(np.ones(count, bool), np.arange(count)).pairings
    # A protocol may count both orders of a pair, which share one stored score.
    pairs = max(sum(pairing.count()) // (1 if pairing.symmetric else 2) for pairing in pairings)
    needed = pairs * methods * _SCORE_BYTES
    if needed > 2 * (free + sum(sizes_below(state.store.place("scores")).values())):
        raise _no_room(state.store.url, needed, needed, free)


def make_plan(state: RunState) -> Plan:
    experiment = state.experiment
    unlocated = read_observations(state)
    choose_pairs(state)
    choose_fallbacks(state)
    comparisons, state.scoring = state.comparisons, Scoring(state)
    layout, missing = state.scoring.layout, state.scoring.missing()
    unscored = layout.pairs(missing)
    for_scores = state.scoring.cells_to_store(missing) * _SCORE_BYTES * experiment.keep_scores
    templates = missing_templates(state)
    for_templates = sum(len(items) * _template_bytes(state, each) for each, items in templates.items())
    for_templates += sum(
        len(items) * math.prod(each.shape) for each, items in missing_crops(state, templates).items()
    )
    unextracted = samples_in(templates)
    worker_memory = _worker_memory(state)
    workers = state.cluster.local_workers
    driver_memory = (
        _DRIVER_BYTES + _DRIVER_BYTES_A_SAMPLE * len(state.keys) + _PREFECT_BYTES * experiment.prefect
    )
    driver_memory += _DRIVER_BYTES_A_TALLY * len(experiment.scored_names()) * len(comparisons.pairings)
    genuine, impostor = comparisons.pairings[0].count()
    return Plan(
        samples=len(state.keys),
        people=state.design.samples["subject"].nunique(),
        protocol=state.design.description,
        methods=tuple(experiment.scored_names()),
        genuine=genuine,
        impostor=impostor,
        blocks=len(layout.places),
        stages={
            "locate": StageWork(len(unlocated), state.located),
            "extract": StageWork(unextracted, extracted_samples(state) - unextracted),
            "match": StageWork(unscored, layout.pairs(layout.places) - unscored),
        },
        cache=state.store.url,
        disk=for_scores + for_templates,
        disk_for_scores=for_scores,
        disk_free=_disk_free(state),
        workers=workers or None,
        memory=driver_memory + workers * worker_memory,
        worker_memory=worker_memory,
    )


def is_slight(state: RunState, plan: Plan) -> bool:
    """Whether the run decodes and fits nothing, and ends before a cluster could start."""
    experiment, layout = state.experiment, state.scoring.layout
    if experiment.methods and plan.has_work:
        return False
    features = open_embeddings(experiment.embeddings).shape[1] if experiment.embeddings else 0
    tallied = sum(layout.cells(place) * len(numbers) for place, numbers in layout.pairings.items())
    steps = plan.stages["match"].computed * features + tallied * len(plan.methods) * _STEPS_A_TALLIED_SCORE
    return steps <= _MOST_SLIGHT_STEPS and plan.disk <= _MOST_SLIGHT_BYTES


def _template_bytes(state: RunState, extractor: Extractor | None) -> int:
    if extractor:
        return extractor.template_bytes()
    assert state.experiment.embeddings
    return 4 * open_embeddings(state.experiment.embeddings).shape[1]


def _worker_memory(state: RunState) -> int:
    """The larger of what a worker holds while it scores blocks and while it fits a model."""
    scorers, side = state.scoring.scorers, max(len(panel.samples) for panel in state.scoring.layout.panels)
    in_a_block = {each for name in scorers.names for each in with_inputs(scorers.of(name, 0, 0))}
    blocks = (len(in_a_block) + _SPARE_BLOCKS) * side * side * _SCORE_BYTES
    compared = [each for each in scorers.all() if isinstance(each, Compared)]
    sizes = {
        each.method: _template_bytes(state, each.method.extractor if each.method else None)
        for each in compared
    }
    # Two panels as packed for the kernel, at up to four bytes for each stored one, and one being packed.
    in_use = 3 * side * max(size * (4 if method else 1) for method, size in sizes.items())
    kept = min(PREPARED_BYTES, 2 * len(state.keys) * sum(sizes.values()))
    tallies = len(scorers.names) * len(state.comparisons.pairings) * _TALLY_BYTES
    fitting = max((_fitting_bytes(state, each.fitting) for each in compared if each.fitting), default=0)
    networks = sum(each.resident_bytes for each in {method.descriptor for method in sizes if method} if each)
    return _WORKER_BYTES + networks + kept + max(blocks + in_use + tallies, fitting)


def _fitting_bytes(state: RunState, fitting: Fitting) -> int:
    samples, method = len(fitting.training), fitting.method
    eyes = samples * (2 if state.has_faces and method.extractor.region.per_eye else 1)
    products = 4 * eyes * eyes if method.closed_set else 0  # an SVM holds those of every two gallery eyes
    return _FITTING_COPIES * samples * state.scoring.scorers.people.bytes_a_sample(method) + products


def _disk_free(state: RunState) -> int | None:
    if not is_local(state.store.url):
        return None
    folder = Path(state.store.url)
    return shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free


def _no_room(cache: str, needed: int, for_scores: int, free: int) -> UserError:
    advice = "Free some space, or put the cache on a larger disk with --cache."
    if needed - for_scores <= free:
        advice = (
            "Add --no-keep-scores, which gives the same figures without storing the scores, "
            "or put the cache on a larger disk with --cache."
        )
    return UserError(
        f"This run needs {decimal(needed)} of disk in {cache}, and {decimal(free)} is free. {advice}"
    )
