"""Turns a row that names a video into a row for each of its best frames."""

import hashlib
import json
import posixpath
import re
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from platformdirs import user_cache_path

from periopipe.datasets.tree import Tree
from periopipe.errors import SampleFailure
from periopipe.imaging.suffixes import VIDEO_SUFFIXES
from periopipe.locations import filesystem_of

# Decoding releases the interpreter's lock. Each thread holds a few frames at a time.
_THREADS = 8
# Raise this whenever `best_frames` would choose otherwise: remembered choices are keyed by it.
_CHOICE_VERSION = 1
# A file's times are coarse on some disks, so a change this soon after the last one might not show in them.
_SETTLED_SECONDS = 2


@contextmanager
def local_copy(location: str) -> Iterator[str]:
    """A video can only be decoded from the disk."""
    if "://" not in location:
        yield location
        return
    filesystem, path = filesystem_of(location)
    with tempfile.TemporaryDirectory() as folder:
        copy = str(Path(folder, "video" + posixpath.splitext(path)[1]))
        filesystem.get_file(path, copy)
        yield copy


def _memory_of(location: str, count: int) -> Path | None:
    """Where the choice for a video in its present state is kept. None if a change to it might not show."""
    filesystem, path = filesystem_of(location)
    try:
        if time.time() - filesystem.modified(path).timestamp() < _SETTLED_SECONDS:
            return None
    except NotImplementedError:
        return None
    key = ascii((_CHOICE_VERSION, location, filesystem.ukey(path), count))
    return user_cache_path("periopipe") / "frames" / hashlib.sha256(key.encode()).hexdigest()


def _remembered_or_best(location: str, count: int) -> list[int]:
    if memory := _memory_of(location, count):
        # A list that was cut short is no JSON, so it is made again.
        with suppress(OSError, ValueError):
            return list(json.loads(memory.read_bytes()))

    from periopipe.imaging.video import best_frames

    with local_copy(location) as video:
        frames = best_frames(video, count)
    if memory:
        with suppress(OSError):
            memory.parent.mkdir(parents=True, exist_ok=True)
            memory.write_text(json.dumps(frames))
    return frames


def _choose(location: str, count: int) -> list[int]:
    try:
        return _remembered_or_best(location, count)
    except SampleFailure, OSError:
        # The video keeps one row, which fails with its reason when the run reads it.
        return [0]


def are_videos(paths: pd.Series | pa.Array) -> np.ndarray:
    endings = "|".join(map(re.escape, VIDEO_SUFFIXES))
    return np.asarray(pc.match_substring_regex(pa.array(paths), f"(?i)({endings})$"))


def with_frames(samples: pd.DataFrame, tree: Tree, count: int) -> pd.DataFrame:
    """Rows of still images, and rows that already name a frame, stay as they are."""
    frames = samples["frame"].fillna(-1).to_numpy() if "frame" in samples else np.full(len(samples), -1)
    undecided = are_videos(samples["path"]) & (frames < 0)
    if not undecided.any():
        return samples
    videos = list(samples["path"][undecided].unique())
    with ThreadPoolExecutor(_THREADS) as pool:
        chosen = dict(zip(videos, pool.map(lambda path: _choose(tree.url(path), count), videos), strict=True))
    rows = zip(samples["path"], frames, undecided, strict=True)
    listed = [chosen[path] if is_open else [frame] for path, frame, is_open in rows]
    return (
        samples.assign(frame=pd.Series(listed, samples.index))
        .explode("frame", ignore_index=True)
        .astype({"frame": int})
    )
