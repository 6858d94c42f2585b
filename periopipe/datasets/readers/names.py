"""Steps shared by the readers of databases whose file names say who is shown."""

import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from periopipe.datasets.options import SourceOptions
from periopipe.datasets.readers.base import examples
from periopipe.datasets.tree import Tree
from periopipe.errors import UserError

Matches = dict[str, re.Match[str]]


def stem(path: str) -> str:
    """The file's name in lower case, without its folders and suffix."""
    return path[path.rfind("/") + 1 : path.rfind(".")].lower()


def folder_name(tree: Tree, path: str) -> str:
    """The name of the folder that holds a file, which may be the root itself."""
    return path.rpartition("/")[0].rpartition("/")[2] or tree.name


def one_copy(tree: Tree, matches: Matches, original: str) -> Matches:
    """One file for each picture. A conversion gives way to the original, whose suffix starts so."""
    stems = {path: stem(path) for path in matches}
    originals = {path for path in matches if path[path.rfind(".") :].lower().startswith(original)}
    has_original = {stems[path] for path in originals}
    kept: dict[str, str] = {}
    for path, name in stems.items():
        if (path in originals or name not in has_original) and (first := kept.setdefault(name, path)) != path:
            raise UserError(
                f"{tree.root} holds the same picture twice, as {first} and {path}. "
                "Name the folder of one copy, or remove the other."
            )
    return {path: matches[path] for path in kept.values()}


def left_out(name: str, tree: Tree, used: Collection[str], options: SourceOptions) -> list[str]:
    """A note on the images that a reader passes over. If they are the majority, the user has to choose."""
    known = set(used)
    others = [path for path in tree.media if path not in known]
    if options.reader is None and len(others) > len(known):
        raise UserError(
            f"Only {len(known):,} of the {len(tree.media):,} images in {tree.root} are named like those of "
            f"'{name}'. Add --reader {name} to take just those, or --reader folders for one folder a person."
        )
    return noted(f"Left out, as no part of '{name}' or as copies", others)


def companions(tree: Tree, suffix: str, beside: str) -> dict[str, tuple[Tree, str]]:
    """Annotation files by stem: in the tree or, if it has none, in the folder `beside` its root."""
    if not tree.with_suffix([suffix]) and tree.parent.has(beside):
        tree = Tree(tree.parent.url(beside))
    return {stem(path): (tree, path) for path in tree.with_suffix([suffix])}


def read_points(lines: Iterable[str], count: int) -> np.ndarray:
    """Lines of `x y` as an array (count, 2). Raises ValueError for anything else."""
    points = np.array([line.split() for line in lines], dtype=float)
    if points.shape != (count, 2):
        raise ValueError(f"expected {count} points")
    return points


def eye_columns(points: np.ndarray, indices: Mapping[str, int]) -> dict[str, float]:
    """`{"left_eye": 1}` gives `left_eye_x` and `left_eye_y` from point 1."""
    return {
        f"{name}_{axis}": value
        for name, index in indices.items()
        for axis, value in zip("xy", points[index].tolist(), strict=True)
    }


def noted(text: str, paths: Collection[str]) -> list[str]:
    """A note about these files, if there are any."""
    return [f"{text}: {examples(paths)}."] if paths else []
