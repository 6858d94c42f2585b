"""What a reader is, and how it turns its rows into a Dataset."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from periopipe.datasets.dataset import SAMPLE_COLUMNS, SYNTHETIC_MARKER, Dataset
from periopipe.datasets.options import SourceOptions
from periopipe.datasets.tree import Tree
from periopipe.errors import UserError

_DEFAULTS: dict[str, Any] = {"side": "both", "session": "", "role": "test", "frame": -1, "template": ""}


class Reader(ABC):
    """One database's layout. Users point at its root, or at a folder above or below it."""

    # What `--reader` and the catalog call it.
    name: ClassVar[str]
    # Whether the user says what the images show, with `--side`.
    takes_side: ClassVar[bool] = False

    @abstractmethod
    def recognises(self, tree: Tree) -> bool:
        """Whether the tree holds this database, judged from the names in its listing."""

    @abstractmethod
    def read(self, tree: Tree, options: SourceOptions) -> Dataset:
        """Also called, with `--reader`, on a tree that was not recognised."""


def examples(items: Iterable[object], most: int = 3) -> str:
    """`a, b, c and 4 more`, for notes and messages."""
    listed = [str(item) for item in items]
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def build_dataset(
    name: str,
    tree: Tree,
    rows: pd.DataFrame | Sequence[Mapping[str, Any]],
    *,
    notes: Iterable[str] = (),
    protocols: Mapping[str, Callable[..., Any]] | None = None,
    default_protocol: str | None = None,
) -> Dataset:
    """Rows need `path` (relative to the tree) and `subject`; the other sample columns have defaults.

    The rows keep their order. Any further column is a landmark or a covariate.
    """
    given = pd.DataFrame(rows)
    if given.empty:
        raise UserError(f"{tree.root} holds no image that is named as the reader '{name}' expects.")
    columns = {column: _sample_column(given, column) for column in SAMPLE_COLUMNS}
    if not "".join(people := columns["subject"].unique().tolist()).isascii():
        # `é` is one letter, whether a folder's name has it as one character or, as on a Mac, as two.
        columns["subject"] = columns["subject"].map({name: normalize("NFC", name) for name in people})
    columns |= {str(column): values.array for column, values in given.items() if column not in columns}
    return Dataset(
        name=name,
        root=tree.root,
        samples=pd.DataFrame(columns),
        notes=tuple(notes),
        synthetic=_is_synthetic(tree, columns["path"][0]),
        protocols=protocols or {},
        default_protocol=default_protocol,
    )


def _sample_column(given: pd.DataFrame, name: str) -> Any:
    values = given[name].array if name in given else pa.repeat(_DEFAULTS[name], len(given))
    if name in given and name in _DEFAULTS and values.isna().any():
        values = values.fillna(_DEFAULTS[name])
    return np.asarray(values, np.int32) if name == "frame" else pd.array(values, "str")


def _is_synthetic(tree: Tree, path: str) -> bool:
    """The marker may lie in any folder on the way to an image, from just above the root."""
    folders = [] if "://" in path else path.split("/")[:-1]
    markers = ("/".join([*folders[:depth], SYNTHETIC_MARKER]) for depth in range(len(folders) + 1))
    return any(map(tree.has, markers)) or tree.parent.has(SYNTHETIC_MARKER)
