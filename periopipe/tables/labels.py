"""Labels are text, so two spellings of one label are two labels. This finds those that may be a mistake."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_SHOWN = 4


def look_alike_notes(labels: Sequence[str] | pd.Series | pa.Array, what: str) -> list[str]:
    """A note if some differ only as `007`, `7` and `7.0` do, or in case or spaces."""
    distinct = pc.unique(pa.array(labels, pa.large_string())).drop_null()
    loose = pc.replace_substring_regex(pc.utf8_lower(distinct), "^0+\\B|[.]0$|[ \u00a0]", "").to_pylist()
    counts = Counter(loose)
    alike = sorted((place for place, form in enumerate(loose) if counts[form] > 1), key=loose.__getitem__)
    if not alike:
        return []
    shown = ", ".join(map(repr, distinct.take(alike[:_SHOWN]).to_pylist()))
    more = f" and {len(alike) - _SHOWN:,} more" if len(alike) > _SHOWN else ""
    return [f"{what} that differ only in case, spaces or zeros stay apart: {shown}{more}."]
