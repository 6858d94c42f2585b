"""Take one person out of a run's folder. Its figures stay as they were published."""

from collections.abc import Set
from pathlib import Path

import numpy as np
import pandas as pd

from periopipe.runs.folder import INSPECTION, PAIRS, SAMPLES, editing

FORGOTTEN = "forgotten"


def erase_from_run(out: Path | str, subject: str, keys: Set[str]) -> bool:
    """Returns whether the run held any of the samples with these keys."""
    with editing(out, (SAMPLES, PAIRS)) as folder:
        if not (folder / PAIRS).exists():
            return False
        with np.load(folder / PAIRS) as stored:
            arrays = dict(stored)
        theirs = np.isin(arrays["keys"].astype(str), list(keys))
        if not theirs.any():
            return False
        # The page names people in its notes and lists as well as under its pictures. A run makes it again.
        (folder / INSPECTION).unlink(missing_ok=True)
        _blank_rows(folder / SAMPLES, subject, arrays["source_rows"][theirs])

        panels = np.split(arrays["panel_samples"], arrays["panel_ends"][:-1])
        arrays["panel_samples"] = arrays["panel_samples"][~theirs[arrays["panel_samples"]]]
        arrays["panel_ends"] = np.cumsum([count for panel in panels if (count := (~theirs[panel]).sum())])
        arrays["keys"][theirs] = b""
        np.savez(folder / PAIRS, allow_pickle=False, **arrays)
    return True


def _blank_rows(path: Path, subject: str, rows: np.ndarray) -> None:
    """The rows stay, because the stored scores are labelled by their places."""
    with path.open("rb") as file:
        samples = pd.read_parquet(file)
    theirs = np.isin(np.arange(len(samples)), rows)
    # Where these samples go by another name, this one is someone else's.
    if (named := (samples["subject"] == subject).to_numpy())[theirs].any():
        theirs |= named
    samples.loc[samples["duplicate_of"].isin(samples["path"][theirs]), "duplicate_of"] = ""
    for name, column in samples.items():
        blank = {"b": False, "i": -1, "u": 0}.get(column.dtype.kind)
        samples[name] = column.mask(theirs, "" if pd.api.types.is_string_dtype(column.dtype) else blank)
    samples.loc[theirs, "status"] = FORGOTTEN
    with path.open("wb") as file:
        samples.to_parquet(file, index=False)
