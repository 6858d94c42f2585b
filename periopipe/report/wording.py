"""How numbers and codes are written for a reader."""

import math
from collections.abc import Sequence

import numpy as np

from periopipe.errors import Reason

UNDEFINED = "\N{EN DASH}"

_RESOLUTION = 11  # decimals of a rate; anything smaller is an error of arithmetic
_SMALLEST_IN_FULL = 1e-5  # percent; more zeros cannot be counted at a glance

_REASONS: dict[str, str] = {
    Reason.MISSING: "The file was not found",
    Reason.EMPTY: "The file is empty",
    Reason.UNREADABLE: "The file is not a readable image",
    Reason.TRUNCATED: "The file is cut short",
    Reason.TOO_LARGE: "The image is too large",
    Reason.DECODER_CRASH: "The file crashed the decoder",
    Reason.NO_FACE: "No face was found",
    Reason.NO_EYE: "No eye was found",
    Reason.BAD_LANDMARKS: "The landmarks do not fit the image",
    Reason.LOW_QUALITY: "No eye met the quality limits",
    Reason.NAN_EMBEDDING: "The embedding holds NaN",
    Reason.INFINITE_EMBEDDING: "The embedding holds an infinite value",
    Reason.ZERO_EMBEDDING: "The embedding is all zeros",
    Reason.NEGATIVE_EMBEDDING: "The embedding holds a negative value",
}


def reason_in_words(status: str) -> str:
    return _REASONS.get(status, status.replace("_", " ").capitalize())


def with_minus_sign(text: str) -> str:
    return text.replace("-", "\N{MINUS SIGN}")


def percentage(rate: float) -> str:
    """A rate in percent, without the unit. A rate near 0 or 1 is never rounded to 0 or 100.

    >>> [percentage(rate) for rate in (0.14623, 0.0312, 0.0000123, 3e-9, 0.99997, 1e-17, 1)]
    ['14.6', '3.12', '0.0012', '3.0e-7', '99.997', '0', '100']
    """
    rate = round(rate, _RESOLUTION)
    size = abs(100 * rate)
    if size in (0, 100):
        decimals = 0
    elif size < _SMALLEST_IN_FULL:
        return f"{100 * rate:.1e}".replace("e-0", "e-")
    elif size < 10:
        decimals = max(2, 1 - math.floor(math.log10(size)))
    else:
        decimals = max(1, -math.floor(math.log10(abs(100 - size))))
    return with_minus_sign(f"{100 * rate + 0.0:.{decimals}f}")


def percent(rate: float | None) -> str:
    return UNDEFINED if rate is None else f"{percentage(rate)}%"


def round_percentage(rate: float) -> str:
    """A target rate or a tick in percent, with no more digits than it has.

    >>> [round_percentage(rate) for rate in (0.05, 1e-6)]
    ['5', '0.0001']
    """
    return np.format_float_positional(100 * rate, precision=6, fractional=False, trim="-")


def score(value: float | None) -> str:
    return UNDEFINED if value is None else with_minus_sign(f"{value + 0.0:.6g}")


def printable(text: str) -> str:
    """A file's name must not be able to send commands to a terminal, or to spoil a document."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def listed(names: Sequence[str], most: int = 4) -> str:
    """
    >>> listed("a"), listed("abc"), listed("abcdef", 2)
    ('a', 'a, b and c', 'a, b and 4 more')
    """
    *first, last = [*names[:most], f"{len(names) - most} more"] if len(names) > most else names
    return f"{', '.join(first)} and {last}" if first else last


def covariate_name(name: str, origin: str, mark: str = "estimated") -> str:
    """A guess from the image is never shown as if it were a label."""
    return f"{name.removeprefix('estimated_')} ({mark})" if origin == "estimate" else name


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def unresolved_thresholds(rules: Sequence[str]) -> str:
    return (
        f"The development scores have too few impostor pairs to resolve {', '.join(rules)}. "
        "Those thresholds lie just above the highest impostor score."
    )
