"""Tables and arrays that a caller holds in memory, made into the private files that a run reads."""

import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from periopipe.errors import UserError

if TYPE_CHECKING:
    from periopipe.experiment import Experiment


def write_table(table: pd.DataFrame, file: BinaryIO) -> None:
    """As Parquet. Anything but numbers becomes text, and an index with a name becomes a column."""
    named = [name for name in table.index.names if name is not None and name not in table.columns]
    table = table.reset_index(named) if named else table
    columns = {}
    for label, column in table.items():
        if (name := str(label)) in columns:
            raise UserError(f"The table has two columns called '{name}'. Rename or remove one.")
        if column.dtype == object and any(map(pd.api.types.is_list_like, column)):
            raise UserError(f"The table's column '{name}' holds lists or arrays. Remove it.")
        columns[name] = (column if column.dtype.kind in "biuf" else column.astype("str")).array
    pd.DataFrame(columns).to_parquet(file, index=False)


def as_numbers(given: Any, name: str) -> NDArray[Any]:
    try:
        array = np.asanyarray(given)
    except (TypeError, ValueError, RuntimeError) as error:  # the last is PyTorch's
        raise UserError(f"'{name}' cannot be made into a NumPy array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise UserError(
            f"'{name}' must be a file's name or an array of real numbers, but holds {array.dtype}."
        )
    return np.ma.filled(array.astype(float), np.nan) if np.ma.is_masked(array) else np.asarray(array)


@contextmanager
def private_file(
    what: str, name: str, write: Callable[[BinaryIO], object], folder: Path | None = None
) -> Iterator[Path]:
    """A file that lasts as long as the block. Messages call it `what`. A `*` in its name is filled in."""
    path = (folder or Path(tempfile.gettempdir())) / name.replace("*", uuid.uuid4().hex[:12])
    with ExitStack() as cleanup:
        try:
            path.touch(mode=0o600, exist_ok=False)
            cleanup.callback(path.unlink, missing_ok=True)
            with path.open("wb") as file:
                write(file)
        except (OSError, UnicodeError) as error:
            raise UserError(
                f"Cannot keep a temporary copy of {what} in {path.parent} ({error}). "
                "Save it yourself, and give the file's name."
            ) from None
        try:
            yield path
        except UserError as error:
            if str(path) not in str(error):
                raise
            message = str(error).replace(str(path), what)
            raise UserError(message[0].upper() + message[1:]) from None


@contextmanager
def saved(experiment: Experiment, held: Mapping[str, Any], *, for_workers: bool) -> Iterator[Experiment]:
    """The experiment, with a file for each setting in `held`. The files are removed when the block ends."""
    table, matrix = held.get("source"), held.get("embeddings")
    files = {}
    with ExitStack() as stack:
        if "source" in held:
            files["source"] = stack.enter_context(_manifest_file(table))
        if isinstance(matrix, pd.DataFrame) and table is not None and not matrix.index.equals(table.index):
            raise UserError(
                "The manifest and the embeddings have different indexes, and rows are matched by position. "
                "Align them, or give embeddings.to_numpy() if they are in the same order."
            )
        if matrix is not None:
            folder = _shared_folder(experiment.cache) if for_workers else None
            files["embeddings"] = stack.enter_context(_embeddings_file(matrix, folder))
        yield experiment.reading({key: str(path) for key, path in files.items()})


def _manifest_file(table: object) -> AbstractContextManager[Path]:
    """In the working folder, since a manifest's paths start at its folder, and the cache knows it by that."""
    if not isinstance(table, pd.DataFrame):
        raise UserError(
            f"The source must be a path, a name or a pandas DataFrame, not {type(table).__name__}."
        )
    return private_file("the table", "table.*.parquet", partial(write_table, table), Path.cwd())


@contextmanager
def _embeddings_file(matrix: object, folder: Path | None) -> Iterator[Path]:
    from periopipe.store.access import inherit_mode

    write = partial(np.save, arr=as_numbers(matrix, "embeddings"), allow_pickle=False)
    # By its suffix, `cache forget` and `cache prune` remove one that a killed process left in the cache.
    with private_file("the array of embeddings", "embeddings.*.partial", write, folder) as path:
        if folder:
            inherit_mode(path)
        yield path


def _shared_folder(cache: str | None) -> Path | None:
    """Every worker sees the cache. An array cannot be mapped into memory from a bucket."""
    from periopipe.store.files import is_local
    from periopipe.store.store import Store

    if not is_local((store := Store.at(cache)).url):
        return None
    store.create()
    return Path(store.place("templates"))
