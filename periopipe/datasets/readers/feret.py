"""Grey and Color FERET, compressed or not. One tree may hold both; each has lists of its own."""

import math
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import pandas as pd

from periopipe.datasets.dataset import Dataset
from periopipe.datasets.options import SourceOptions
from periopipe.datasets.readers.base import Reader, build_dataset, examples
from periopipe.datasets.tree import Tree
from periopipe.errors import UserError
from periopipe.protocols.official.lists import deferred, eye_columns, images_by_name, listed_name

_REDUCED_COPIES = re.compile(r"/(thumbnails|smaller)/", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")

_Rows = dict[str, dict[str, Any]]


class _Feret(Reader):
    # An image's name without its suffixes, with the groups `person`, `date`, `pose` and `flag`.
    stem: ClassVar[str]
    suffix: ClassVar[str]
    # The file name of each partition's list. All of them lie in one folder.
    lists: ClassVar[dict[str, str]]
    published_sizes: ClassVar[dict[str, int]] = {}
    # Lists that are found by a guess at their names, so the notes say which file was read.
    guessed_lists: ClassVar[tuple[str, ...]] = ()

    def recognises(self, tree: Tree) -> bool:
        return bool(self._images(tree))

    def read(self, tree: Tree, options: SourceOptions) -> Dataset:
        rows = {name: self._row(name, path) for name, path in self._images(tree).items()}
        notes = self._annotate(tree, rows)
        if unmarked := sum(math.isnan(row["left_eye_x"]) for row in rows.values()):
            notes.append(
                f"Images without eye positions in the ground truth, whose eyes are located: {unmarked:,}."
            )
        protocols = self._protocols(tree)
        if not protocols:
            notes.append(
                "FERET's gallery and probe lists are not in this folder. To use them, name the top folder."
            )
        default = next(iter(protocols), None)
        return build_dataset(
            self.name, tree, [*rows.values()], notes=notes, protocols=protocols, default_protocol=default
        )

    @abstractmethod
    def _annotate(self, tree: Tree, rows: _Rows) -> list[str]:
        """Add the ground truth to the rows, and give the notes on it."""

    def _images(self, tree: Tree) -> dict[str, str]:
        return images_by_name(
            path for path in tree.named(rf"{self.stem}\..*") if not _REDUCED_COPIES.search(f"/{path}")
        )

    def _row(self, name: str, path: str) -> dict[str, Any]:
        parts = re.fullmatch(self.stem, name)
        assert parts is not None
        date = parts["date"]
        return {
            "path": path,
            "subject": parts["person"],
            "session": f"19{date[:2]}-{date[2:4]}-{date[4:]}",
            **eye_columns([]),
            "pose": parts["pose"],
            "flag": parts["flag"] or "none",
        }

    def _protocols(self, tree: Tree) -> dict[str, Callable[..., Any]]:
        # Other studies' partitions lie beside FERET's own, with lists of the same names.
        galleries = sorted(tree.named(self.lists["fa"]), key=lambda path: "/feret/gallery" not in f"/{path}")
        if not galleries:
            return {}
        folder = galleries[0].rpartition("/")[0]
        beside = [path for path in tree.files if path.rpartition("/")[0] == folder]
        readers = {
            partition: partial(self._read_list, tree, partition, list(paths))
            for partition, pattern in self.lists.items()
            if (paths := tree.named(pattern, beside))
        }
        protocol = partial(deferred, "feret", gallery=readers.pop("fa"), absent=partial(self._absent, tree))
        together = {"all-probes": protocol(probe_sets=readers)} if readers else {}
        return together | {name: protocol(probe_sets={name: reader}) for name, reader in readers.items()}

    def _read_list(self, tree: Tree, partition: str, paths: list[str]) -> tuple[list[str], list[str]]:
        if len(paths) > 1:
            raise UserError(
                f"{tree.root}: {examples(paths)} could each be the list {partition}. Keep one of them."
            )
        names = set()
        for number, line in enumerate(tree.read_text(paths[0]).splitlines(), 1):
            if not (fields := line.split()):
                continue
            name = listed_name(fields[-1])
            if not re.fullmatch(self.stem, name) or fields[:-1] not in ([], [name[:5]]):
                raise UserError(
                    f"{tree.url(paths[0])}, line {number}: {line[:80]!r} names no image of {self.name}."
                )
            names.add(name)
        if not names:
            raise UserError(f"{tree.url(paths[0])} lists no image.")
        notes = (
            [f"The list {partition} is taken to be {paths[0]}."] if partition in self.guessed_lists else []
        )
        if len(names) != (published := self.published_sizes.get(partition, len(names))):
            notes.append(
                f"The list {partition} has {len(names):,} images; the published one has {published:,}."
            )
        return sorted(names), notes

    def _absent(self, tree: Tree, names: Sequence[str]) -> pd.DataFrame:
        return build_dataset(self.name, tree, [self._row(name, name + self.suffix) for name in names]).samples


class GreyFeret(_Feret):
    name = "grey-feret"
    stem = r"(?P<person>\d{5})(?P<pose>[a-z]{2})\d{3}(?P<flag>[a-z])?_(?P<date>\d{6})"
    suffix = ".tif"
    lists: ClassVar[dict[str, str]] = {
        "fa": r"gallery\.names",
        "fb": r"probe_fafb_expression\.names",
        "fc": r"probe_fafc_diffcamera_diffillum\.names",
        "dup1": r".*dup(licate)?[-_]?(1|i)([-_].*)?\.names",
        "dup2": r".*dup(licate)?[-_]?(2|ii)([-_].*)?\.names",
    }
    published_sizes: ClassVar[dict[str, int]] = {"fa": 1196, "fb": 1195, "fc": 194, "dup1": 722, "dup2": 234}
    guessed_lists = ("dup1", "dup2")

    def _annotate(self, tree: Tree, rows: _Rows) -> list[str]:
        for path in tree.named(rf"{self.stem}\.gnd"):
            if row := rows.get(listed_name(path)):
                lines = re.findall(r"(?m)^\s*(?:left|right)_eye_coords(.*)", tree.read_text(path))
                row |= eye_columns(map(_last_point, lines))
        notes = []
        for path in tree.named(r"coords\.3368"):
            notes.append(f"Eye positions that the ground truth lacks are taken from {path}.")
            for fields in filter(None, map(str.split, tree.read_text(path).splitlines())):
                if (row := rows.get(listed_name(fields[0]))) and math.isnan(row["left_eye_x"]):
                    row |= eye_columns(_last_point(" ".join(point)) for point in (fields[1:3], fields[3:5]))
        return notes


class ColorFeret(_Feret):
    name = "color-feret"
    stem = r"(?P<person>\d{5})_(?P<date>\d{6})_(?P<pose>[a-z]{2})(?:_(?P<flag>[a-z]))?"
    suffix = ".ppm"
    lists: ClassVar[dict[str, str]] = {name: rf"{name}\.txt" for name in ("fa", "fb", "dup1", "dup2")}

    def _annotate(self, tree: Tree, rows: _Rows) -> list[str]:
        truths = {
            listed_name(path): dict(re.findall(r"(?m)^\s*(\w+)[ \t]*=[ \t]*(.*?)\s*$", tree.read_text(path)))
            for path in tree.named(rf"(\d{{5}}|{self.stem})\.txt")
        }
        for name, row in rows.items():
            truth, person = truths.get(name, {}), truths.get(row["subject"], {})
            row |= eye_columns(
                _last_point(truth.get(f"{side}_eye_coordinates", "")) for side in ("left", "right")
            )
            row["glasses"] = truth.get("glasses") or ("Yes" if row["flag"] in ("a", "c") else "No")
            row |= {key: truth.get(key, "") for key in ("beard", "mustache")}
            row |= {key: _number(truth.get(key, "")) for key in ("yaw", "pitch", "roll")}
            row |= {key: person.get(key, "") for key in ("gender", "race")}
            row["age"] = int(row["session"][:4]) - _number(person.get("yob", ""))
        return []


def _number(text: str) -> float:
    return float(found[0]) if (found := _NUMBER.search(text)) else math.nan


def _last_point(text: str) -> tuple[float, float]:
    *_, x, y = math.nan, math.nan, *map(float, _NUMBER.findall(text))
    return x, y
