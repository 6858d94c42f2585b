"""A figure laid out as plain shapes, from which both SVG and PDF are written. y runs downwards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from periopipe.report.chart import Pen

# About the width of a phone, so that the text is never scaled down far.
WIDTH = 380
COLUMN_INCHES = 3.5  # the width of a figure's file: one column of a two-column paper
INK, WHITE = "#39424e", "#ffffff"
CHARACTER = 6.6  # a generous width for a character of the usual size

Points = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Stroke:
    points: Points
    pen: Pen


@dataclass(frozen=True)
class Fill:
    points: Points
    colour: str
    opacity: float = 1


@dataclass(frozen=True)
class Circle:
    x: float
    y: float
    radius: float
    colour: str
    edge: str = WHITE


@dataclass(frozen=True)
class Text:
    x: float
    y: float  # of the baseline
    text: str
    anchor: Literal["start", "middle", "end"] = "start"
    size: float = 11.5
    colour: str = INK
    turn: float = 0  # degrees anticlockwise


@dataclass(frozen=True)
class Window:
    """Shapes that are placed from its top left corner, and cut off at its edges."""

    x: float
    y: float
    width: float
    height: float
    shapes: Sequence[Shape]


Shape = Stroke | Fill | Circle | Text | Window


@dataclass(frozen=True)
class Drawing:
    title: str
    height: float
    shapes: Sequence[Shape]


def rectangle(x: float, y: float, width: float, height: float) -> Points:
    return [(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)]
