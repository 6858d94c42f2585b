"""PyEER's score files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from periopipe.metrics.blocks import ScoreList
from periopipe.scorefiles.lines import read_lines
from periopipe.scorefiles.scores import Numbering, Pairing, Scores, Spill, join_people

MOST_COUNTED = 10**10  # a histogram's scores are measured one by one, so a tiny file can ask for days
_SCORES_AT_ONCE = 1 << 20


def read_verification(genuine: Path, impostor: Path, histogram: bool) -> Scores:
    """Two files with a score at the end of each line. They do not name people."""
    listed = [(genuine, True)] if histogram else [(genuine, True), (impostor, False)]
    stored = Spill(
        (
            ScoreList(scores=lines.scores(), genuine=np.full(len(lines.numbers), is_genuine))
            for path, is_genuine in listed
            for lines in read_lines(path)
        ),
    )
    ends = np.cumsum(_read_histogram(impostor)) if histogram else np.zeros(0, int)

    def pieces() -> Iterator[ScoreList]:
        yield from stored()
        for start in range(0, ends.max(initial=0), _SCORES_AT_ONCE):
            counts = np.diff(ends.clip(start, start + _SCORES_AT_ONCE), prepend=start)
            scores = np.repeat(np.arange(len(ends), dtype=float), counts)
            yield ScoreList(scores=scores, genuine=np.zeros(len(scores), bool))

    return Scores(
        description=f"{genuine.name} and {impostor.name}, in PyEER's format"
        + (", the second as a histogram" if histogram else ""),
        pieces=pieces,
    )


def _read_histogram(path: Path) -> np.ndarray:
    """Line k, from 0, counts the scores that equal k."""
    counts, total = np.zeros(0, int), 0.0
    for lines in read_lines(path):
        if (shifted := lines.numbers != len(counts) + 1 + np.arange(len(lines.numbers))).any():
            raise lines.error(shifted, "follows a line without a count, so its score is in doubt.")
        values = lines.scores()
        if (faulty := ~(values >= 0) | (values != np.floor(values))).any():
            raise lines.error(faulty, "is not a count. Leave out --histogram if the file lists scores.")
        running = total + np.cumsum(values)
        if (total := running[-1]) > MOST_COUNTED:
            raise lines.error(running > MOST_COUNTED, f"takes the histogram past {MOST_COUNTED:,} scores.")
        counts = np.append(counts, values.astype(int))
    return counts


def read_identification(path: Path, true_pairs: Path) -> Scores:
    """Lines of query, template and score. Samples that true pairs link are taken as one person."""
    samples = Numbering()

    def numbered(queries: pa.Array, templates: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        # A query and a template may have the same name without being the same sample.
        return (
            samples.numbers(pc.binary_join_element_wise("query", queries, " ")),
            samples.numbers(pc.binary_join_element_wise("template", templates, " ")),
        )

    listed = [
        numbered(*lines.columns(2, "query, true template", scored=False)) for lines in read_lines(true_pairs)
    ]
    mated, mates = np.concatenate([np.zeros((2, 0), np.int64), *listed], axis=1)
    true_keys, known = np.unique(mated << 32 | mates), len(samples.known)

    def lists() -> Iterator[ScoreList]:
        for lines in read_lines(path):
            queries, templates = numbered(*lines.columns(3, "query, template, score"))
            if (unknown := queries >= known).any():
                raise lines.error(unknown, f"has a query that {true_pairs} does not list.")
            keys = queries.astype(np.int64) << 32 | templates
            genuine = true_keys.take(np.searchsorted(true_keys, keys), mode="clip") == keys
            yield ScoreList(scores=lines.scores(), genuine=genuine, probes=queries, references=templates)

    pieces = Spill(lists())
    person = join_people(np.arange(len(samples.known)), mated, mates).tolist()
    # Each person is named after their first sample by the alphabet, whatever the order of the lines.
    name_of = {number: name for name, number in sorted(zip(samples.known, person, strict=True), reverse=True)}
    return Scores(
        description=f"{path.name} with the true pairs of {true_pairs.name}, in PyEER's format",
        pieces=pieces,
        subjects=[name_of[number] for number in person],
        pairing=Pairing.ORDERED,
    )
