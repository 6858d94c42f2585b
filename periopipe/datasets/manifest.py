"""A manifest: a table with a row for each sample."""

import difflib
import os
import posixpath

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from periopipe.datasets.columns import KNOWN_COLUMNS, ROLES, TextColumns
from periopipe.datasets.dataset import Dataset
from periopipe.datasets.frames import with_frames
from periopipe.datasets.options import SIDE_SPELLINGS, SourceOptions
from periopipe.datasets.readers.base import build_dataset, examples
from periopipe.datasets.tree import Tree
from periopipe.errors import UserError
from periopipe.tables import LINE, read_columns

_SESSION_WORDS = ("visit", "sitting", "sess")


def read_manifest(location: str, options: SourceOptions, *, need_paths: bool) -> Dataset:
    """Without `need_paths` the rows stand for the rows of an embeddings file, one for one and in order."""
    folder, file_name = posixpath.split(location)
    text = read_columns(location, ["path", "subject"] if need_paths else ["subject"])
    lines = text.pop(LINE).to_numpy()
    notes = _check_header(text, location)
    columns = TextColumns(text, location, lines)
    if need_paths:
        _tidy_paths(columns)
    else:
        notes += _label_rows(text, lines)
    samples = columns.interpret(options)
    tree = Tree(folder)
    if need_paths:
        _refuse_repeats(samples, columns, lines)
        samples = with_frames(samples, tree, options.frames)
    return build_dataset(file_name.split(".")[0] or file_name, tree, samples, notes=notes + columns.notes)


def _misspelt(name: str, absent: list[str]) -> str | None:
    """The absent column that `name` seems to stand for."""
    alike = difflib.get_close_matches(name, absent, n=len(KNOWN_COLUMNS), cutoff=0.85) + [
        known
        for known in absent
        if sorted(name) == sorted(known)
        or name in (f"{known}_id", f"{known}_no", f"{known}_name", f"{known}_number")
    ]
    if not alike:
        return None
    # `left_eye_z` beside `left_eye_x` is no misspelling of some other landmark.
    [closest] = difflib.get_close_matches(name, KNOWN_COLUMNS, n=1, cutoff=0)
    return closest if closest in alike else None


def _check_header(text: dict[str, pa.Array], location: str) -> list[str]:
    """Refuse a misspelt column, which would otherwise be taken for a covariate, and note a likely synonym."""
    absent = [known for known in KNOWN_COLUMNS if known not in text]
    notes = []
    for name in (name for name in text if name not in KNOWN_COLUMNS):
        if closest := _misspelt(name, absent):
            raise UserError(
                f"{location}: unknown column '{name}'. Did you mean '{closest}'? "
                "If it is a covariate, give it a name less like that one."
            )
        words = {word.lower() for word in text[name][:1000].unique().to_pylist()} - {""}
        looks_like = {
            "side": len(words) > 1 and words <= SIDE_SPELLINGS.keys(),
            "role": not words.isdisjoint(ROLES),
            "session": name in _SESSION_WORDS or "session" in name,
        }
        notes += [
            f"The column '{name}' is only a covariate. If it gives each sample's {known}, call it '{known}'."
            for known, likely in looks_like.items()
            if likely and known in absent
        ]
        if name.endswith(("_x", "_y")) and ("eye" in name or "iris" in name or "pupil" in name):
            notes.append(f"The column '{name}' is only a covariate. Landmarks have names like 'left_eye_x'.")
    return notes


def _tidy_paths(columns: TextColumns) -> None:
    paths = pc.replace_substring(columns.table["path"], "\\", "/")
    columns.refuse(pc.equal(paths, ""), lambda _: "the path is empty. Fill it in or remove the row.")
    if os.name != "nt":
        columns.refuse(
            pc.match_substring_regex(paths, "^[A-Za-z]:/"),
            lambda row: f"'{row['path']}' is on a Windows drive. Give paths relative to the manifest.",
        )
    untidy = pc.match_substring_regex(paths, r"(?:^|/)\./|//")
    if untidy.true_count:
        tidied = pc.replace_substring_regex(pc.replace_substring_regex(paths, r"/(\.?/)+", "/"), r"^\./", "")
        paths = pc.if_else(pc.match_substring(paths, "://"), paths, tidied)
    columns.table["path"] = paths


def _label_rows(text: dict[str, pa.Array], lines: np.ndarray) -> list[str]:
    """Name the rows that have no path, and say if blank lines were passed over."""
    labels = pc.binary_join_element_wise("row", pa.arange(0, len(lines)).cast(pa.string()), " ")
    paths = pc.replace_substring(text["path"], "\\", "/") if "path" in text else labels
    text["path"] = pc.if_else(pc.equal(paths, ""), labels, paths)
    skipped = np.setdiff1d(np.arange(lines[0], lines[-1]), lines, assume_unique=True)
    if not len(skipped):
        return []
    return [f"Blank lines of the manifest stand for no row of the embeddings: line {examples(skipped)}."]


def _refuse_repeats(samples: pd.DataFrame, columns: TextColumns, lines: np.ndarray) -> None:
    """A file may be listed again only for another frame, eye, face, role or template."""
    if samples["path"].is_unique:
        return

    def refuse(repeated: pd.Series, key: list[str], problem: str) -> None:
        first = pd.Series(lines).groupby([samples[name] for name in key], dropna=False).transform("min")
        columns.refuse(
            repeated, lambda row: f"'{row['path']}' is also on line {first[repeated].iloc[0]}{problem}"
        )

    picture = [name for name in ("path", "frame", "side", "left_eye_x", "right_eye_x") if name in samples]
    relabelled = samples.duplicated(picture) & ~samples.duplicated([*picture, "subject"])
    refuse(relabelled, picture, ", with another subject. Remove the wrong row.")
    use = [*picture, *(name for name in ("role", "template") if name in samples)]
    refuse(samples.duplicated(use), use, ". Remove one of the rows.")
