"""The FG-NET ageing database: `images/001A02.JPG` with `points/001a02.pts`."""

from periopipe.datasets.dataset import Dataset
from periopipe.datasets.options import SourceOptions
from periopipe.datasets.readers.base import Reader, build_dataset
from periopipe.datasets.readers.names import (
    companions,
    eye_columns,
    left_out,
    noted,
    one_copy,
    read_points,
    stem,
)
from periopipe.datasets.tree import Tree

_NAME = r"(\d{3})A(\d{2})[a-z]?\.\w+"
_POINT_COUNT = 68
# FG-NET has its own order, which is not that of dlib and 300-W.
_POINTS = {
    **{"right_eye": 31, "right_outer": 27, "right_upper": 28, "right_inner": 29, "right_lower": 30},
    **{"left_eye": 36, "left_outer": 32, "left_upper": 33, "left_inner": 34, "left_lower": 35},
}


def _landmarks(text: str) -> dict[str, float]:
    body = text.partition("{")[2].partition("}")[0]
    return eye_columns(read_points(body.strip().splitlines(), _POINT_COUNT), _POINTS)


class FgNet(Reader):
    name = "fgnet"

    def recognises(self, tree: Tree) -> bool:
        return bool(tree.named(_NAME, tree.images))

    def read(self, tree: Tree, options: SourceOptions) -> Dataset:
        matches = one_copy(tree, tree.named(_NAME, tree.images), ".jp")
        notes = left_out(self.name, tree, matches, options)
        annotations = companions(tree, ".pts", beside="points")
        rows, unmarked = [], []
        for path, match in matches.items():
            row = {"path": path, "subject": match[1], "session": str(int(match[2])), "age": int(match[2])}
            try:
                home, points = annotations[stem(path)]
                row |= _landmarks(home.read_text(points))
            except KeyError, ValueError:
                unmarked.append(path)
            rows.append(row)
        notes.append("FG-NET names no sessions, so each age of a person counts as one.")
        notes += noted("No readable points file, so that the eyes are located instead", unmarked)
        return build_dataset(self.name, tree, rows, notes=notes)
