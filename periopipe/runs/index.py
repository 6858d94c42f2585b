"""What ties a run's folder to its templates and scores in the store: `index.json` and `pairs.npz`."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from periopipe.learning.crossfitting import Division
from periopipe.methods.stored import StoredSystem
from periopipe.pipeline.layout import Layout
from periopipe.protocols import Comparisons
from periopipe.protocols.storage import from_arrays, to_arrays
from periopipe.runs.folder import INDEX, PAIRS
from periopipe.store.panels import Indices

FORMAT = 1


@dataclass(frozen=True)
class StoredPart:
    shelf: str  # the key of its templates, before any learned step
    eyes: list[str]  # none for embeddings


@dataclass(frozen=True)
class StoredMethod:
    scores: list[list[str]]  # the keys of its shelves of blocks, by pairing and then by slot
    templates: dict[str, StoredPart]
    system: StoredSystem | None
    versions: str  # a key of the code that made its templates
    # Exact points of the false match rate on the first pairing, by rising threshold.
    thresholds: list[float]
    fmr: list[float]


_METHODS = TypeAdapter(dict[str, StoredMethod])


def write_index(
    folder: Path,
    *,
    cache: str,
    methods: dict[str, StoredMethod],
    source_rows: NDArray[np.int64],
    keys: Sequence[str],
    eyes: NDArray[np.bool_],
    layout: Layout,
    comparisons: Comparisons,
) -> None:
    index = {
        "format": FORMAT,
        "cache": cache,
        "methods": {name: asdict(method) for name, method in methods.items()},
    }
    (folder / INDEX).write_text(json.dumps(index, indent=1) + "\n", encoding="utf-8")
    panels = [panel.samples for panel in layout.panels]
    arrays: dict[str, Any] = {
        "group": layout.division.group,
        "slot": layout.division.slot,
        "source_rows": source_rows,
        "keys": np.array(keys, "S"),
        "eyes": eyes,
        "panel_samples": np.concatenate(panels),
        "panel_ends": np.cumsum([len(panel) for panel in panels]),
    }
    np.savez(folder / PAIRS, allow_pickle=False, **arrays, **to_arrays(comparisons))


class Index:
    """Arrays have an entry for each sample that the protocol covers; `source_rows` are their table rows."""

    def __init__(self, folder: Path) -> None:
        index = json.loads((folder / INDEX).read_bytes())
        self.cache: str = index["cache"]
        self.methods = _METHODS.validate_python(index["methods"])
        with np.load(folder / PAIRS) as stored:
            self._arrays = dict(stored)
        self.division = Division(self._arrays["group"], self._arrays["slot"], ())
        self.source_rows: NDArray[np.int64] = self._arrays["source_rows"]
        self.keys: list[str] = self._arrays["keys"].astype(str).tolist()
        self.eyes: NDArray[np.bool_] = self._arrays["eyes"]
        self.panels: list[Indices] = np.split(self._arrays["panel_samples"], self._arrays["panel_ends"][:-1])

    @cached_property
    def comparisons(self) -> Comparisons:
        return from_arrays(self._arrays)
