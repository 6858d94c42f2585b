"""Stored scores and templates as lazy Dask arrays, labelled with xarray."""

import uuid
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from periopipe.metrics.blocks import GENUINE, IMPOSTOR
from periopipe.pipeline.tasks.blocks import Place
from periopipe.runs.matrix import StoredScores, StoredTemplates

_SAMPLES_A_CHUNK = 2048


def sample_labels(samples: pd.DataFrame) -> list[str]:
    """The path, with `#FRAME` for a video; the row's number, from 0, where there is no path."""
    return [
        (path or str(row)) + (f"#{frame}" if frame >= 0 else "")
        for row, (path, frame) in enumerate(
            zip(samples["path"].tolist(), samples["frame"].tolist(), strict=True)
        )
    ]


def score_matrix(stored: StoredScores, samples: pd.DataFrame, name: str) -> Any:
    import xarray as xr

    rows = da.arange(len(samples), chunks=(stored.chunks(_SAMPLES_A_CHUNK),))
    meta = np.empty((0, 0), np.float32)
    # There is nothing to align, and trying makes Dask warn from ten chunks a side.
    scores = da.blockwise(
        stored.rectangle, "ij", rows, "i", rows, "j", meta=meta, name=_unique("scores"), align_arrays=False
    )
    sides = "probe", "reference"
    return xr.DataArray(scores, dims=sides, name=name).assign_coords(_coordinates(samples, *sides))


def template_array(stored: StoredTemplates, samples: pd.DataFrame, name: str) -> Any:
    import xarray as xr

    rows = da.arange(len(samples), chunks=_SAMPLES_A_CHUNK)
    axes = {"e": len(stored.eyes), "f": stored.length}
    meta = np.empty((0, 0, 0), np.float32)
    templates = da.blockwise(stored.of, "ief", rows, "i", new_axes=axes, meta=meta, name=_unique("templates"))
    coordinates = _coordinates(samples, "sample") | {"eye": list(stored.eyes)}
    return xr.DataArray(templates, dims=("sample", "eye", "feature"), name=name).assign_coords(coordinates)


def scores_of_kind(stored: StoredScores, kind: str, *, some_failed: bool) -> da.Array:
    """The pairs alone give each chunk's length, unless some failed: only the scores tell which."""
    code = {"genuine": GENUINE, "impostor": IMPOSTOR}[kind]
    read = partial(_block_scores, stored, code)
    lengths = {place: stored.count(place, code) for place in stored.places}
    if some_failed:
        lengths = {place: length and len(read(place)) for place, length in lengths.items()}
    if not (places := [place for place, length in lengths.items() if length]):
        return da.empty(0, dtype=np.float32)
    name = _unique(kind)
    tasks = {(name, chunk): (partial(read, place),) for chunk, place in enumerate(places)}
    return da.Array(tasks, name, [[lengths[place] for place in places]], meta=np.empty(0, np.float32))


def _block_scores(stored: StoredScores, kind: int, place: Place) -> NDArray[np.float32]:
    found = [block.scores[block.kinds == kind] for block in stored.measured(place)]
    scores = found[0] if len(found) == 1 else np.concatenate(found)
    failed = np.isnan(scores)
    return scores[~failed] if failed.any() else scores


def _coordinates(samples: pd.DataFrame, *dimensions: str) -> dict[str, tuple[str, NDArray[Any]]]:
    labels, subjects = np.array(sample_labels(samples), object), samples["subject"].to_numpy(object)
    coordinates: dict[str, tuple[str, NDArray[Any]]] = {}
    for dimension in dimensions:
        subject = "subject" if dimension == "sample" else f"{dimension}_subject"
        coordinates |= {dimension: (dimension, labels), subject: (dimension, subjects)}
    return coordinates


def _unique(prefix: str) -> str:
    """A name spares Dask from pickling the whole index to make one."""
    return f"{prefix}-{uuid.uuid4().hex}"
