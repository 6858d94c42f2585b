"""Results and plans as the terminal shows them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Table
from rich.text import Text

from periopipe.report.wording import covariate_name, listed, percent, printable, round_percentage
from periopipe.runs.folder import INSPECTION, REPORT

if TYPE_CHECKING:
    from periopipe.pipeline.plan import Plan

_TARGETS_SHOWN = 2
_EFFECTS_SHOWN = 6
_PIPED_WIDTH = 120


def print_table(head: Sequence[str], rows: Sequence[Sequence[str]], *, numeric: bool = True) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for number, title in enumerate(head):
        table.add_column(Text(title), justify="right" if number and numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    console.width = console.width if console.is_terminal else _PIPED_WIDTH
    console.print(table)


def print_summary(metrics: Mapping[str, Any], out: Path, shown_as: str | None = None) -> None:
    methods, samples = metrics["methods"], metrics["samples"]
    facts = ["SYNTHETIC data"] if metrics["synthetic"] else []
    if samples["total"] is not None:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in samples["reasons"].items())
        facts.append(
            f"{samples['total']:,} samples, {samples['failed']:,} failed" + f" ({reasons})" * bool(reasons)
        )
    pairs = {
        tuple(figures[kind] + figures["failed_comparisons"][kind] for kind in ("genuine", "impostor"))
        for figures in methods.values()
    }
    if len(pairs) == 1:
        facts.append("{:,} genuine and {:,} impostor pairs".format(*pairs.pop()))
    print(printable(f"{metrics['title']}: {'; '.join(facts)}"), end="\n\n")

    print_methods(methods)
    _print_subsets(methods)
    _print_fixed_thresholds(methods)
    _print_effects(methods)
    for note in metrics["notes"]:
        print(printable(f"Note: {note}"))
    print(f"\nReport: {shown_as or out}/{REPORT}")
    if (out / INSPECTION).exists():
        print(f"Crops and failures: {shown_as or out}/{INSPECTION}")


def print_methods(methods: Mapping[str, Any]) -> None:
    """From each method's entry in `metrics.json`."""
    targets = _shared_targets(methods, "fnmr_at_fmr")
    head = [
        "Method",
        "EER",
        "95% interval",
        *(f"FNMR at\nFMR {round_percentage(float(each))}%" for each in targets),
    ]
    rows = [_row(name, figures, targets) for name, figures in methods.items()]
    print_table([*head, "AUC", "Rank 1"], rows)
    if any(target in figures["unresolved_fmr"] for figures in methods.values() for target in targets):
        print("* There are too few impostor pairs to resolve this FMR.")
    _print_failed_comparisons(methods)
    _print_open_set(methods)


def print_plan(plan: Plan) -> None:
    print(f"Samples   {plan.samples:,} of {plan.people:,} people")
    print(printable(f"Protocol  {plan.protocol}"))
    print(printable(f"Methods   {', '.join(plan.methods)}"))
    print(
        f"Pairs     {plan.genuine + plan.impostor:,} ({plan.genuine:,} genuine, {plan.impostor:,} impostor)"
    )
    free = "" if plan.disk_free is None else f"; {decimal(plan.disk_free)} is free"
    print(f"Disk      {decimal(plan.disk)} more in {plan.cache}{free}")
    workers = f"with {plan.workers} workers" if plan.workers else "here"
    print(
        f"Memory    about {decimal(plan.memory)} {workers} ({decimal(plan.worker_memory)} a worker); "
        f"the limit is {decimal(plan.memory_limit)}\n"
    )
    units = {"locate": "samples", "extract": "samples", "match": "pairs"}
    rows = [
        [f"{name} ({units[name]})", f"{work.computed:,}", f"{work.reused:,}"]
        for name, work in plan.stages.items()
    ]
    print_table(["Stage", "To compute", "Cached"], rows)


def _shared_targets(methods: Mapping[str, Any], figure: str) -> list[str]:
    first = next(iter(methods.values()))[figure]
    return [each for each in first if all(each in own[figure] for own in methods.values())][:_TARGETS_SHOWN]


def _print_open_set(methods: Mapping[str, Any]) -> None:
    probed = {name: own for name, own in methods.items() if own["mated_probes"] and own["fnir_at_fpir"]}
    if not probed or not (targets := _shared_targets(probed, "fnir_at_fpir")):
        return
    head = ["Open set"]
    for target in targets:
        head += [f"FNIR at\nFPIR {round_percentage(float(target))}%", "95% interval"]
    rows = []
    for name, figures in probed.items():
        rows.append([name])
        for target in targets:
            rate = _rate(figures["fnir_at_fpir"][target]) + "*" * (target in figures["unresolved_fpir"])
            rows[-1] += [rate, _interval(figures["fnir_at_fpir_ci"][target])]
    print()
    print_table(head, rows)
    if any(target in figures["unresolved_fpir"] for figures in probed.values() for target in targets):
        print("* There are too few probes without a mate to resolve this FPIR.")


def _row(name: str, figures: Mapping[str, Any], targets: Sequence[str]) -> list[str]:
    at_fmr = (
        _rate(figures["fnmr_at_fmr"][each]) + "*" * (each in figures["unresolved_fmr"]) for each in targets
    )
    auc = "-" if figures["auc"] is None else f"{figures['auc']:.4f}"
    return [name, _rate(figures["eer"]), _interval(figures["eer_ci"]), *at_fmr, auc, _rate(figures["rank1"])]


def _print_failed_comparisons(methods: Mapping[str, Any]) -> None:
    whose: dict[str, list[str]] = {}
    for name, figures in methods.items():
        shares = [
            f"{failed:,} {kind} ({percent(failed / (failed + figures[kind]))})"
            for kind, failed in figures["failed_comparisons"].items()
            if failed
        ]
        if shares:
            whose.setdefault(listed(shares), []).append(name)
    for shares_in_words, names in whose.items():
        print(printable(f"Failed comparisons of {listed(names)}, which are in no rate: {shares_in_words}."))


def _print_effects(methods: Mapping[str, Any]) -> None:
    """Of the best method, labels first."""
    rated = [name for name, own in methods.items() if own.get("covariates") and own["eer"] is not None]
    if not rated:
        return
    best = min(rated, key=lambda name: methods[name]["eer"])
    covariates = methods[best]["covariates"]
    found = [(each["origin"], name) for name, each in covariates.items() if each["has_effect"]]
    found.sort(key=lambda each: each[0] not in ("label", "pair"))
    names = [covariate_name(name, origin) for origin, name in found]
    effects = listed(names, _EFFECTS_SHOWN) if names else "none found"
    print(printable(f"Covariates with an effect on {best} ({len(names)} of {len(covariates)}): {effects}."))


def _print_subsets(methods: Mapping[str, Any]) -> None:
    subsets = list(next(iter(methods.values())).get("subsets", {}))
    if subsets:
        print()
        rows = [
            [name, *(_rate(figures["subsets"][name]["eer"]) for figures in methods.values())]
            for name in subsets
        ]
        print_table(["EER by subset", *methods], rows)


def _print_fixed_thresholds(methods: Mapping[str, Any]) -> None:
    rows = [
        [name, rule, _rate(point["fmr"]), _rate(point["fnmr"])]
        for name, figures in methods.items()
        for rule, point in figures["at_threshold"].items()
    ]
    if rows:
        print()
        print_table(["Method", "Fixed threshold", "FMR", "FNMR"], rows)


def _interval(ends: Sequence[float] | None) -> str:
    return " to ".join(map(_rate, ends)) if ends else "-"


def _rate(rate: float | None) -> str:
    return "-" if rate is None else percent(rate)
