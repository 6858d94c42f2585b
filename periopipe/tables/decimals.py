"""Numbers as they are written in different countries."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from periopipe.errors import UserError

_NO_NUMBER = r"(?i)^(|na|n/a|#n/a|null|none|-)$"
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{}]\d{{3}})+([{}]\d*)?$"


_Refuse = Callable[[pa.Array, str], None]


def numbers(
    column: pd.Series | pa.Array, origin: str = "", lines: Any = None, name: object = None
) -> np.ndarray:
    """Text with decimal points or decimal commas, as float64. An empty cell or `NA` is NaN.

    A cell that is no number, or that could be two, raises a UserError. Its message starts with `origin`
    and gives the cell's line and its column's `name`. A Series has both: its index stands for `lines`.
    """
    text = column
    if isinstance(column, pd.Series):
        text, lines, name = pa.array(column), column.index if lines is None else lines, column.name
    if (
        text.type in (pa.string(), pa.large_string())
        and not (filled := np.asarray(pc.binary_length(text)) > 0).all()
    ):
        text = pc.if_else(filled, text, pa.scalar(None, text.type))
    with suppress(pa.ArrowInvalid):
        # A cast that fails is slow for every bad cell, so a few cells go first.
        text[:100].cast(pa.float64())
        return _floats(text)

    def refuse(where: pa.Array, problem: str) -> None:
        if (row := pc.index(where, True).as_py()) >= 0:
            place = [origin, "" if lines is None else f"line {np.asarray(lines)[row]}"]
            if name is not None:
                place.append(f"column '{name}'")
            raise UserError(f"{', '.join(filter(None, place)) or 'The table'}: '{text[row]}' {problem}")

    plain = _with_decimal_points(text, refuse)
    with suppress(pa.ArrowInvalid):
        return _floats(plain)
    plain = pc.replace_substring(plain, "\N{MINUS SIGN}", "-")
    plain = pc.replace_substring_regex(plain, "(\\d)[ '\u00a0\u202f\u2019](\\d{3})\\b", r"\1\2")
    plain = pc.if_else(pc.match_substring_regex(plain, _NO_NUMBER), None, plain)
    refuse(pc.invert(pc.match_substring_regex(plain, _NUMBER)), "is not a number.")
    return _floats(plain)


def _floats(text: pa.Array) -> np.ndarray:
    return np.array(text.cast(pa.float64()))


def _with_decimal_points(text: pa.Array, refuse: _Refuse) -> pa.Array:
    """Work out from the whole column which of comma and point is the decimal mark, and drop the other."""
    has_comma = pc.match_substring(text, ",")
    if not pc.any(has_comma).as_py():
        return text
    has_point = pc.match_substring(text, ".")
    # A comma that cannot stand between thousands is a decimal mark.
    decimal_comma = pc.and_not(has_comma, pc.match_substring_regex(text, _GROUPED.format(",", ".")))
    if not pc.any(decimal_comma).as_py():
        if not pc.any(pc.and_(has_comma, has_point)).as_py():
            refuse(has_comma, "may have a decimal comma or a comma between thousands. Use decimal points.")
        return pc.replace_substring(text, ",", "")
    if pc.any(has_point).as_py():
        decimal_point = pc.and_not(has_point, pc.match_substring_regex(text, _GROUPED.format(".", ",")))
        refuse(decimal_point, "has a decimal point, but other cells of its column have decimal commas.")
        if not pc.any(pc.and_(has_comma, has_point)).as_py():
            refuse(has_point, "may have a decimal point or a point between thousands. Use one decimal mark.")
        text = pc.replace_substring(text, ".", "")
    return pc.replace_substring(text, ",", ".")
