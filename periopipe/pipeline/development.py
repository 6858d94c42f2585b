"""Thresholds that an earlier run chose on development data, to be applied to this one."""

from dataclasses import dataclass

from periopipe.errors import UserError
from periopipe.experiment import FUSION, Experiment
from periopipe.report.wording import unresolved_thresholds

# A threshold holds only for scores that were made in the same way.
_SHARED_SETTINGS = ("locator", "eyes", "metric", "fuse")


@dataclass(frozen=True)
class Development:
    thresholds: dict[str, dict[str, float]]  # by method, then by the rule that chose each
    subjects: frozenset[str]
    notes: list[str]


def read_development(experiment: Experiment) -> Development | None:
    if experiment.thresholds_from is None:
        return None
    from periopipe.runs.run import open_run

    run = open_run(experiment.thresholds_from)
    theirs, ours = run.settings, experiment.as_written()
    names = experiment.scored_names() + ([FUSION] if experiment.fuse else [])
    if absent := [name for name in names if name not in run.methods]:
        raise UserError(
            f"The development run {run.folder} has no method '{absent[0]}' to take thresholds from."
        )
    differing = [key for key in _SHARED_SETTINGS if key in ours and ours[key] != theirs.get(key)]
    differing += [method["name"] for method in ours["methods"] if method not in theirs["methods"]]
    if experiment.fuse and set(names) != set(run.methods):
        differing.append("methods")
    if differing:
        raise UserError(
            f"The settings of '{differing[0]}' differ from those in the development run {run.folder}, "
            "so its thresholds do not apply."
        )
    thresholds = {}
    unresolved: dict[str, None] = {}
    for name in names:
        figures = run.metrics["methods"][name]
        chosen = {"eer": figures["eer_threshold"]}
        chosen |= {f"fmr_{target}": value for target, value in figures["threshold_at_fmr"].items()}
        thresholds[name] = {rule: value for rule, value in chosen.items() if value is not None}
        unresolved |= dict.fromkeys(f"fmr_{target}" for target in figures["unresolved_fmr"])
    notes = [unresolved_thresholds(list(unresolved))] if unresolved else []
    return Development(thresholds, frozenset(run.samples["subject"]), notes)
