"""Give every sample its key, from the bytes of its image or else of its embedding."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import batched

import numpy as np
import pandas as pd

from periopipe.datasets.embeddings import open_embeddings, read_embeddings, unusable_rows
from periopipe.errors import SampleFailure
from periopipe.imaging.landmarks import LANDMARK_COLUMNS
from periopipe.locations import filesystem_of
from periopipe.pipeline.state import SOURCE_ROW, RunState
from periopipe.pipeline.tasks import images
from periopipe.store.files import is_local
from periopipe.store.keys import content_key, key_of
from periopipe.store.shelf import Shelf, text_column

_FILES_AT_ONCE = 128
# So few are read before a cluster could start, and they may all turn out to be cached.
_FEW_FILES = 2000
_EMBEDDING_BYTES_AT_ONCE = 2**22
# A file's times are coarse on some disks, so a change this soon after the last one might not show in them.
_SETTLED_NANOSECONDS = 2 * 10**9


def fingerprint(state: RunState) -> None:
    if state.experiment.methods:
        _fingerprint_images(state)
    if state.experiment.embeddings:
        _fingerprint_embeddings(state, state.experiment.embeddings)


def _fingerprint_images(state: RunState) -> None:
    samples, urls = state.design.samples, state.urls()
    by_url = _file_keys(state, list(dict.fromkeys(urls)))
    found = [by_url[url] for url in urls]
    state.failures |= {
        row: failure for row, failure in enumerate(found) if isinstance(failure, SampleFailure)
    }
    state.file_keys = [key if isinstance(key, str) else "" for key in found]
    state.count_work("fingerprint", computed=0, total=len(urls))

    pictures = [
        f"{key}/{frame}" for key, frame in zip(state.file_keys, samples["frame"].tolist(), strict=True)
    ]
    state.content = np.where(state.usable(), pd.factorize(np.array(pictures, object))[0], -1)
    landmarks = samples.reindex(columns=list(LANDMARK_COLUMNS)).to_numpy(float)
    annotations = np.ascontiguousarray(np.where(np.isnan(landmarks), np.inf, landmarks))
    state.keys = _distinct(
        f"{picture}/{side}/{content_key(annotation)}"
        for picture, side, annotation in zip(pictures, samples["side"].tolist(), annotations, strict=True)
    )


def _file_keys(state: RunState, urls: Sequence[str]) -> dict[str, str | SampleFailure]:
    """A local file is read again only if its size, inode, or time of change or modification differs."""
    memory = Shelf(state.store.place("files", key_of(state.dataset.root)))
    remembered: dict[str | None, str | SampleFailure] = {}
    for table in memory.tables().values():
        remembered |= zip(table["key"].to_pylist(), table["file"].to_pylist(), strict=True)
    remote = _remote_stamps(state.dataset.root)
    stamps = {url: _stamp(url) if is_local(url) else remote.get(url) for url in urls}
    keys = {url: remembered[stamp] for url, stamp in stamps.items() if stamp in remembered}
    unread = [url for url in urls if url not in keys]
    state.work["fingerprint"].computed = len(unread)
    if not unread:
        return keys
    if state.cluster.local_workers and len(unread) <= _FEW_FILES and all(map(is_local, unread)):
        state.cluster.keep_in_driver(images.fingerprint)
    with state.bars.bar("read", len(unread), "files") as advance:
        jobs = batched(unread, _FILES_AT_ONCE, strict=False)
        for batch, found in state.cluster.map(images.fingerprint, jobs):
            keys |= zip(batch, found, strict=True)
            advance(len(batch))
    lasting = {stamp: key for url in unread if (stamp := stamps[url]) and isinstance(key := keys[url], str)}
    if lasting and state.store.exists():
        memory.put_table(list(lasting), {"file": text_column(list(lasting.values()))})
    return keys


def _remote_stamps(root: str) -> dict[str, str]:
    """S3 changes an object's tag whenever its bytes change, and one listing gives a thousand tags."""
    if not root.startswith("s3://"):
        return {}
    filesystem, path = filesystem_of(root)
    return {
        f"s3://{name}": key_of(name, found["size"], found["ETag"], str(found["LastModified"]))
        for name, found in filesystem.find(path, detail=True).items()
        if found.get("ETag")
    }


def _stamp(url: str) -> str | None:
    try:
        status = os.stat(url)  # noqa: PTH116 - making a Path takes longer than the call
    except OSError:
        return None
    if time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) < _SETTLED_NANOSECONDS:
        return None
    stamp = f"{url!a} {status.st_size} {status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"
    return content_key(stamp.encode())


def _fingerprint_embeddings(state: RunState, path: str) -> None:
    assert state.experiment.metric is not None
    rows = state.design.samples[SOURCE_ROW].to_numpy()
    features = open_embeddings(path).shape[1]
    step = max(1, _EMBEDDING_BYTES_AT_ONCE // (4 * features))
    state.embedding_keys = []
    for start in range(0, len(rows), step):
        embeddings = read_embeddings(path, rows[start : start + step])
        state.embedding_keys += map(content_key, embeddings)
        for row, failure in unusable_rows(embeddings, state.experiment.metric.kind).items():
            state.failures.setdefault(start + row, failure)
    layout = ("embeddings", features, embeddings.dtype.name)
    if state.experiment.methods:
        # The samples are keyed by their images, so the shelf's key has to tell whose embeddings it holds.
        state.embeddings_key = key_of(layout, sorted(zip(state.keys, state.embedding_keys, strict=True)))
    else:
        state.embeddings_key = key_of(layout)
        state.keys = _distinct(state.embedding_keys)
        # Equal rows may come from different images, as with coarse features, so they are still compared.
        state.content = np.arange(len(rows))


def _distinct(descriptions: Iterable[str]) -> list[str]:
    """A key for each, numbering those that are equal. Which of them gets which cannot matter."""
    seen: Counter[str] = Counter()
    keys = []
    for description in descriptions:
        keys.append(content_key(f"{description}/{seen[description]}".encode()))
        seen[description] += 1
    return keys
