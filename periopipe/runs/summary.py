"""`metrics.json`: the headline figures."""

import json
from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from typing import Any

from periopipe import __version__
from periopipe.covariates.findings import Breakdown, CovariateResult
from periopipe.metrics.failures import failure_rates
from periopipe.metrics.measurement import difference, rate_key
from periopipe.results import MethodResult, Results
from periopipe.runs.folder import FORMAT, METRICS


def write_metrics(results: Results, folder: Path) -> dict[str, Any]:
    metrics = {
        "format": FORMAT,
        "periopipe": __version__,
        "title": results.title,
        "synthetic": results.synthetic,
        "protocol": results.protocol,
        "samples": _sample_counts(results),
        "methods": {name: _method_entry(method, results) for name, method in results.methods.items()},
        "differences": _differences(results),
        "correlations": results.correlations and asdict(results.correlations),
        "stages": {
            name: asdict(work) | {"seconds": round(work.seconds, 3)} for name, work in results.stages.items()
        },
        "notes": list(results.notes),
    }
    text = json.dumps(metrics, indent=1, allow_nan=False)
    (folder / METRICS).write_text(text + "\n", encoding="utf-8")
    return json.loads(text)


def _sample_counts(results: Results) -> dict[str, Any]:
    if results.samples is None:
        return {"total": None, "failed": None}
    statuses = results.samples["status"]
    reasons = statuses[statuses != "ok"].value_counts()
    counts = {
        "total": len(statuses),
        "failed": int(reasons.sum()),
        "reasons": {str(reason): int(count) for reason, count in reasons.items()},
        "duplicates": int((results.samples["duplicate_of"] != "").sum()),
    }
    if results.attempts:
        rates = failure_rates(**results.attempts)
        counts |= {**results.attempts, "fte": rates["fte"], "fta": rates["fta"]}
    return counts


def _method_entry(method: MethodResult, results: Results) -> dict[str, Any]:
    entry = method.measurement.headline()
    if results.attempts:
        entry["system_rates_at_fmr"] = {
            rate_key(target): failure_rates(
                **results.attempts, fmr=point.false_positive.value, fnmr=point.false_negative.value
            )
            for target, point in method.measurement.at_fmr.items()
        }
    if method.subsets:
        entry["subsets"] = {name: subset.headline() for name, subset in method.subsets.items()}
    return entry | (_breakdown_entries(method.breakdown) if method.breakdown else {})


def _breakdown_entries(breakdown: Breakdown) -> dict[str, Any]:
    line = breakdown.calibration
    return {
        "calibration": line and {"slope": line.slope, "offset": line.offset},
        "cllr": line and line.cllr,
        "min_cllr": line and line.min_cllr,
        "covariates": {each.name: _covariate_entry(each) for each in breakdown.covariates},
    }


def _covariate_entry(covariate: CovariateResult) -> dict[str, Any]:
    terms = [
        {
            "level": term.level,
            "alone": term.alone.value,
            "alone_ci": term.alone.interval,
            "adjusted": term.adjusted.value,
            "adjusted_ci": term.adjusted.interval,
        }
        for term in covariate.terms
    ]
    return {
        "origin": covariate.origin,
        "demographic": covariate.demographic,
        "has_effect": covariate.has_effect,
        "p_value": covariate.p_value,
        "differential": covariate.differential and asdict(covariate.differential),
        "baseline": covariate.baseline if terms else None,
        "terms": terms,
    }


def _differences(results: Results) -> list[dict[str, Any]]:
    return [
        {"method": first, "minus": second, **difference(a.measurement, b.measurement)}
        for (first, a), (second, b) in combinations(results.methods.items(), 2)
    ]
