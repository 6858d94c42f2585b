"""The enrolled people: a file for each, and their templates in memory, ready to be searched."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from unicodedata import normalize

import numpy as np

from periopipe.errors import UserError
from periopipe.learning.normalising import Scores
from periopipe.recognition.charter import LOCK
from periopipe.recognition.searching import Batch
from periopipe.recognition.system import Enrolled, System
from periopipe.store.files import read_checked
from periopipe.store.keys import key_of
from periopipe.store.models import arrays_from, write_model

# People who are enrolled in a running process form a new batch. Past this many, all are read again as one.
_MOST_BATCHES = 32
# A folder's time is coarse on some disks, so a change this soon after the last one might not show in it.
_SETTLED_NANOSECONDS = 2 * 10**9


class Roll:
    def __init__(self, folder: Path, system: System) -> None:
        self._folder, self._system = folder, system
        self._batches: list[Batch] = []
        # For each file that was read: its inode, time and size then, and its samples' place.
        self._read: dict[str, tuple[tuple[int, ...], Batch, slice]] = {}
        self._listed_at: int | None = None

    def person(self, subject: str) -> Enrolled | None:
        return self._load(self._file(subject))

    def add(self, subject: str, samples: list[Enrolled]) -> int:
        """Returns how many of the samples were new. An image that is enrolled already is not added again."""
        with self._changing():
            earlier = self.person(subject) or {}
            earlier.pop("subject", None)
            known = earlier["image"].tolist() if earlier else []
            new = list({key: each for each in samples if (key := each["image"][0]) not in known}.values())
            if new:
                arrays = _joined([earlier, *new] if earlier else new)
                write_model(self._file(subject).as_posix(), arrays | {"subject": np.array(subject)})
        return len(new)

    def remove(self, subject: str) -> bool:
        with self._changing():
            existed = self._file(subject).exists()
            self._file(subject).unlink(missing_ok=True)
        return existed

    def sizes(self) -> dict[str, int]:
        self._refresh()
        found = {
            batch.subjects[np.searchsorted(batch.edges, rows.start)]: rows.stop - rows.start
            for _, batch, rows in self._read.values()
        }
        return dict(sorted(found.items()))

    def search(self, probe: Enrolled, top: int) -> tuple[dict[str, Scores], int]:
        """The scores of at least the `top` best people's samples, and how many samples were compared."""
        self._refresh()
        best: dict[str, Scores] = {}
        comparisons = 0
        for batch in self._batches:
            found, compared = batch.search(probe, top)
            best |= found
            comparisons += compared
        return best, comparisons

    @contextmanager
    def _changing(self) -> Iterator[None]:
        from filelock import FileLock

        with FileLock(self._folder.parent / LOCK):
            yield
        self._listed_at = None

    def _refresh(self) -> None:
        """Take in what this or any other process has enrolled or removed since the last look."""
        changed_at = self._folder.stat().st_mtime_ns
        if changed_at == self._listed_at:
            return
        settled = time.time_ns() - changed_at > _SETTLED_NANOSECONDS
        if len(self._batches) >= _MOST_BATCHES:
            self._batches, self._read = [], {}
        stamps = self._stamps()
        for name in [name for name, (stamp, _, _) in self._read.items() if stamps.get(name) != stamp]:
            _, batch, rows = self._read.pop(name)
            batch.removed[rows] = True
        new = sorted(stamps.keys() - self._read.keys())
        if people := {name: person for name in new if (person := self._load(self._folder / name))}:
            subjects = [str(person.pop("subject")) for person in people.values()]
            edges = np.cumsum([0, *(len(person["image"]) for person in people.values())])
            batch = Batch(self._system, subjects, edges, _joined(list(people.values())))
            self._batches.append(batch)
            for name, (start, stop) in zip(people, pairwise(edges.tolist()), strict=True):
                self._read[name] = (stamps[name], batch, slice(start, stop))
        self._listed_at = changed_at if settled else None

    def _stamps(self) -> dict[str, tuple[int, ...]]:
        stamps: dict[str, tuple[int, ...]] = {}
        for file in os.scandir(self._folder):
            # A person's file is named by a key alone: not so a write in progress, or a `.DS_Store`.
            if "." not in file.name:
                with suppress(FileNotFoundError):
                    status = file.stat()
                    stamps[file.name] = status.st_ino, status.st_mtime_ns, status.st_size
        return stamps

    def _file(self, subject: str) -> Path:
        """Named by a key, so that any text can be a subject, and a listing shows no names."""
        if not isinstance(subject, str) or not subject.strip():
            raise UserError(f"A subject needs a name, as text, and {subject!r} is none.")
        # A folder's name and a typed one may spell the same accent in different code points.
        spellings = subject, normalize("NFC", subject), normalize("NFD", subject)
        files = [self._folder / key_of(each) for each in spellings]
        return next(filter(Path.exists, files), files[0])

    @staticmethod
    def _load(file: Path) -> Enrolled | None:
        """None if the person is not enrolled, or was removed a moment ago."""
        stored = read_checked(file.as_posix())
        if stored is None and file.exists():
            raise UserError(
                f"{file} is damaged. Restore it from a backup, or delete it and enrol that person again."
            )
        return None if stored is None else arrays_from(stored)


def _joined(pieces: list[Enrolled]) -> Enrolled:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
