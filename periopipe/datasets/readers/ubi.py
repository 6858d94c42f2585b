"""UBIRIS.v2 and the three variants of UBIPr, which all name their images like `C1_S1_I1`.

C numbers eyes in UBIRIS.v2 and the original UBIPr, but people in the other two. Taking one for another
would mislabel people, so a folder that does not show which it is belongs to all that it might be.
"""

import re
from collections import defaultdict
from functools import lru_cache
from typing import Any

from periopipe.datasets.dataset import Dataset
from periopipe.datasets.options import SourceOptions
from periopipe.datasets.readers import ubipr_annotation
from periopipe.datasets.readers.base import Reader, build_dataset
from periopipe.datasets.readers.names import Matches, left_out, noted, one_copy, stem
from periopipe.datasets.tree import Tree

_NAME = r"C(\d+)_S(\d+)_I(\d+)\.\w+"
_SIDED_NAME = r"C(\d+)_S(\d+)_I(\d+)_([LR])\.\w+"
_FOLDER_NAMES = {"classes_400_300": "ubiris-v2", "ubiperiocular": "ubipr", "both_eyes": "ubipr-both-eyes"}
# Crops of the original UBIPr that appear to show someone else, by a public audit of the archive.
_DOUBTFUL = re.compile(
    "c32_s1_i6|c39_s2_i5|c40_s2_i5|c207_s1_i8|c263_s1_i5|c328_s1_i1|c397_s1_i3|c411_s1_i3|c434_s2_i3|"
    "c457_s1_i7|c473_s1_i5|c521_s2_i1"
)


@lru_cache(maxsize=1)  # three readers ask in turn
def _by_database(tree: Tree) -> dict[str | None, Matches]:
    """The images named `C1_S1_I1`, under the name of their reader, or under None if nothing tells."""
    annotated = {path.rpartition("/")[0] for path in tree.named(_NAME, tree.with_suffix([".txt"]))}
    folders: dict[str, Matches] = defaultdict(dict)
    for path, match in tree.named(_NAME, tree.images).items():
        folders[path.rpartition("/")[0]][path] = match
    found: dict[str | None, Matches] = defaultdict(dict)
    for folder, matches in folders.items():
        route = reversed([tree.name.lower(), *folder.lower().split("/")])
        owner = next((name for part in route for start, name in _FOLDER_NAMES.items() if start in part), None)
        if owner is None and folder in annotated:
            owner = "ubipr"
        if owner is None and any(path.lower().endswith((".tif", ".tiff")) for path in matches):
            owner = "ubiris-v2"
        found[owner] |= matches
    return dict(found)


def _eye_row(path: str, match: re.Match[str]) -> dict[str, Any]:
    """An odd C is the eye on the left of the photograph: the subject's right."""
    eye = int(match[1])
    side = "right" if eye % 2 else "left"
    return {"path": path, "subject": str((eye + 1) // 2), "side": side, "session": str(int(match[2]))}


def _person_row(path: str, match: re.Match[str]) -> dict[str, Any]:
    return {"path": path, "subject": str(int(match[1])), "session": str(int(match[2]))}


class _SharedNames(Reader):
    def recognises(self, tree: Tree) -> bool:
        found = _by_database(tree)
        return self.name in found or list(found) == [None]

    def _images(self, tree: Tree, original: str) -> Matches:
        found = _by_database(tree)
        named = found.get(self.name) or found.get(None) or tree.named(_NAME, tree.images)
        return one_copy(tree, named, original)


class UbirisV2(_SharedNames):
    name = "ubiris-v2"

    def read(self, tree: Tree, options: SourceOptions) -> Dataset:
        matches = self._images(tree, ".tif")
        rows = [_eye_row(path, match) | {"image_number": int(match[3])} for path, match in matches.items()]
        notes = [
            "An odd C is taken to be the subject's right eye, as it is in UBIPr; for UBIRIS.v2 this is "
            "unconfirmed. If it is wrong, the labels left and right are swapped, but the pairs are the same.",
            "Distance and gaze are not given, as the way in which they follow from I is unconfirmed. "
            "I is the covariate 'image_number'.",
            *left_out(self.name, tree, matches, options),
        ]
        return build_dataset(self.name, tree, rows, notes=notes)


class Ubipr(_SharedNames):
    name = "ubipr"

    def read(self, tree: Tree, options: SourceOptions) -> Dataset:
        matches = self._images(tree, ".jp")
        notes = left_out(self.name, tree, matches, options)
        annotations = {stem(path): path for path in tree.with_suffix([".txt"])}
        rows, oddities = [], defaultdict(list)
        for path, match in matches.items():
            row = _eye_row(path, match)
            try:
                columns, repairs = ubipr_annotation.parse(
                    tree.read_text(annotations[stem(path)]), row["side"]
                )
            except KeyError, ValueError:
                columns, repairs = {}, ["No readable annotation, so that the eye is located instead"]
            if _DOUBTFUL.fullmatch(stem(path)):
                repairs.append("Kept, although in the published archive they appear to show someone else")
            for repair in repairs:
                oddities[repair].append(path)
            rows.append(row | columns)
        notes.append(
            "UBIPr's coordinates are taken to count from 0, and pose and gaze keep the signs in its files; "
            "neither convention is confirmed."
        )
        notes += [note for oddity, paths in oddities.items() for note in noted(oddity, paths)]
        return build_dataset(self.name, tree, rows, notes=notes)


class UbiprBothEyes(_SharedNames):
    name = "ubipr-both-eyes"

    def read(self, tree: Tree, options: SourceOptions) -> Dataset:
        matches = self._images(tree, ".jp")
        even = [path for path, match in matches.items() if int(match[1]) % 2 == 0]
        notes = [
            "It is unconfirmed that UBIPr's both-eyes variant is an official release. Each C is one person.",
            *noted("That variant has odd C numbers only. If C numbers eyes here, use --reader ubipr", even),
            *left_out(self.name, tree, matches, options),
        ]
        return build_dataset(self.name, tree, [_person_row(*item) for item in matches.items()], notes=notes)


class UbiprSegmented(Reader):
    name = "ubipr-segmented"

    def recognises(self, tree: Tree) -> bool:
        return bool(tree.named(_SIDED_NAME, tree.images))

    def read(self, tree: Tree, options: SourceOptions) -> Dataset:
        named = tree.named(_SIDED_NAME, tree.images)
        masks = {stem(path): path for path in named if path.lower().endswith(".png")}
        pictures = {path: match for path, match in named.items() if not path.lower().endswith(".png")}
        matches = one_copy(tree, pictures, ".jp")
        rows = [
            _person_row(path, match)
            | {"side": "right" if match[4].upper() == "L" else "left", "mask": masks.get(stem(path))}
            for path, match in matches.items()
        ]
        notes = [
            "_L is taken to be the eye on the left of the photograph (the subject's right), as L is in the "
            "original UBIPr; for this variant that is unconfirmed. Each C is one person.",
            *noted("No mask", [path for path in matches if stem(path) not in masks]),
            *left_out(self.name, tree, [*matches, *masks.values()], options),
        ]
        return build_dataset(self.name, tree, rows, notes=notes)
