"""Take a person out of the manifests that periopipe wrote itself, for a study or a reproduction."""

from collections.abc import Set
from pathlib import Path

import pandas as pd

from periopipe.errors import UserError
from periopipe.runs.folder import check_destination, editing, holds_run
from periopipe.store.files import is_local


def own_manifests(source: str) -> list[Path]:
    """Empty where the source is the user's, whose files are never changed."""
    if not is_local(source) or holds_run(source):
        return []
    try:
        files = sorted(Path(source).glob("*.parquet"))
        check_destination(source, [file.name for file in files])
    except UserError, OSError:
        return []
    return files


def erase_from_manifest(file: Path, subjects: Set[str]) -> set[str]:
    """Returns the folders of the images that the erased rows listed."""
    with editing(file.parent, [file.name]):
        with file.open("rb") as stored:
            samples = pd.read_parquet(stored)
        theirs = samples["subject"].isin(subjects)
        if theirs.any():
            with file.open("wb") as stored:
                samples[~theirs].to_parquet(stored, index=False)
    return {path.rpartition("/")[0] for path in samples["path"][theirs]}
