"""Matching a database's lists with its files. Readers import this, so it stays light."""

import math
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

from periopipe.imaging.suffixes import COMPRESSED_SUFFIX, IMAGE_SUFFIXES

EYE_COLUMNS = ("left_eye_x", "left_eye_y", "right_eye_x", "right_eye_y")


def listed_name(path: str) -> str:
    """A file's name without folders or suffixes, in lower case: lists and disks differ in all three."""
    return path.replace("\\", "/").rpartition("/")[2].partition(".")[0].lower()


def images_by_name(paths: Iterable[str]) -> dict[str, str]:
    """One image for each listed name. An unpacked file goes before a compressed one, else the first wins."""
    found: dict[str, str] = {}
    suffixes = tuple(IMAGE_SUFFIXES)
    for path in paths:
        if path.lower().removesuffix(COMPRESSED_SUFFIX).endswith(suffixes):
            name = listed_name(path)
            if found.setdefault(name, path).lower().endswith(COMPRESSED_SUFFIX):
                found[name] = path
    return found


def eye_columns(points: Iterable[tuple[float, float]]) -> dict[str, float]:
    """Two eye centres in either order: the subject's left has the larger x. Anything else is unknown."""
    eyes = sorted([(x, y) for x, y in points if 0 < x < math.inf and 0 < y < math.inf], reverse=True)
    known = len(eyes) == 2 and eyes[0][0] > eyes[1][0]
    return dict(zip(EYE_COLUMNS, (*eyes[0], *eyes[1]) if known else [math.nan] * 4, strict=True))


def deferred(database: str, **arguments: Any) -> Callable[..., Any]:
    """An entry of `Dataset.protocols`. Its module, and Numba with it, is loaded only if it is chosen."""
    return lambda samples: import_module(f"{__package__}.{database}").plan(samples, **arguments)
