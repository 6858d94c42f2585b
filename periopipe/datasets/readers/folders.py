"""One folder for each person."""

import posixpath
import re
import statistics
from collections import defaultdict
from itertools import compress

import pandas as pd

from periopipe.datasets.columns import ROLES
from periopipe.datasets.dataset import Dataset
from periopipe.datasets.frames import with_frames
from periopipe.datasets.options import SIDE_SPELLINGS, SourceOptions
from periopipe.datasets.readers.base import Reader, build_dataset, examples
from periopipe.datasets.readers.names import noted
from periopipe.datasets.tree import Tree
from periopipe.errors import UserError
from periopipe.tables.labels import look_alike_notes

_EYES = {word: side for word, side in SIDE_SPELLINGS.items() if side != "both"}
_SPLITS = {
    *ROLES,
    "training",
    "testing",
    "val",
    "valid",
    "validation",
    "dev",
    "eval",
    "query",
    "enrol",
    "enroll",
}
_SITTING = re.compile(r"(session|sess|visit|day|week|fold|part|batch)[ _-]?\d+", re.IGNORECASE)
_PERSON_AND_SIDE = re.compile(r"(.+?)([ _-]|(?<=\d))(l|r|left|right)", re.IGNORECASE)
# As Notre Dame names the images of FRGC and its other databases: the person, `d`, and a counter.
_NOTRE_DAME = r"(\d{5})d\d+\.\w+"
_SIDE_IN_NAME = re.compile(r"(?:^|[^a-z])(?:l|r|left|right)[^a-z]*\.\w+$", re.IGNORECASE)


class Folders(Reader):
    """The first folder is the person. Folders called L and R, above or below it, give the side."""

    name = "folders"
    takes_side = True

    def recognises(self, tree: Tree) -> bool:
        return any("/" in path for path in tree.media)

    def read(self, tree: Tree, options: SourceOptions) -> Dataset:
        if not self.recognises(tree):
            raise UserError(_why_no_people(tree))
        folders = [path.rpartition("/")[0] for path in tree.media]
        routes = {folder: folder.split("/") for folder in dict.fromkeys(folders) if folder}
        wrappers = _drop_wrappers(routes)
        meanings = _meanings(routes, tree, options)
        placed = [folder in meanings["subject"] for folder in folders]
        if not any(placed):
            raise UserError(_why_no_people(tree))
        folders = list(compress(folders, placed))
        columns = {column: list(map(values.get, folders)) for column, values in meanings.items()}
        samples = pd.DataFrame({**columns, "path": list(compress(tree.media, placed))}, dtype=str)
        if options.reader is None:
            _refuse_other_meanings(samples, tree)
        notes = _notes(samples, tree)
        if wrappers:
            notes.append(f"The people are taken to be the folders in '{'/'.join(wrappers)}'.")
        loose = [path for path, is_placed in zip(tree.media, placed, strict=True) if not is_placed]
        notes += noted("Left out, as they are in no person's folder", loose)
        _settle_sides(samples, options.side)
        return build_dataset(tree.name, tree, with_frames(samples, tree, options.frames), notes=notes)


def _why_no_people(tree: Tree) -> str:
    if not tree.media:
        seen = f" It holds {examples(tree.files)}." if tree.files else ""
        return f"{tree.root} holds no images or videos.{seen} Name a folder of images, or a manifest."
    return (
        f"{tree.root} has no folder for each person, and its names ({examples(tree.media, 2)}) are not "
        "those of a known database. Describe them, as in --pattern '{subject}_*.jpg', or write a manifest."
    )


def _drop_wrappers(routes: dict[str, list[str]]) -> list[str]:
    """Pass through folders that only hold the people's folders, as an unpacked archive's often does."""
    wrappers = []
    while len({route[0] for route in routes.values() if route}) == 1:
        inside = {route[1].lower() for route in routes.values() if len(route) > 1}
        names_are_sides = inside <= _EYES.keys() and all(len(route) <= 2 for route in routes.values())
        outer = next(route[0] for route in routes.values() if route)
        if not inside or names_are_sides or outer.lower() in _EYES:
            break
        wrappers.append(outer)
        for route in routes.values():
            del route[:1]
    return wrappers


def _meanings(routes: dict[str, list[str]], tree: Tree, options: SourceOptions) -> dict[str, dict[str, str]]:
    """For each folder: its person and, where the layout gives them, its role, side and sub-folder."""
    columns: dict[str, dict[str, str]] = defaultdict(dict, subject={})
    for column, words in (("role", {role: role for role in ROLES}), ("side", _EYES)):
        if all(route[0].lower() in words for route in routes.values() if route):
            columns[column] = {
                folder: words[route.pop(0).lower()] for folder, route in routes.items() if route
            }
    for folder, route in routes.items():
        if route:
            columns["subject"][folder] = route[0]
        for part in route[1:]:
            if part.lower() in _EYES:
                columns["side"][folder] = _EYES[part.lower()]
        if inner := [part for part in route[1:] if part.lower() not in _EYES]:
            columns["folder"][folder] = "/".join(inner)
    if options.reader is None and columns["subject"]:
        _refuse_groups(columns["subject"], columns.get("folder", {}), tree)
    return columns


def _refuse_groups(subjects: dict[str, str], inner: dict[str, str], tree: Tree) -> None:
    """A few folders that each hold many more are likelier to be groups of people than people."""
    children: dict[str, set[str]] = {subject: set() for subject in subjects.values()}
    for folder, below in inner.items():
        children[subjects[folder]].add(below.split("/")[0])
    are_splits = all(subject.lower() in _SPLITS for subject in children)
    if are_splits or statistics.median(map(len, children.values())) > len(children):
        raise UserError(
            f"In {tree.root}, the folders {examples(children)} may be people or groups of people. If they "
            "are people, add --reader folders. If not, describe the layout, as in "
            "--pattern '{group}/{subject}/*'."
        )


def _refuse_other_meanings(samples: pd.DataFrame, tree: Tree) -> None:
    """Taking sittings or single eyes for people would give plausible figures that are wrong."""
    folders = samples["subject"].unique().tolist()
    eyes = [match for match in map(_PERSON_AND_SIDE.fullmatch, folders) if match]
    numbered = tree.named(_NOTRE_DAME, samples["path"].tolist())
    if all(map(_SITTING.fullmatch, folders)):
        meaning = "sessions or parts"
        pattern = "{session}/{subject}/*" if "folder" in samples else "{session}/{subject}_*"
    elif len(eyes) == len(folders) > len({match[1] for match in eyes}):
        meaning, pattern = "single eyes", f"{{subject}}{eyes[0][2]}{{side}}/*"
    elif len(numbered) == len(samples) and _mixes(samples["subject"], [m[1] for m in numbered.values()]):
        meaning, pattern = "groups of people", "{subject:5d}d{n:d}"
    else:
        return
    raise UserError(
        f"In {tree.root}, the folders {examples(folders)} seem to be {meaning}. If so, describe the layout, "
        f"as in --pattern '{pattern}'. If each is one person, add --reader folders."
    )


def _mixes(folders: pd.Series, people: list[str]) -> bool:
    return len(set(zip(folders, people, strict=True))) > folders.nunique()


def _settle_sides(samples: pd.DataFrame, declared: str | None) -> None:
    if "side" not in samples:
        samples["side"] = declared or "both"
        return
    unknown = samples["side"].isna()
    if declared and not unknown.any() and (samples["side"] != declared).any():
        raise UserError("The folders' names already give each image's side. Leave --side out.")
    if unknown.any() and not declared:
        raise UserError(
            f"Some images are in folders for the left or right eye, but {examples(samples['path'][unknown])} "
            "are not. Move them, or say what they show with --side both, left or right."
        )
    samples["side"] = samples["side"].fillna(declared or "both")


def _notes(samples: pd.DataFrame, tree: Tree) -> list[str]:
    notes = look_alike_notes(samples["subject"], "Names of people's folders")
    if "side" in samples:
        notes.append(
            "Folders called left and right (or L and R) are taken to hold one eye: the subject's own."
        )
    elif all(_SIDE_IN_NAME.search(posixpath.basename(path)) for path in samples["path"]):
        notes.append(
            "The file names seem to give a side, which was not used. A --pattern with {side} reads it."
        )
    if "role" in samples:
        notes.append(f"The top folders give the roles: {', '.join(samples['role'].unique())}.")
    if "folder" in samples:
        notes.append(
            f"The people are the folders {examples(samples['subject'].unique())}. The folders in them are "
            "the covariate 'folder'; if they are sessions, use --pattern '{subject}/{session}/*'."
        )
    notes += noted("Left out, as they hold masks or a synthetic set", tree.set_aside)
    if manifests := tree.named(r"manifest\.\w+"):
        notes.append(f"{examples(manifests)} was not read. To use it, give its path in place of the folder.")
    return notes
