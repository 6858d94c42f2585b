"""Gives meaning to a table of text, whether it came from a manifest or from file names."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from periopipe.datasets.dataset import SAMPLE_COLUMNS
from periopipe.datasets.frames import are_videos
from periopipe.datasets.options import SIDE_SPELLINGS, SourceOptions
from periopipe.errors import UserError
from periopipe.imaging.landmarks import COLUMNS_OF_SIDE, LANDMARK_COLUMNS, SIDES
from periopipe.settings import suggestion
from periopipe.tables import numbers
from periopipe.tables.labels import look_alike_notes

ROLES = ("train", "test", "gallery", "probe")
# `eye_x` and its like, which a row of one eye may use in place of `left_eye_x` or `right_eye_x`.
SIDELESS_LANDMARKS = tuple(name.removeprefix("left_") for name in COLUMNS_OF_SIDE["left"])
KNOWN_COLUMNS = (*SAMPLE_COLUMNS, *LANDMARK_COLUMNS, *SIDELESS_LANDMARKS)

Row = Mapping[str, Any]


class TextColumns:
    """Checks and converts columns in place. Text is in Arrow arrays, and numbers in NumPy's.

    Messages name a row by its number in `lines` or, without that, by its path.
    """

    def __init__(self, text: dict[str, pa.Array], origin: str, lines: np.ndarray | None = None) -> None:
        self.table: dict[str, Any] = text
        self.notes: list[str] = []
        self._origin = origin
        self._lines = lines

    def refuse(self, wrong: np.ndarray | pa.Array, problem: Callable[[Row], str]) -> None:
        if (wrong := np.asarray(wrong)).any():
            at = int(wrong.argmax())
            [row] = pa.table(self.table).slice(at, 1).to_pylist()
            place = row["path"] if self._lines is None else f"line {self._lines[at]}"
            raise UserError(f"{self._origin}, {place}: {problem(row)}")

    def interpret(self, options: SourceOptions) -> pd.DataFrame:
        table = self.table
        self.refuse(
            pc.equal(table["subject"], ""), lambda _: "the subject is empty. Fill it in or remove the row."
        )
        self._note_look_alikes("subject")
        self._sides(options.side)
        if "role" in table:
            self._choose("role", {role: role for role in ROLES})
        if "session" in table:
            # pandas writes 1 as 1.0 in a column that has gaps.
            table["session"] = pc.replace_substring_regex(table["session"], r"^(\d+)\.0$", r"\1")
            self._note_look_alikes("session")
        self._landmarks()
        for name in [name for name in table if name not in KNOWN_COLUMNS]:
            table[name] = self._covariate(name)
        if "frame" in table:
            self._frames()
        return pa.table(table).to_pandas(use_threads=False)

    def _numbers(self, name: str) -> np.ndarray:
        return numbers(self.table[name], self._origin, self._lines, name)

    def _note_look_alikes(self, name: str) -> None:
        self.notes += look_alike_notes(self.table[name], f"Values of '{name}'")

    def _choose(self, column: str, spellings: Mapping[str, str]) -> None:
        written = self.table[column].dictionary_encode()
        meanings = [spellings.get(word.lower()) for word in written.dictionary.to_pylist()]
        meant = pa.array(meanings, pa.string()).take(written.indices)
        self.refuse(
            meant.is_null(),
            lambda row: (
                (f"unknown {column} '{row[column]}'. " if row[column] else f"the {column} is empty. ")
                + suggestion(row[column], set(spellings.values()))
            ),
        )
        self.table[column] = meant

    def _sides(self, declared: str | None) -> None:
        if "side" not in self.table:
            self.table["side"] = pa.repeat(declared or "both", len(self.table["subject"]))
            return
        self._choose("side", {**SIDE_SPELLINGS, "": declared} if declared else SIDE_SPELLINGS)
        if declared:
            self.refuse(
                ~self._shows(declared),
                lambda row: f"the side is '{row['side']}', but --side says '{declared}'. Leave --side out.",
            )

    def _shows(self, side: str) -> np.ndarray:
        return np.asarray(pc.equal(self.table["side"], side))

    def _landmarks(self) -> None:
        given = [name for name in (*LANDMARK_COLUMNS, *SIDELESS_LANDMARKS) if name in self.table]
        for name in given:
            self.table[name] = self._numbers(name)
        for name in given:
            self._check_landmark(name)
        for name in given:
            if name in SIDELESS_LANDMARKS:
                self._assign_to_side(name)

    def _check_landmark(self, name: str) -> None:
        values = self.table[name]
        self.refuse(np.isinf(values), lambda _: f"{name} is infinite.")
        if name.endswith(("_x", "_y")):
            other = name[:-1] + ("y" if name.endswith("x") else "x")
            self.refuse(
                ~np.isnan(values) & np.isnan(self.table.get(other, np.nan)),
                lambda _: f"give both {name} and {other}, or neither.",
            )

    def _assign_to_side(self, name: str) -> None:
        values = self.table.pop(name)
        self.refuse(
            ~np.isnan(values) & self._shows("both"),
            lambda _: (
                f"{name} does not say which eye it is. For a face, use left_{name} and right_{name}; "
                "for an image of one eye, give its side."
            ),
        )
        for side in SIDES:
            own, sided = np.where(self._shows(side), values, np.nan), self.table.get(f"{side}_{name}", np.nan)
            self.refuse(
                abs(own - sided) > 0, lambda row: f"{name} and {row['side']}_{name} disagree. Keep one."
            )
            self.table[f"{side}_{name}"] = np.fmax(own, sided)

    def _frames(self) -> None:
        frames = self._numbers("frame")
        self.refuse(
            ~np.isnan(frames) & (frames != np.floor(frames).clip(-1, 2**31 - 1)),
            lambda row: f"the frame '{row['frame']}' is not a whole number from 0 up.",
        )
        is_video = are_videos(self.table["path"])
        self.table["frame"] = np.where(is_video, frames, np.nan)
        if (frames[~is_video] >= 0).any():
            self.table["frame_number"] = frames
            self.notes.append(
                "'frame' picks a frame of a video. For images it is the covariate 'frame_number'."
            )

    def _covariate(self, name: str) -> np.ndarray | pa.Array:
        """Numbers if every cell is one; codes such as `007` stay text. An empty cell is unknown."""
        text = self.table[name]
        levels = text.unique()
        numeric = pc.match_substring_regex(levels, r"^\W?[\d.,]*\d([eE][-+]?\d+)?$").true_count
        if not numeric or pc.match_substring_regex(levels, r"^(0\d+|\d{16,})$").true_count:
            self._note_look_alikes(name)
        else:
            try:
                values = self._numbers(name)
            except UserError as error:
                if 2 * numeric >= len(levels):
                    self.notes.append(f"The covariate '{name}' is kept as text. {error}")
            else:
                are_whole = ((values == np.floor(values)) & (abs(values) < 2**53)).all()
                return values.astype(np.int64) if are_whole else values
        return pc.if_else(pc.equal(text, ""), pa.scalar(None, text.type), text)
