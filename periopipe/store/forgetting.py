"""Erase one person from a store and from its runs' folders, and keep everyone else's results.

Whatever held the person is written again without them under a new name, since a name fixes its content.
The record of whose the samples are goes last, so an interrupted erasure can be repeated.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from periopipe.errors import UserError
from periopipe.runs.erasing import erase_from_run
from periopipe.runs.folder import holds_run
from periopipe.settings import suggestion
from periopipe.store.arrays import write_array
from periopipe.store.files import read_table, remove, remove_all
from periopipe.store.inventory import ARRAY_SHELVES, Entry, entries
from periopipe.store.keys import key_of, sample_of
from periopipe.store.ledger import read_records
from periopipe.store.manifests import erase_from_manifest, own_manifests
from periopipe.store.panels import block_url, panels_of
from periopipe.store.shelf import Shelf
from periopipe.store.store import Store

Flags = NDArray[np.bool_]

_MADE_FROM_IMAGES = {("observations", "parquet"), *((section, "zarr") for section in ARRAY_SHELVES)}


@dataclass
class Forgotten:
    sources: list[str]  # where the images still are
    samples: int
    other_names: dict[str, list[str]] = field(default_factory=dict)  # by source, for the same samples
    erased: Counter[str] = field(default_factory=Counter)  # by section: items, or for scores blocks
    models: Counter[str] = field(default_factory=Counter)  # by title: those that learned from the person
    runs: list[str] = field(default_factory=list)
    missing_runs: list[str] = field(default_factory=list)
    manifests: list[Path] = field(default_factory=list)  # periopipe's own, that listed the person


def forget(store: Store, subject: str, *, sources: Sequence[str] = (), runs: Sequence[str] = ()) -> Forgotten:
    """`sources` says which of several people of that name is meant; `runs` are moved or copied folders."""
    found = _samples_of(store, subject, sources)
    keys = set().union(*found.values())
    for folder in runs:
        if not holds_run(folder):
            raise UserError(f"{folder} is not a run's folder.")
    done = Forgotten([], len(keys))
    listed = entries(store)
    # Nothing says whom an interrupted write holds.
    for entry in listed:
        if entry.kind == "partial":
            remove(entry.url)
    _erase_scores(store, listed, keys, done)
    for entry in listed:
        if (entry.section, entry.kind) in _MADE_FROM_IMAGES:
            done.erased[entry.section] += _erase_segment(entry, keys)
        elif entry.kind == "parquet" and entry.section == "lineage":
            _erase_model(store, entry, keys, done)
    _erase_from_runs(store, subject, keys, runs, done)
    _erase_from_sources(store, subject, keys, done)
    for entry in listed:
        if entry.kind == "parquet" and entry.section in (*ARRAY_SHELVES, "panels", "subjects"):
            _erase_segment(entry, keys)
    return done


def _labels(store: Store) -> Iterator[tuple[str, str, str]]:
    """Each sample's key, person and source."""
    for table in Shelf(store.place("subjects")).tables().values():
        yield from zip(*(table[name].to_pylist() for name in ("key", "subject", "source")), strict=True)


def _samples_of(store: Store, subject: str, sources: Sequence[str]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    names = set()
    for key, name, source in _labels(store):
        names.add(name)
        if name == subject:
            found.setdefault(source, set()).add(key)
    if not found:
        hint = suggestion(subject, names)
        raise UserError(
            f"The cache at {store.url} holds nobody called '{subject}'. {hint * hint.startswith('Did')}"
        )
    listing = "".join(f"\n  {source} ({len(keys):,} samples)" for source, keys in sorted(found.items()))
    if unknown := [source for source in sources if source not in found]:
        raise UserError(f"'{subject}' is not in {unknown[0]}, but in:{listing}")
    # Sources that share a sample under one name mean one person, as after a folder was moved.
    if not sources and not any(all(ours & theirs for theirs in found.values()) for ours in found.values()):
        raise UserError(
            f"Several sources have someone called '{subject}'. Give --source for each that you mean:{listing}"
        )
    return {source: found[source] for source in sources or found}


def _others(table: pa.Table, keys: set[str]) -> Flags:
    return np.array([sample_of(key) not in keys for key in table["key"].to_pylist()], bool)


def _erase_segment(entry: Entry, keys: set[str]) -> int:
    """How many items the person had in this array or table. A damaged one may hold them, so it goes too."""
    table = read_table(entry.table_url)
    if table is None:
        remove_all(entry.url)
        return 0
    others = _others(table, keys)
    if others.all():
        return 0
    shelf, rest = Shelf(entry.folder), table.filter(others)
    kept = rest["key"].to_pylist()
    if kept and entry.kind == "zarr" and (values := entry.values()) is not None:
        shelf.put_arrays(kept, values[others], "eye")
    elif kept and entry.section in ("observations", "subjects"):
        labelled = key_of(entry.name, sorted(keys)) if entry.section == "subjects" else None
        shelf.put_table(kept, {name: rest[name] for name in rest.column_names[1:]}, name=labelled)
    remove_all(entry.url)
    return len(table) - len(rest)


def _erase_scores(store: Store, listed: list[Entry], keys: set[str], done: Forgotten) -> None:
    shelf = Shelf(store.place("panels"))
    successors: dict[str, tuple[str, Flags]] = {}
    for name, table in shelf.tables().items():
        others = _others(table, keys)
        rest = table["key"].filter(others).to_pylist()
        successors[name] = key_of(*rest), others
        if rest and not others.all():
            shelf.put_table(rest, {})
    for entry in listed:
        if entry.section != "scores" or entry.kind != "zarr":
            continue
        first, second = (successors.get(panel) for panel in panels_of(entry.name))
        if first and second:
            if first[1].all() and second[1].all():
                continue
            if first[1].any() and second[1].any() and (scores := entry.values()) is not None:
                url = block_url(entry.folder, first[0], second[0])
                write_array(url, scores[np.ix_(first[1], second[1])], ("row", "column"))
        remove_all(entry.url)
        done.erased["scores"] += 1


def _erase_model(store: Store, entry: Entry, keys: set[str], done: Forgotten) -> None:
    """A model can hold the templates that it was fitted on, so it goes too."""
    table = read_table(entry.url)
    if table is None or not _others(table, keys).all():
        remove(store.place("models", entry.name))
        remove(entry.url)
        done.models["unknown" if table is None else table["title"][0].as_py()] += 1


def _erase_from_runs(
    store: Store, subject: str, keys: set[str], also: Sequence[str], done: Forgotten
) -> None:
    records = {url: record for url, record in read_records(store.place("runs")).items() if record}
    involved = {url: record for url, record in records.items() if not keys.isdisjoint(record.keys)}
    # A measurement lists the worst pairs with their scores.
    innocent = {use for url, record in records.items() if url not in involved for use in record.uses}
    for entry in entries(store, "measurements"):
        if entry.shelf not in innocent:
            remove(entry.url)
    for folder in dict.fromkeys([*(record.folder for record in involved.values()), *also]):
        if not holds_run(folder):
            if any(record.finished and record.folder == folder for record in involved.values()):
                done.missing_runs.append(folder)
        elif erase_from_run(folder, subject, keys):
            done.runs.append(folder)
    for url, record in involved.items():
        panels = ([row for row in panel if record.keys[row] not in keys] for panel in record.panels)
        others = ["" if key in keys else key for key in record.keys]
        replace(record, keys=others, panels=list(filter(None, panels))).write(url)


def _erase_from_sources(store: Store, subject: str, keys: set[str], done: Forgotten) -> None:
    """Periopipe's own manifests lose their rows. The user's sources are only named."""
    names: dict[str, set[str]] = {}
    for key, name, source in _labels(store):
        if key in keys:
            names.setdefault(source, set()).add(name)
    image_folders: set[str] = set()
    for source, called in sorted(names.items()):
        manifests = own_manifests(source)
        for file in manifests:
            if folders := erase_from_manifest(file, called):
                done.manifests.append(file)
                image_folders |= folders
        if not manifests:
            done.sources.append(source)
            if others := sorted(called - {subject}):
                done.other_names[source] = others
    done.sources = done.sources or sorted(image_folders)
