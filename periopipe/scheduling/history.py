"""The results of a scheduled experiment. None is ever changed: publishing moves a pointer.

runs/NAME/          a run's folder; names sort by time
history/NAME.json   what that run found
latest.json         names the published result
latest              on a disk, a link to that result's folder
"""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from periopipe.errors import UserError
from periopipe.runs.folder import holds_run, located
from periopipe.scheduling.regressions import Move
from periopipe.store.files import read_bytes, sizes_below, write_bytes


@dataclass(frozen=True, kw_only=True)
class Result:
    name: str
    inputs: str  # the key of everything that the figures depend on
    versions: dict[str, str]  # the key of each method, with the versions of its parts
    compared_with: str | None
    changes: dict[str, int]  # samples that were added, changed and removed
    changed_methods: list[str]
    moves: list[Move]
    regressions: list[str]  # of a published result, those that were accepted
    published: bool


class History:
    def __init__(self, home: str | Path) -> None:
        self.home = located(home)

    @contextmanager
    def turn(self) -> Iterator[str]:
        """Wait for an overlapping run to end, and yield the name of a new result.

        Object storage has no lock. There both runs go ahead, each under its own name.
        """
        with self._lock():
            yield f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%f}Z"

    def folder(self, name: str) -> str:
        return f"{self.home}/runs/{name}"

    def latest(self) -> Result | None:
        """The published result."""
        name = self._published()
        return self._read(name) if name and holds_run(self.folder(name)) else None

    def newest(self) -> Result | None:
        """The last result, whether or not it was published."""
        names = (
            file.removesuffix(".json")
            for file in sizes_below(f"{self.home}/history")
            if file.endswith("Z.json")
        )
        name = max(names, default=None)
        return self._read(name) if name and holds_run(self.folder(name)) else None

    def add(self, result: Result) -> None:
        write_bytes(
            f"{self.home}/history/{result.name}.json", TypeAdapter(Result).dump_json(result, indent=1)
        )
        # A slow run must not replace the result of one that started after it.
        if not result.published or result.name < (self._published() or ""):
            return
        if isinstance(self.home, Path):
            link = self.home / f".{uuid.uuid4().hex}.partial"
            with suppress(OSError):  # not every disk has links
                link.symlink_to(Path("runs", result.name), target_is_directory=True)
                link.replace(self.home / "latest")
        write_bytes(f"{self.home}/latest.json", json.dumps({"name": result.name}).encode())

    def _published(self) -> str | None:
        try:
            return str(json.loads(read_bytes(f"{self.home}/latest.json"))["name"])
        except FileNotFoundError:
            return None
        except ValueError, KeyError, TypeError:
            raise UserError(f"{self.home}/latest.json is not periopipe's. Choose another 'out'.") from None

    def _read(self, name: str) -> Result | None:
        try:
            return TypeAdapter(Result).validate_json(read_bytes(f"{self.home}/history/{name}.json"))
        except FileNotFoundError, ValueError:
            return None

    @contextmanager
    def _lock(self) -> Iterator[None]:
        if not isinstance(self.home, Path):
            yield
            return
        if os.path.lexists(link := self.home / "latest") and not link.is_symlink():
            raise UserError(f"{link} was not made by periopipe, and would be replaced. Choose another 'out'.")
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = FileLock(self.home / ".periopipe.lock", mode=0o660).acquire()
        except OSError as error:
            raise UserError(f"Cannot write the results to {self.home}: {error}") from None
        with lock:
            yield
