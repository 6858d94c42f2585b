"""The store: every intermediate result, under the key of what made it."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from periopipe.errors import UserError
from periopipe.store.access import set_access
from periopipe.store.files import is_local, read_bytes, write_bytes
from periopipe.urls import check_reachable

FORMAT = 1
MARKER = "periopipe-store.json"

SECTIONS = {
    "files": "The content key of each image file, remembered with its size, times and inode",
    "observations": "Landmarks, quality and failures: Parquet, a row a sample",
    "crops": "Aligned regions: Zarr, (eye, y, x[, channel]) uint8",
    "templates": "Features: Zarr, (eye, feature)",
    "models": "Fitted learners and fusions: named arrays",
    "panels": "The samples along one side of a block: Parquet, a row a sample",
    "scores": "Blocks of the score matrix, each between two panels: Zarr, (row, column) float32",
    "measurements": "Finished figures and curves",
    "subjects": "Whose each sample is, by source: Parquet, a row a sample",
    "lineage": "The samples that each model and cohort was made from: Parquet, a row a sample",
    "runs": "What each run uses: JSON",
}


@dataclass(frozen=True)
class Store:
    url: str
    # Each (section, name) whose place was asked for, so that a run can say what it uses.
    asked: set[tuple[str, str]] = field(default_factory=set, compare=False, repr=False)

    @classmethod
    def at(cls, location: str | None) -> Store:
        """The store at `location`, or else at `$PERIOPIPE_CACHE`, or else in the user's cache folder."""
        chosen = location or os.environ.get("PERIOPIPE_CACHE") or str(user_cache_path("periopipe") / "store")
        check_reachable(chosen)
        store = cls(
            Path(chosen).expanduser().resolve().as_posix() if is_local(chosen) else chosen.rstrip("/")
        )
        store._check_format()
        return store

    def place(self, section: str, *names: str) -> str:
        assert section in SECTIONS
        if names:
            self.asked.add((section, names[0]))
        return "/".join([self.url, section, *names])

    def create(self) -> None:
        marker: dict[str, Any] = self._marker() | {"format": FORMAT}
        try:
            if is_local(self.url):
                # Crops and templates are biometric data. A folder that the user made may be open to others,
                # so each section is closed as well.
                for folder in map(Path, (self.url, *map(self.place, SECTIONS))):
                    if not folder.exists():
                        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                        if group := marker.get("group"):
                            set_access([folder], group)
            write_bytes(f"{self.url}/{MARKER}", json.dumps(marker).encode())
        except OSError as error:
            raise UserError(f"Cannot write to the cache at {self.url}: {error}") from None

    def exists(self) -> bool:
        return "format" in self._marker()

    def group(self) -> str | None:
        """The Unix group that may read and write the store; None if only its owner may."""
        return self._marker().get("group")

    def share(self, group: str | None) -> None:
        if not is_local(self.url):
            raise UserError(f"Who may use {self.url} is decided by its bucket's policy. Set it there.")
        self.create()
        root = Path(self.url)
        inside = (path for section in SECTIONS for path in (root / section, *(root / section).rglob("*")))
        set_access([root, *inside], group)
        write_bytes(f"{self.url}/{MARKER}", json.dumps({"format": FORMAT, "group": group}).encode())

    def _check_format(self) -> None:
        if (found := self._marker().get("format")) not in (None, FORMAT):
            raise UserError(
                f"The cache at {self.url} has format {found}, and this periopipe reads format {FORMAT}. "
                "Upgrade periopipe, or choose another folder with --cache."
            )

    def _marker(self) -> dict[str, Any]:
        try:
            return json.loads(read_bytes(f"{self.url}/{MARKER}"))
        except FileNotFoundError, ValueError:
            return {}
        except OSError as error:
            raise UserError(f"Cannot use {self.url} as the cache: {error}") from None
