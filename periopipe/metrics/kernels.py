"""The loops that touch every score. In all of them NaN stands for a score that is not there.

They share one file because Numba renews a cached function only when its own file changes.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from periopipe.metrics.blocks import GENUINE, IMPOSTOR

Array = NDArray[Any]

# A score's bin is its sign and its size: the exponent of its float32 form, and 11 bits of the fraction.
LOW_BITS = 12
INFINITE_SIZE = 0x7F800000 >> LOW_BITS
SPLIT_BIN = 0xFFFF  # in a table of slots: a cut runs through this bin
FIXED_POINT_BITS = 51
_THREE = int(np.float64(3).view(np.int64))
_RUN = 2048  # scores that stay in the first cache; so many fixed-point values also add up within an int64
_SHORT_RUN = 256  # the next scores arrive from memory while so few are counted

kernel = njit(cache=True, nogil=True)


@kernel
def _size(score: Any) -> Any:
    single = np.float32(abs(score))
    # Rounding a float64 towards zero keeps it between the edges of its bin.
    bits = np.uint32(np.float32(single).view(np.uint32) - np.uint32(single > abs(score)))
    return np.uint32(bits >> np.uint32(LOW_BITS))


@kernel
def size_range(scores: Array) -> tuple[Any, Any]:
    """The least and the greatest size. The first is the greater if there is no score."""
    least, greatest = np.uint32(INFINITE_SIZE), np.uint32(0)
    for index in range(len(scores)):
        score = scores[index]
        size = _size(score)
        least = min(least, size)
        greatest = max(greatest, size if score == score else np.uint32(0))
    return least, greatest


@kernel
def _fill_bins(scores: Array, first: int, width: int, bins: Array) -> None:
    """Each score's place in a table (positive and negative, `width`) whose sizes start at `first`.

    The last column takes NaN, and sizes beyond the table go to the nearest one in it. This is a loop of its
    own, so that it is vectorised while the look-ups that follow cannot be.
    """
    least, greatest, negative = np.uint32(first), np.uint32(first + width - 2), np.uint32(width)
    for index in range(len(scores)):
        score = scores[index]
        column = np.uint32(min(max(_size(score), least), greatest) - least)
        column = column if score == score else np.uint32(width - 1)
        bins[index] = np.uint32(column + negative) if score < 0 else column


@kernel
def list_flags(words: Array, positions: Array) -> Any:
    """List the bytes of `words` that are 1 and not 0, and return their number. Needs one spare position."""
    flags, count = words.view(np.uint8), np.uint64(0)
    for word in range(len(words)):
        if words[word]:
            for byte in range(8):
                positions[count] = 8 * word + byte
                count += flags[8 * word + byte]
    return count


@kernel
def genuine_pairs(
    scores: Array, kinds: Array, probes: Array, references: Array
) -> tuple[Array, Array, Array]:
    """The probe, reference and score of each genuine pair of a block."""
    count, flat = 0, kinds.reshape(-1)
    for index in range(len(flat)):
        count += flat[index] == GENUINE
    found = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, scores.dtype)
    width, count = len(references), 0
    words, columns = np.zeros(width // 8 + 1, np.uint64), np.empty(width + 1, np.uint32)
    flags = words.view(np.uint8)
    for row in range(len(probes)):
        line = kinds[row]
        for column in range(width):
            flags[column] = line[column] == GENUINE
        for column in columns[: list_flags(words, columns)]:
            found[0][count], found[1][count] = probes[row], references[column]
            found[2][count] = scores[row, column]
            count += 1
    return found


@kernel
def copy_impostors(scores: Array, kinds: Array, out: Array) -> int:
    """Copy the impostor scores, with NaN for all others, and return their number."""
    count = 0
    for index in range(len(scores)):
        score = scores[index]
        wanted = kinds[index] == IMPOSTOR
        out[index] = score if wanted else np.float32(np.nan)
        count += wanted
    return count


@kernel
def count_bins(scores: Array, first: int, table: Array) -> None:
    bins, counts = np.empty(_SHORT_RUN, np.uint32), table.reshape(-1)
    for start in range(0, len(scores), _SHORT_RUN):
        run = scores[start : start + _SHORT_RUN]
        _fill_bins(run, first, table.shape[1], bins)
        for index in range(len(run)):
            counts[bins[index]] += 1


@kernel
def count_accepted(scores: Array, bars: Array, counts: Array) -> None:
    for start in range(0, len(scores), _RUN):
        run = scores[start : start + _RUN]
        for number in range(len(bars)):
            bar, count = bars[number], np.uint32(0)
            for index in range(len(run)):
                count = np.uint32(count + (run[index] >= bar))
            counts[number] += count


@kernel
def flag_ranges(scores: Array, lows: Array, highs: Array, flags: Array) -> None:
    """Set the flags, all False so far, of the scores that lie in one of a few ranges."""
    for start in range(0, len(scores), _RUN):
        run, flagged = scores[start : start + _RUN], flags[start : start + _RUN]
        for number in range(len(lows)):
            low, high = lows[number], highs[number]
            for index in range(len(run)):
                flagged[index] |= (run[index] >= low) & (run[index] <= high)


@kernel
def _count_below(ordered: Array, low: Any, high: Any, score: float, ties: bool) -> Any:
    """How many of `ordered` are < score, or with `ties` <= score, given that the answer is in [low, high]."""
    while low < high:
        middle = (low + high) >> 1
        if ordered[middle] <= score if ties else ordered[middle] < score:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _fill_slots(scores: Array, first: int, slot_of_bin: Array, cuts: Array, slots: Array) -> None:
    _fill_bins(scores, first, slot_of_bin.shape[1], slots)
    flat = slot_of_bin.reshape(-1)
    for index in range(len(scores)):
        slot = np.uint32(flat[slots[index]])
        if slot == SPLIT_BIN:
            slot = np.uint32(_count_below(cuts, np.int64(0), len(cuts), np.float64(scores[index]), True))
        slots[index] = slot


@kernel
def count_listed_units(
    scores: Array,
    probe_units: Array,
    reference_units: Array,
    genuine: bool,
    first: int,
    slot_of_bin: Array,
    cuts: Array,
    table: Array,
) -> None:
    """As `count_units`, but a genuine score counts once, in the last plane."""
    slots = np.empty(len(scores), np.uint32)
    _fill_slots(scores, first, slot_of_bin, cuts, slots)
    for index in range(len(scores)):
        a, b, slot = probe_units[index], reference_units[index], slots[index]
        if genuine:
            table[2, min(a, b), slot] += 1
        else:
            table[b & 1, a, slot] += 1
            table[a & 1, b, slot] += 1


@kernel
def count_units(
    scores: Array,
    row_units: Array,
    column_units: Array,
    first: int,
    slot_of_bin: Array,
    cuts: Array,
    table: Array,
) -> None:
    """Count each score for both of its units, in `table[parity of the other unit, unit, slot]`."""
    _, units, width = table.shape
    flat = table.reshape(-1)
    slots = np.empty(len(column_units), np.uint32)
    column_starts = np.empty(len(column_units), np.uint32)
    parity_starts = np.empty(len(column_units), np.uint32)
    for column in range(len(column_units)):
        column_starts[column] = column_units[column] * width
        parity_starts[column] = (column_units[column] & 1) * units * width
    for row in range(len(row_units)):
        _fill_slots(scores[row], first, slot_of_bin, cuts, slots)
        for_row = flat[row_units[row] * width :]
        for_columns = flat[(row_units[row] & 1) * units * width :]
        for column in range(len(slots)):
            slot = slots[column]
            for_row[parity_starts[column] + slot] += 1
            for_columns[column_starts[column] + slot] += 1


@kernel
def count_rivals(scores: Array, row_bars: Array, column_bars: Array) -> tuple[Array, Array]:
    """For each row and each column, how many of its scores reach its bar."""
    in_rows, in_columns = np.empty(len(row_bars), np.int32), np.zeros(len(column_bars), np.int32)
    for row in range(len(row_bars)):
        run, bar, count = scores[row], row_bars[row], np.int32(0)
        for column in range(len(run)):
            count = np.int32(count + (run[column] >= bar))
            in_columns[column] += run[column] >= column_bars[column]
        in_rows[row] = count
    return in_rows, in_columns


@kernel
def sum_powers(scores: Array, centre: float, scale: float) -> tuple[Any, Any, Any, Any, Any]:
    """The number of scores, and fixed-point sums of y = (score - centre) * scale and of y squared.

    Each sum comes as (high, low) 32-bit limbs. |y| must not exceed 1: adding 3 then leaves its
    fixed-point form in the bits of the fraction.
    """
    count = first_high = first_low = second_high = second_low = np.int64(0)
    for start in range(0, len(scores), _RUN):
        run = scores[start : start + _RUN]
        first = second = np.int64(0)
        for index in range(len(run)):
            y = (run[index] - centre) * scale
            count += y == y
            y = y if y == y else 0.0
            first += np.float64(y + 3.0).view(np.int64) - _THREE
            second += np.float64(y * y + 3.0).view(np.int64) - _THREE
        first_high += first >> 32
        first_low += first & 0xFFFFFFFF
        second_high += second >> 32
        second_low += second & 0xFFFFFFFF
    return count, first_high, first_low, second_high, second_low


@kernel
def fill_buckets(scores: Array, origin: float, scale: float, last: float, buckets: Array) -> None:
    """Equal buckets from 0 to `last`, which never fall as the score rises. NaN goes to bucket 0."""
    for index in range(len(scores)):
        position = (scores[index] - origin) * scale
        position = position if position > 0.0 else 0.0
        buckets[index] = np.int32(position if position < last else last)


@kernel
def count_losses(scores: Array, ordered: Array, origin: float, scale: float, starts: Array) -> int:
    """Over all pairs of a score and one of `ordered`: 2 where the score is higher, and 1 for a tie.

    `starts[b]` is where bucket b begins in `ordered`, which spares nearly all of a binary search.
    """
    buckets, unsure = np.empty(_RUN, np.uint32), np.empty(_RUN, np.uint32)
    total, one = np.int64(0), np.uint32(1)
    for start in range(0, len(scores), _RUN):
        run, count = scores[start : start + _RUN], np.uint64(0)
        fill_buckets(run, origin, scale, float(len(starts) - 2), buckets)
        # No branch here, as none could foresee which scores share their bucket with one of `ordered`.
        for index in range(len(run)):
            low, high = starts[buckets[index]], starts[buckets[index] + one]
            total += 2 * low
            unsure[count] = index
            count += np.uint64(low != high)
        for index in unsure[:count]:
            low, high = np.int64(starts[buckets[index]]), np.int64(starts[buckets[index] + one])
            score = np.float64(run[index])
            if ordered[low] == ordered[high - 1]:
                total += (high - low) * (np.int64(ordered[low] < score) + np.int64(ordered[low] <= score))
                continue
            below = up_to = _count_below(ordered, low, high, score, True)
            if up_to > low and ordered[up_to - 1] == score:
                below = _count_below(ordered, low, up_to, score, False)
            total += below + up_to - 2 * low
    return int(total)
