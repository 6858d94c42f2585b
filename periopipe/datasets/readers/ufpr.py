"""UFPR-Periocular: single eyes from phones, with lists of test pairs in three folds."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from periopipe.datasets.dataset import Dataset
from periopipe.datasets.options import SourceOptions
from periopipe.datasets.readers.base import Reader, build_dataset, examples
from periopipe.datasets.tree import Tree
from periopipe.errors import UserError
from periopipe.protocols.official.lists import deferred, images_by_name, listed_name

_NAME = re.compile(r"(?P<person>[^S]+)S(?P<session>\d*).*(?P<side>[LR])")
_WORLDS = ("open_world", "open_world_valopen", "closed_world")
_ASSUMED = (
    "UFPR's names are read as person, S, session, and L or R. The session, and that L is the subject's left, "
    "are not confirmed. Whose left it is changes no pair, only which crops are mirrored."
)


class Ufpr(Reader):
    name = "ufpr"

    def recognises(self, tree: Tree) -> bool:
        cropped = _cropped(tree)
        return bool(
            (cropped and tree.named(r"[^S]+S.*[LR]\.\w+", cropped)) or tree.named(r"C\d{4}S\dI\d\d[LR]\.jpg")
        )

    def read(self, tree: Tree, options: SourceOptions) -> Dataset:
        images = images_by_name(_cropped(tree) or tree.images)
        rows = {path: _row(name, path) for name, path in images.items()}
        notes = [_ASSUMED]
        if misnamed := [path for path, row in rows.items() if row is None]:
            notes.append(f"Images left out because their names show no person or side: {examples(misnamed)}.")
        protocols = self._protocols(tree)
        if not protocols:
            notes.append(
                "UFPR's pair lists are not here. To use them, name the folder above experimentalProtocol."
            )
        return build_dataset(
            self.name,
            tree,
            list(filter(None, rows.values())),
            notes=notes,
            protocols=protocols,
            default_protocol=next(iter(protocols), None),
        )

    def _protocols(self, tree: Tree) -> dict[str, Callable[..., Any]]:
        protocols = {}
        texts = tree.with_suffix([".txt"])
        for world in _WORLDS:
            folds: dict[str, list[str]] = {}
            training = {}
            for path in texts:
                if found := re.search(rf"(?i)(^|/){world}/test_pairs/fold(\d)/[^/]+$", path):
                    folds.setdefault(found[2], []).append(tree.url(path))
                elif found := re.search(rf"(?i)(^|/){world}/train_fold(\d)\.txt$", path):
                    training[found[2]] = partial(_training_names, tree, path)
            choices = (
                {"": folds} | {f"-fold{fold}": {fold: urls} for fold, urls in folds.items()} if folds else {}
            )
            for choice, chosen in choices.items():
                for suffix in ("", "-as-published"):
                    protocols[world.replace("_", "-") + choice + suffix] = deferred(
                        "ufpr",
                        world=world,
                        folds=chosen,
                        training=training.get(next(iter(chosen))) if len(chosen) == 1 else None,
                        as_published=bool(suffix),
                        absent=partial(self._absent, tree),
                    )
        return protocols

    def _absent(self, tree: Tree, names: Sequence[str]) -> pd.DataFrame:
        rows = {name.upper(): _row(name, f"periocularCropped/{name.upper()}.jpg") for name in names}
        if misnamed := [name for name, row in rows.items() if row is None]:
            raise UserError(
                f"{tree.root}: the lists hold names that show no person or side: {examples(misnamed)}."
            )
        return build_dataset(self.name, tree, list(filter(None, rows.values()))).samples


def _cropped(tree: Tree) -> list[str]:
    return [path for path in tree.images if "/periocularcropped/" in f"/{tree.name}/{path}".lower()]


def _row(name: str, path: str) -> dict[str, str] | None:
    if not (parts := _NAME.fullmatch(name.upper())):
        return None
    side = "left" if parts["side"] == "L" else "right"
    return {"path": path, "subject": parts["person"], "side": side, "session": parts["session"]}


def _training_names(tree: Tree, path: str) -> list[str]:
    return [listed_name(fields[0]) for fields in map(str.split, tree.read_text(path).splitlines()) if fields]
