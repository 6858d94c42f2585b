"""Reads every file of a dataset, and lists what would spoil a run or deserves a look."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from periopipe.datasets.catalog import Totals
from periopipe.datasets.dataset import Dataset
from periopipe.datasets.frames import local_copy
from periopipe.errors import Reason, SampleFailure
from periopipe.imaging.decode import decode
from periopipe.imaging.landmarks import LANDMARK_COLUMNS, NOSEWARD, SIDES
from periopipe.imaging.video import read_frames
from periopipe.store.files import open_file, read_bytes
from periopipe.store.keys import content_key

_THREADS = 8
# Covariates that one person's samples should agree on.
_PERSONAL = ("gender", "sex", "ethnicity", "race")


@dataclass(frozen=True)
class Finding:
    """A fault makes the copy unfit for a published figure. Anything else is for the user to judge."""

    title: str
    items: list[str]
    is_fault: bool = False


class _File(NamedTuple):
    content: str | None = None
    width: float = np.nan
    height: float = np.nan
    reason: str = ""
    detail: str = ""


def _examine(location: str, last_frame: int) -> _File:
    try:
        if last_frame < 0:
            data = read_bytes(location)
            content, image = content_key(data), decode(data)
        else:
            with local_copy(location) as video, open_file(video) as file:
                content = "".join(map(content_key, iter(lambda: file.read(1 << 24), b"")))
                [image] = read_frames(video, [last_frame])
    except FileNotFoundError:
        return _File(reason=Reason.MISSING.value)
    except OSError as error:
        return _File(reason=Reason.UNREADABLE.value, detail=str(error.strerror or error))
    except SampleFailure as failure:
        return _File(reason=failure.reason.value, detail=str(failure))
    return _File(content, image.shape[1], image.shape[0])


def check(dataset: Dataset, expected: Totals, advance: Callable[[], object] = lambda: None) -> list[Finding]:
    """Every test that was made, those with nothing to report included. `advance` is called once a file."""
    samples = dataset.samples
    frames = samples.groupby("path", sort=False)["frame"].max()
    examined = []
    with ThreadPoolExecutor(_THREADS) as pool:
        for file in pool.map(_examine, map(dataset.url, frames.index), frames):
            examined.append(file)
            advance()
    files = pd.DataFrame(examined, frames.index)
    unreadable = files[~files["reason"].isin(["", Reason.MISSING.value])]
    return [
        Finding("Totals that differ from the catalog", expected.differences(samples), is_fault=True),
        Finding("Missing files", list(files.index[files["reason"] == Reason.MISSING.value]), is_fault=True),
        Finding("Unreadable files", list(unreadable.index + ": " + unreadable["detail"]), is_fault=True),
        *_duplicates(samples, files),
        Finding("Odd annotations", [*_odd_landmarks(samples, files), *_odd_people(samples)]),
    ]


def _duplicates(samples: pd.DataFrame, files: pd.DataFrame) -> list[Finding]:
    labelled = samples.drop_duplicates("path")[["path", "subject"]].join(files["content"], on="path")
    shared = labelled[labelled["content"].notna() & labelled["content"].duplicated(keep=False)]
    within = Finding("Identical files of one person", [])
    across = Finding("Identical files under different people", [], is_fault=True)
    for _, group in shared.groupby("content", sort=False):
        (within if group["subject"].nunique() == 1 else across).items.append(" = ".join(group["path"]))
    return [across, within]


def _odd_landmarks(samples: pd.DataFrame, files: pd.DataFrame) -> Iterator[str]:
    marks = samples.reindex(columns=list(LANDMARK_COLUMNS)).astype(float)
    outside = pd.Series(False, samples.index)
    for axis, size in (("_x", "width"), ("_y", "height")):
        values = marks[[name for name in marks if str(name).endswith(axis)]]
        outside |= (values.lt(-1) | values.gt(samples["path"].map(files[size]), axis=0)).any(axis=1)
    oddities = {
        "a landmark lies outside the image": outside,
        "the left eye is on the left of the picture, but left means the subject's left": (
            marks["left_eye_x"] <= marks["right_eye_x"]
        ),
    }
    for side in SIDES:
        inner, iris, outer = (marks[f"{side}_{point}_x"] for point in ("inner", "eye", "outer"))
        oddities[f"the {side} eye's inner and outer corner seem swapped"] = (inner - outer) * NOSEWARD[
            side
        ] < 0
        oddities[f"the {side} iris is not between the eye's corners"] = (iris - inner) * (iris - outer) > 0
    for oddity, rows in oddities.items():
        yield from samples["path"][rows] + f": {oddity}"


def _odd_people(samples: pd.DataFrame) -> Iterator[str]:
    for column in (column for column in _PERSONAL if column in samples):
        given = samples[samples[column].notna() & (samples[column] != "")]
        for subject, values in given.groupby("subject", sort=False)[column].unique().items():
            if len(values) > 1:
                yield f"person {subject}: the {column} is given as {' and '.join(map(str, values))}"
