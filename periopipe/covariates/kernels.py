"""The loops that touch every score. They work on 16-bit grades, so that a register holds many.

A grade is twice the score's step, plus 1 if the global threshold accepts it; 0 is no impostor score.
"""

from typing import Any

import numpy as np

from periopipe.metrics.blocks import IGNORED, IMPOSTOR
from periopipe.metrics.kernels import Array, kernel, list_flags

# The last axis of the counts: all pairs, those accepted at the global threshold, and at the cell's own.
TRIALS, AT_GLOBAL, AT_CENTRE = range(3)
GENUINE_PLANE = 2  # the planes before it count impostor pairs, by whether the other unit is even or odd


@kernel
def grade(
    scores: Array, kinds: Array, grid: Any, doubtful: Any, sure: Any, grades: Array, listed: Array
) -> None:
    """Also flags, in `listed`, the pairs of either kind from `doubtful` up to, but without, `sure`."""
    spread, first, last, shift = grid
    zero = np.float32(spread).view(np.int32)
    for index in range(len(scores)):
        score, kind = scores[index], kinds[index]
        size = np.int32(np.float32(abs(score) + spread).view(np.int32) - zero)
        key = min(max(np.int32(-size) if score < 0 else size, first), last)
        step = np.uint32(np.uint32(key - first) >> (shift & 31)) + 1
        wanted = (kind == IMPOSTOR) & (score == score)
        grades[index] = np.uint16(2 * step + (score >= sure)) if wanted else np.uint16(0)
        listed[index] = (kind != IGNORED) & (score >= doubtful) & (score < sure)


@kernel
def count_people(grades: Array, row_people: Array, column_people: Array, counts: Array) -> None:
    width = len(column_people)
    column_trials, column_accepted = np.zeros(width, np.uint16), np.zeros(width, np.uint16)
    for row in range(len(grades)):
        run, trials, accepted = grades[row], np.uint16(0), np.uint16(0)
        for column in range(width):
            is_trial, is_accepted = np.uint16(run[column] != 0), np.uint16(run[column] & 1)
            trials, accepted = np.uint16(trials + is_trial), np.uint16(accepted + is_accepted)
            column_trials[column] += is_trial
            column_accepted[column] += is_accepted
        counts[row_people[row], TRIALS] += trials
        counts[row_people[row], AT_GLOBAL] += accepted
    for column in range(width):
        counts[column_people[column], TRIALS] += column_trials[column]
        counts[column_people[column], AT_GLOBAL] += column_accepted[column]


@kernel
def count_genuine_cells(
    grades: Array, cells: Array, units: Array, people: Array, bounds: Array, counts: Array, seen: Array
) -> Array:
    """Count one factor's genuine pairs, and flag those that lie in their cell's window."""
    inside = np.zeros(len(grades), np.bool_)
    for pair in range(len(grades)):
        value, cell, unit = grades[pair], cells[pair], units[pair]
        if cell < len(bounds):
            counts[cell, GENUINE_PLANE, unit, TRIALS] += 1
            counts[cell, GENUINE_PLANE, unit, AT_GLOBAL] += value & 1
            counts[cell, GENUINE_PLANE, unit, AT_CENTRE] += value >= bounds[cell, 2]
            seen[cell, 1, people[pair]] = True
            inside[pair] = np.uint16(value - bounds[cell, 0]) < bounds[cell, 1]
    return inside


@kernel
def _add_row(run: Array, centres: Array, trials: Array, at_global: Array, at_centre: Array) -> None:
    for column in range(len(run)):
        value = run[column]
        trials[column] += np.uint16(value != 0)
        at_global[column] += np.uint16(value & 1)
        at_centre[column] += np.uint16(value >= centres[column])


@kernel
def _flag_row(run: Array, starts: Array, widths: Array, flags: Array) -> None:
    for column in range(len(run)):
        flags[column] = np.uint16(run[column] - starts[column]) < widths[column]


@kernel
def count_cells(
    grades: Array,
    rows: Array,
    groups: Array,
    column_codes: Array,
    column_units: Array,
    column_people: Array,
    cell_of: Array,
    bounds: Array,
    counts: Array,
    seen: Array,
    picked: Array,
) -> int:
    """Count one factor's pairs for the unit of each column, and pick those that lie in their cell's window.

    `groups` is twice each row's code plus the parity of its unit, and `rows` sorts it. The rows of a group
    meet the same cell in each column, so that they are added up column by column, with no look-up.
    `bounds` is each cell's first grade, width and centre. `picked` takes positions in the flattened block,
    whose number is returned; if it is empty nothing is picked.
    """
    width, found, done = grades.shape[1], 0, 0
    starts, widths, centres = (
        np.zeros(width, np.uint16),
        np.zeros(width, np.uint16),
        np.zeros(width, np.uint16),
    )
    trials, at_global = np.zeros(width, np.uint16), np.zeros(width, np.uint16)
    at_centre = np.zeros(width, np.uint16)
    words, flagged = np.zeros(width // 8 + 1, np.uint64), np.empty(width + 1, np.uint32)
    flags, in_cells = words.view(np.uint8), np.empty(width, np.uint32)
    while done < len(rows):
        group = groups[rows[done]]
        cells, count = cell_of[group >> 1], np.uint64(0)
        for column in range(width):
            widths[column] = trials[column] = at_global[column] = at_centre[column] = 0
        for column in range(width):
            in_cells[count] = column
            count += np.uint64(cells[column_codes[column]] < len(bounds))
        for column in in_cells[:count]:
            cell = cells[column_codes[column]]
            starts[column], widths[column], centres[column] = (
                bounds[cell, 0],
                bounds[cell, 1],
                bounds[cell, 2],
            )
        while done < len(rows) and groups[rows[done]] == group:
            row = rows[done]
            done += 1
            _add_row(grades[row], centres, trials, at_global, at_centre)
            if len(picked):
                _flag_row(grades[row], starts, widths, flags)
                for column in flagged[: list_flags(words, flagged)]:
                    picked[found] = row * width + column
                    found += 1
        for column in in_cells[:count]:
            if trials[column]:
                cell, unit = cells[column_codes[column]], column_units[column]
                counts[cell, group & 1, unit, TRIALS] += trials[column]
                counts[cell, group & 1, unit, AT_GLOBAL] += at_global[column]
                counts[cell, group & 1, unit, AT_CENTRE] += at_centre[column]
                seen[cell, 0, column_people[column]] = True
    return found
