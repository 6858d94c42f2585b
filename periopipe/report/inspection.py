"""`inspect.html`: what the methods saw, what failed, and the worst errors. It shows people."""

import base64
import functools
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from periopipe.covariates.findings import Suspect
from periopipe.report.record import ranked
from periopipe.report.templating import write_page
from periopipe.report.wording import reason_in_words
from periopipe.results import MethodResult, Results
from periopipe.runs.folder import INSPECTION

# The page stays small, and quick to make, however large the run is.
_CROPS = 24
_PICTURED_IN_A_GROUP = 12
_LISTED_IN_A_GROUP = 200
_METHODS_WITH_ERRORS = 3
_LONGEST_SIDE = 160


@dataclass(frozen=True)
class _Group:
    """Samples of one kind: the first have pictures, the next are only named, and the rest only counted."""

    title: str
    members: Sequence[int]

    @property
    def pictured(self) -> Sequence[int]:
        return self.members[:_PICTURED_IN_A_GROUP]

    @property
    def listed(self) -> Sequence[int]:
        return self.members[_PICTURED_IN_A_GROUP:_LISTED_IN_A_GROUP]

    @property
    def unlisted(self) -> int:
        return max(0, len(self.members) - _LISTED_IN_A_GROUP)


class _Selection:
    """Which samples the page shows."""

    def __init__(self, results: Results) -> None:
        samples = results.samples
        if samples is None:
            raise ValueError("Scores from a file have no samples to inspect.")
        self.samples = samples
        good = np.flatnonzero(samples["status"] == "ok")
        self.crops = good[np.linspace(0, len(good) - 1, min(_CROPS, len(good))).astype(int)].tolist()
        self.failures = [
            _Group(reason_in_words(str(status)), np.flatnonzero(samples["status"] == status).tolist())
            for status, count in samples["status"].value_counts().to_dict().items()
            if status != "ok" and count
        ]
        crowded = np.flatnonzero(samples["faces"] > 1).tolist() if "faces" in samples else []
        self.crowded = _Group("Images with several faces", crowded)
        self.originals = self._find_originals()
        self.copies = _Group("Identical files", list(self.originals))
        methods = ranked(results.methods)
        best = [(name, method.measurement) for name, method in methods.items()][:_METHODS_WITH_ERRORS]
        self.judge, suspects = _suspects(methods)
        self.suspects = {each.sample: each for each in suspects}
        self.mislabelled = _Group("Likely label errors", list(self.suspects))
        self.errors = [
            (
                name,
                found.eer_threshold,
                _distinct(found.worst.false_matches),
                _distinct(found.worst.false_non_matches),
            )
            for name, found in best
            if found.worst.false_matches or found.worst.false_non_matches
        ]

    def _find_originals(self) -> dict[int, int]:
        """The original of each copy. Copies filed under another person come first: one label is wrong."""
        copies = np.flatnonzero(self.samples["duplicate_of"] != "").tolist()
        if not copies:
            return {}
        paths, subjects, sources = (
            self.samples[name].tolist() for name in ("path", "subject", "duplicate_of")
        )
        first_row = {path: row for row, path in reversed(list(enumerate(paths)))}
        pairs = [(copy, first_row[sources[copy]]) for copy in copies if sources[copy] in first_row]
        return dict(sorted(pairs, key=lambda pair: subjects[pair[0]] == subjects[pair[1]]))

    def pictured(self) -> list[int]:
        shown = {*self.crops, *(self.originals[copy] for copy in self.copies.pictured)}
        for group in (*self.failures, self.crowded, self.copies):
            shown.update(group.pictured)
        for suspect in map(self.suspects.__getitem__, self.mislabelled.pictured):
            shown.update((suspect.sample, suspect.own_sample, suspect.other_sample))
        for _, _, impostors, genuine in self.errors:
            shown.update(sample for pair in (*impostors, *genuine) for sample in pair[:2])
        return sorted(map(int, shown))


def _distinct(pairs: Sequence[tuple[int, int, float]]) -> list[tuple[int, int, float]]:
    """The first few. Repeated splits can hold two samples in both orders."""
    firsts: dict[frozenset[int], tuple[int, int, float]] = {}
    for pair in pairs:
        firsts.setdefault(frozenset(pair[:2]), pair)
    return list(firsts.values())[:_PICTURED_IN_A_GROUP]


def _suspects(methods: Mapping[str, MethodResult]) -> tuple[str, Sequence[Suspect]]:
    """The best method and its suspects. Those of a weaker one are mostly its own mistakes."""
    name, best = next(iter(ranked(methods).items()))
    return name, best.breakdown.suspects if best.breakdown else ()


def suspect_notes(methods: Mapping[str, MethodResult]) -> list[str]:
    judge, suspects = _suspects(methods)
    note = f"Samples that {judge} takes for someone else, so that a label may be wrong: {len(suspects):,}."
    return [f"{note} See {INSPECTION}."] if suspects else []


def pictured_samples(results: Results) -> list[int]:
    """The samples whose pictures `write_inspection` would show: a few hundred at most."""
    return [] if results.samples is None else _Selection(results).pictured()


def write_inspection(
    results: Results,
    crops: Mapping[int, Sequence[np.ndarray]],
    thumbnails: Mapping[int, np.ndarray],
    path: Path,
) -> None:
    """Write the page. Pictures are grey, BGR or grey with a mask; a sample without one is shown by name."""
    selection = _Selection(results)
    columns = {name: selection.samples[name].tolist() for name in ("path", "subject", "detail")}

    @functools.cache
    def pictures(sample: int) -> list[str]:
        return [
            _data_url(image)
            for image in ([thumbnails[sample]] if sample in thumbnails else crops.get(sample, ()))
        ]

    write_page(
        path,
        "inspect.html",
        title=results.title,
        synthetic=results.synthetic,
        notes=results.notes,
        selection=selection,
        crops=[sample for sample in selection.crops if pictures(sample)],
        pictures=pictures,
        **columns,
    )


def _data_url(image: np.ndarray) -> str:
    from PIL import Image

    # Any other channels are masks and the like, which follow the picture.
    picture = Image.fromarray(image[..., ::-1] if image.shape[2:] == (3,) else np.atleast_3d(image)[..., 0])
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()
