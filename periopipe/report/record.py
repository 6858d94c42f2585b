"""All that a report shows, with no one named. A run keeps it, to be redrawn without its cache."""

import functools
import json
import platform
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any

import xxhash
from pydantic import ConfigDict, TypeAdapter

from periopipe.covariates.findings import Breakdown, Correlations
from periopipe.errors import UserError
from periopipe.metrics.estimates import Estimate, WorstPairs, no_floats
from periopipe.metrics.measurement import Measurement
from periopipe.report.privacy import Redactor
from periopipe.results import MethodResult, Results, StageWork
from periopipe.runs.folder import RECORD

FORMAT = 1

_LIBRARIES = ("periopipe", "numpy", "numba", "opencv-contrib-python-headless", "dask", "zarr", "pyarrow")


@dataclass(frozen=True, kw_only=True)
class MethodRecord:
    description: str
    measurement: Measurement
    subsets: dict[str, Measurement]
    breakdown: Breakdown | None
    attempts: dict[str, int] | None


@dataclass(frozen=True, kw_only=True)
class Record:
    __pydantic_config__ = ConfigDict(ser_json_inf_nan="constants")

    format: int = FORMAT
    title: str
    protocol: str
    synthetic: bool
    methods: dict[str, MethodRecord]  # by rising EER
    notes: list[str]
    correlations: list[Correlations]  # one for each run that has several methods
    samples: int | None = None  # None for score files
    failures: dict[str, int] = field(default_factory=dict)  # samples, by reason
    copies: int = 0
    samples_key: str = ""  # equal in two runs that used the same files for the same people
    pairing_key: str = ""  # equal in two runs whose protocols have the same settings and roles
    stages: dict[str, StageWork] = field(default_factory=dict)
    versions: list[tuple[str, str]] = field(default_factory=list)
    settings: list[tuple[str, str]] = field(default_factory=list)

    @property
    def measurements(self) -> dict[str, Measurement]:
        return {name: method.measurement for name, method in self.methods.items()}

    @property
    def breakdowns(self) -> dict[str, Breakdown]:
        return {name: method.breakdown for name, method in self.methods.items() if method.breakdown}


def ranked(methods: Mapping[str, Any]) -> dict[str, Any]:
    """Methods by the rising EER of their `measurement`; those without one come last."""
    rates = {name: method.measurement.eer.value for name, method in methods.items()}
    return {
        name: methods[name] for name in sorted(rates, key=lambda name: (rates[name] is None, rates[name]))
    }


def names_key(names: Iterable[str]) -> str:
    return xxhash.xxh3_128_hexdigest("\0".join(names).encode(errors="surrogatepass"))


def record_of(results: Results) -> Record:
    samples, redactor, people = results.samples, Redactor(), ""
    of_samples: dict[str, Any] = {}
    if samples is not None:
        paths, subjects = samples["path"].tolist(), samples["subject"].tolist()
        redactor, people = Redactor(paths, set(subjects)), names_key(sorted(set(subjects)))
        statuses = samples["status"].value_counts().to_dict()
        roles = samples["role"].tolist() if "role" in samples else []
        of_samples = {
            "samples": len(samples),
            "failures": {str(status): n for status, n in statuses.items() if status != "ok" and n},
            "copies": int(samples["duplicate_of"].ne("").sum()),
            "samples_key": names_key([*paths, *subjects, *samples["status"].tolist()]),
            "pairing_key": names_key([repr(results.settings.get("protocol")), *roles]),
        }
    title, protocol = redactor.prose([results.title, results.protocol])
    methods = ranked(results.methods)
    descriptions = redactor.prose([method.description for method in methods.values()])
    return Record(
        title=title,
        protocol=protocol,
        synthetic=results.synthetic,
        methods={
            name: MethodRecord(
                description=description,
                measurement=_of_named_people(method, people),
                subsets={subset: _headline_only(found) for subset, found in method.subsets.items()},
                breakdown=method.breakdown and _shareable(method.breakdown, redactor),
                attempts=dict(results.attempts) if results.attempts else None,
            )
            for (name, method), description in zip(methods.items(), descriptions, strict=True)
        },
        notes=redactor.notes(results.notes),
        correlations=[results.correlations] if results.correlations else [],
        stages=dict(results.stages),
        versions=[("Python", platform.python_version()), *_library_versions()],
        settings=_settings(results.settings, redactor),
        **of_samples,
    )


def write_record(record: Record, folder: Path) -> None:
    # The standard library's writer, unlike pydantic's, takes file names that are not valid Unicode.
    (folder / RECORD).write_text(json.dumps(_adapter().dump_python(record)), encoding="ascii")


def read_record(folder: Path, shown_as: str) -> Record:
    try:
        stored = json.loads((folder / RECORD).read_bytes())
        if stored["format"] != FORMAT:
            raise UserError(
                f"{shown_as}/{RECORD} has format {stored['format']}; this periopipe reads format {FORMAT}."
            )
        return _adapter().validate_python(stored)
    except OSError, ValueError, KeyError, TypeError:
        raise UserError(f"{shown_as} has no readable {RECORD}. Make the run again.") from None


@functools.cache
def _adapter() -> TypeAdapter[Record]:
    return TypeAdapter(Record)


def _of_named_people(method: MethodResult, people: str) -> Measurement:
    """Two runs can number as many people, and yet hold other people."""
    found = method.measurement
    resampling = f"{found.resampling}/{people}" if found.resampling and people else found.resampling
    return replace(found, resampling=resampling, worst=WorstPairs())


def _headline_only(found: Measurement) -> Measurement:
    kept = {name: _without_replicates(getattr(found, name)) for name in ("eer", "at_fmr", "ranks")}
    return Measurement(genuine=found.genuine, impostor=found.impostor, **kept)


def _without_replicates(value: Any) -> Any:
    if isinstance(value, Estimate):
        return Estimate(value.value, value.interval)
    if isinstance(value, dict):
        return {key: _without_replicates(each) for key, each in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: _without_replicates(getattr(value, f.name)) for f in fields(value)})
    return value


def _shareable(breakdown: Breakdown, redactor: Redactor) -> Breakdown:
    """A column of the source can hold people's names or files, and so can its levels."""
    levels = list(dict.fromkeys(cell.level for each in breakdown.covariates for cell in each.levels))
    pairs = enumerate(zip(levels, redactor.notes(levels), strict=True), 1)
    hidden = {level: f"[hidden {number}]" for number, (level, shown) in pairs if shown != level}

    def renamed(found: Any, *names: str) -> Any:
        return replace(
            found, **{name: hidden.get(getattr(found, name), getattr(found, name)) for name in names}
        )

    covariates = tuple(
        replace(
            renamed(each, "baseline"),
            levels=tuple(renamed(cell, "level", "reference_level") for cell in each.levels),
            crossed=tuple(renamed(cell, "level", "reference_level") for cell in each.crossed),
            terms=tuple(renamed(term, "level") for term in each.terms),
        )
        if hidden
        else each
        for each in breakdown.covariates
    )
    return Breakdown(
        threshold=breakdown.threshold,
        symmetric=breakdown.symmetric,
        covariates=covariates,
        zoo=replace(breakdown.zoo, sample=no_floats()),
        calibration=breakdown.calibration,
    )


@functools.cache
def _library_versions() -> list[tuple[str, str]]:
    return [
        (name, found.version) for name in _LIBRARIES for found in islice(metadata.distributions(name=name), 1)
    ]


def _settings(settings: Mapping[str, Any], redactor: Redactor) -> list[tuple[str, str]]:
    """A line for each group of settings, such as ("protocol", "folds: 2; seed: 0")."""
    leaves = list(_leaves(settings, ()))
    groups: dict[str, dict[str, list[str]]] = {}
    for (keys, _), value in zip(leaves, redactor.values([value for _, value in leaves]), strict=True):
        group, name = (".".join(keys[:-1]), f"{keys[-1]}: ") if len(keys) > 1 else (keys[0], "")
        groups.setdefault(group, {}).setdefault(name, []).append(value)
    return [
        (group, "; ".join(name + ", ".join(values) for name, values in members.items()))
        for group, members in groups.items()
    ]


def _leaves(setting: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(setting, Mapping):
        for key, inner in setting.items():
            yield from _leaves(inner, (*keys, str(key)))
    elif isinstance(setting, list | tuple):
        for number, item in enumerate(setting, 1):
            yield from _leaves(item, (*keys, str(number)) if isinstance(item, Mapping) else keys)
    elif setting is not None:
        yield keys, str(setting)
