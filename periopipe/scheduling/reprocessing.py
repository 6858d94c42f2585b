"""Bring a scheduled experiment's published result up to date."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from periopipe import __version__
from periopipe.errors import PeriopipeError, UserError
from periopipe.experiment import Experiment
from periopipe.learning.fusion import FUSION_VERSION
from periopipe.pipeline.addresses import observation_shelf
from periopipe.pipeline.preparation import keyed, make_ready
from periopipe.pipeline.scoring import MEASURE_VERSION
from periopipe.pipeline.stages import run_stages
from periopipe.pipeline.state import RunState
from periopipe.runs.index import Index
from periopipe.runs.labelled import sample_labels
from periopipe.runs.run import Run, open_run
from periopipe.scheduling.history import History, Result
from periopipe.scheduling.regressions import Move, moves_between
from periopipe.store.keys import content_key, key_of
from periopipe.urls import check_reachable

TABLE_HEAD = ("Method", "Figure", "Before", "Now", "Moved")


class Regressed(PeriopipeError):
    """A result broke one of the experiment's rules."""


@dataclass(frozen=True)
class Outcome:
    result: Result
    folder: str
    is_news: bool  # False if this result was published already
    new_breaches: Sequence[str] = ()  # of rules that came after it was published

    def in_words(self) -> str:
        result = self.result
        if not self.is_news:
            return f"Nothing is new. The published result is still {self.folder}"
        changes = ", ".join(f"{count:,} {kind}" for kind, count in result.changes.items())
        methods = f" New or changed methods: {', '.join(result.changed_methods)}." * bool(
            result.changed_methods
        )
        return (
            f"Samples: {changes}.{methods} {'Published' if result.published else 'Held back'}: {self.folder}"
        )

    def table(self) -> list[list[str]]:
        return [
            [move.method, move.figure, _shown(move, move.before), _shown(move, move.now), _verdict(move)]
            for move in self.result.moves
        ]

    def raise_regressions(self) -> None:
        if self.new_breaches:
            raise Regressed(
                "The published result breaks a rule that was added or changed since: "
                f"{'; '.join(self.new_breaches)}. It stays published. "
                "To accept it, run 'periopipe schedule EXPERIMENT --once --accept'."
            )
        if not self.result.published:
            raise Regressed(
                f"The new result regressed, and was not published: {'; '.join(self.result.regressions)}. "
                "To publish it all the same, run 'periopipe schedule EXPERIMENT --once --accept'."
            )


def load_scheduled(file: str) -> Experiment:
    """Results go to the experiment's `out`, or else to `periopipe-runs/NAME` beside the file."""
    if not file.lower().endswith((".yaml", ".yml")):
        raise UserError("A schedule needs an experiment file (.yaml), with at least 'source: FOLDER'.")
    experiment = Experiment.load(file)
    if experiment.out:
        return experiment
    if "://" in file:
        raise UserError(f"{file} must say where its results go, with 'out'.")
    path = Path(file).absolute()
    return experiment.model_copy(update={"out": str(path.parent / "periopipe-runs" / path.stem)})


def reprocess(
    experiment: Experiment,
    *,
    accept: bool = False,
    progress: bool = False,
    evaluate: Callable[[RunState], None] = run_stages,
) -> Outcome:
    """With `accept`, a result is published, or passes from now on, even if it regressed."""
    assert experiment.out
    check_reachable(experiment.out)
    history = History(experiment.out)
    with history.turn() as name:
        published, newest = history.latest(), history.newest()
        with keyed(experiment.model_copy(update={"out": history.folder(name)}), progress=progress) as state:
            versions = _versions(state)
            inputs = _inputs(state, versions)
            if published and published.inputs == inputs:
                return _judged_again(published, experiment, history, accept=accept)
            if newest and newest.inputs == inputs:
                name = newest.name  # it was held back, and is only judged again
            else:
                make_ready(state)
                evaluate(state)
        run = open_run(history.folder(name))
        earlier = open_run(history.folder(published.name)) if published else None
        moves = moves_between(earlier.metrics if earlier else None, run.metrics)
        known = published.versions if published else versions
        result = Result(
            name=name,
            inputs=inputs,
            versions=versions,
            compared_with=published.name if published else None,
            changes=_changes(earlier, run),
            changed_methods=[method for method, key in versions.items() if known.get(method) != key],
            moves=moves,
            regressions=_breaches(experiment, moves),
            published=True,
        )
        result = replace(result, published=accept or not result.regressions)
        history.add(result)
        return Outcome(result, history.folder(name), is_news=True)


def _judged_again(published: Result, experiment: Experiment, history: History, *, accept: bool) -> Outcome:
    """The rules may have changed. The regressions that a published result lists are the accepted ones."""
    breaches = [each for each in _breaches(experiment, published.moves) if each not in published.regressions]
    if accept and breaches:
        published, breaches = replace(published, regressions=[*published.regressions, *breaches]), []
        history.add(published)
    return Outcome(published, history.folder(published.name), is_news=False, new_breaches=breaches)


def _breaches(experiment: Experiment, moves: Sequence[Move]) -> list[str]:
    return [breach for rule in experiment.regressions for breach in rule.breaches(moves)]


def _versions(state: RunState) -> dict[str, str]:
    landmarks = observation_shelf(state).url.rpartition("/")[2]
    return {method.name: key_of(landmarks, method) for method in state.experiment.methods}


def _inputs(state: RunState, versions: dict[str, str]) -> str:
    """Known before any image is decoded, so it stays the same however far an earlier run came."""
    experiment, samples = state.experiment, state.design.samples
    pairs = state.design.comparisons(np.ones(len(samples), bool), state.content)
    return key_of(
        [__version__, MEASURE_VERSION, FUSION_VERSION, versions, experiment.metric, experiment.fuse],
        experiment.as_written(),
        [state.keys, state.embeddings_key, content_key(state.dataset.samples.to_json().encode())],
        pairs.fingerprint(),
        state.development.thresholds if state.development else None,
    )


def _changes(earlier: Run | None, run: Run) -> dict[str, int]:
    before, now = _samples(earlier) if earlier else {}, _samples(run)
    return {
        "added": len(now.keys() - before.keys()),
        "changed": sum(before[label] != now[label] for label in now.keys() & before.keys()),
        "removed": len(before.keys() - now.keys()),
    }


def _samples(run: Run) -> dict[tuple[str, str], tuple[str, str]]:
    """By name and side: each sample's key and person. A person who was forgotten has left no key."""
    index, labels = Index(run.folder), sample_labels(run.samples)
    sides, subjects = (run.samples[column].tolist() for column in ("side", "subject"))
    return {
        (labels[row], sides[row]): (key, subjects[row])
        for row, key in zip(index.source_rows.tolist(), index.keys, strict=True)
        if key
    }


def _shown(move: Move, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.4f}" if move.figure in ("auc", "d_prime") else f"{value:.2%}"


def _verdict(move: Move) -> str:
    if move.before is None or move.now is None:
        return "-"
    if move.before == move.now:
        return "no"
    direction = "worse" if move.worse_than(move.before) > 0 else "better"
    if not move.interval:
        return direction
    return f"{direction}, {'beyond' if move.beyond_interval else 'within'} its interval"
