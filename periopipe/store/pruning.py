"""Remove from a store what none of its runs uses."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np

from periopipe.errors import UserError
from periopipe.runs.folder import holds_run
from periopipe.store.files import is_local, read_table, remove_all
from periopipe.store.inventory import Entry, entries
from periopipe.store.keys import sample_of
from periopipe.store.ledger import RunRecord, read_records
from periopipe.store.panels import PanelIndex, ScoreShelf, panels_of
from periopipe.store.shelf import Shelf
from periopipe.store.store import Store

# An unfinished run or file that is younger than this may still be at work.
AT_WORK = timedelta(days=1)


@dataclass(frozen=True)
class Pruned:
    released: list[RunRecord]
    removed: list[Entry]


def prune(
    store: Store, *, gone: bool = False, older_than: timedelta | None = None, dry_run: bool = False
) -> Pruned:
    """Every run is kept, except those whose folder is `gone` and those that are `older_than`, if asked."""
    # Listed before the runs are read: a run that starts in between has then written nothing that is listed.
    listed, now = entries(store), datetime.now(UTC)
    kept, released = [], {}
    for url, record in read_records(store.place("runs")).items():
        if record is None:
            raise UserError(
                f"{url} is damaged, so it is unknown what one run uses. 'periopipe cache verify' removes it; "
                "then run again each experiment whose scores you want to keep."
            )
        age = now - record.time
        is_old = older_than is not None and age > older_than
        if (record.finished or age > AT_WORK) and (is_old or (gone and not holds_run(record.folder))):
            released[url] = record
        else:
            kept.append(record)
    needs = _Needs(store, kept, now)
    removed = [entry for entry in listed if entry.url in released or not needs.includes(entry)]
    needs.keep_panels_of(entry for entry in set(listed).difference(removed) if entry.section == "scores")
    removed = [entry for entry in removed if entry.section != "panels" or entry.name not in needs.panels]
    if not dry_run:
        remove_entries(removed)
    return Pruned(list(released.values()), removed)


def remove_entries(removed: Collection[Entry]) -> None:
    for entry in removed:
        remove_all(entry.url)
    for folder in {entry.folder for entry in removed if "/" in entry.path}:
        if is_local(folder):
            with suppress(OSError):  # it is not empty
                Path(folder).rmdir()


class _Needs:
    def __init__(self, store: Store, runs: list[RunRecord], now: datetime) -> None:
        self._now = now
        self._users: dict[tuple[str, str], list[RunRecord]] = defaultdict(list)
        self._samples = cache(lambda shelf: {key for run in self._users[shelf] for key in run.keys})
        self._blocks: set[str] = set()
        self.panels: set[str] = set()
        shelves = cache(lambda name: ScoreShelf(store.place("scores", name)))
        for run in runs:
            index = PanelIndex(Shelf(store.place("panels")), run.keys)
            panels = [index.panel(np.array(samples, np.int32)) for samples in run.panels]
            self.panels.update(panel.name for panel in panels)
            for section, name in run.uses:
                self._users[section, name].append(run)
                for sides in combinations_with_replacement(panels, 2) if section == "scores" else ():
                    if block := shelves(name).find(*sides):
                        self._blocks.update(block.urls())

    def keep_panels_of(self, blocks: Iterable[Entry]) -> None:
        self.panels.update(panel for block in blocks for panel in panels_of(block.name))

    def includes(self, entry: Entry) -> bool:
        is_fresh = self._now - entry.changed < AT_WORK
        if entry.kind == "partial":
            return is_fresh
        if entry.section in ("runs", "subjects"):
            return True
        if entry.section == "lineage":
            return bool(self._users["models", entry.name])
        if entry.section == "panels":
            return False  # until a run or a block turns out to need it
        users = self._users[entry.shelf]
        if not users or entry.section in ("files", "models", "measurements"):
            return bool(users)
        if not all(run.finished for run in users):
            return True
        if entry.section == "scores":
            return entry.url in self._blocks
        table = read_table(entry.table_url)
        keys = [] if table is None else table["key"].to_pylist()
        return not self._samples(entry.shelf).isdisjoint(map(sample_of, keys))
