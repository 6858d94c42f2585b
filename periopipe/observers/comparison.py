"""People against each method, on the same pairs."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from periopipe.errors import UserError
from periopipe.metrics.estimates import Estimate
from periopipe.observers.files import CERTAINTIES, FEATURES, KEY, Key, Sitting
from periopipe.observers.statistics import Figure, figures_of
from periopipe.report.privacy import Redactor
from periopipe.report.tables import Cell, Table, rate_cell
from periopipe.report.wording import UNDEFINED, percent
from periopipe.studies.findings import columns_of
from periopipe.studies.output import (
    CHANGE_NOTE,
    change_cell,
    rendered,
    shareable_folder,
    write_csv,
)

TABLE, PAGE = "comparison.csv", "comparison.html"
MOST_OBSERVERS = 2000

PathLike = str | os.PathLike[str]

_TEMPLATE = Path(__file__).with_name("templates") / PAGE
_MEASURES = {"accuracy": "Accuracy", "fmr": "FMR", "fnmr": "FNMR", "auc": "AUC"}


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Figures by measure: accuracy, fmr, fnmr and auc. Those of people are means over the observers."""

    folder: Path
    synthetic: bool
    observers: int
    pairs: int
    people: dict[str, Estimate]
    methods: dict[str, dict[str, Estimate]]
    differences: dict[str, dict[str, Estimate]]  # each method minus people

    def figure_table(self) -> Table:
        judges = [("People", self.people), *self.methods.items()]
        rows = [[Cell(name), *map(rate_cell, figures.values())] for name, figures in judges]
        return Table([Cell("Judge"), *map(Cell, _MEASURES.values())], rows)

    def difference_table(self) -> Table:
        rows = [[Cell(name), *map(change_cell, each.values())] for name, each in self.differences.items()]
        return Table([Cell("Method minus people"), *map(Cell, _MEASURES.values())], rows, CHANGE_NOTE)

    def records(self) -> Iterator[dict[str, Any]]:
        for method, figures in [(None, self.people), *self.methods.items()]:
            for measure, figure in figures.items():
                difference = self.differences[method][measure] if method else Estimate()
                yield {
                    "judge": "method" if method else "people",
                    "method": method,
                    "measure": measure,
                    **columns_of(figure, "value", "low", "high"),
                    **columns_of(difference, "minus_people", "minus_people_low", "minus_people_high"),
                    "observers": self.observers,
                    "pairs": self.pairs,
                }


def import_responses(
    study: PathLike, responses: Sequence[PathLike], *, out: PathLike | None = None
) -> Comparison:
    """Score the response files, or folders of them, against a study's key. Write a table and a page."""
    key_file = Path(study, KEY) if Path(study).is_dir() else Path(study)
    key = Key.read(key_file, "the key of an observers' study")
    sittings = _read_sittings(responses, key, key_file)
    genuine = np.array([pair.genuine for pair in key.pairs])
    subjects = np.unique([pair.subjects for pair in key.pairs], return_inverse=True)[1].reshape(-1, 2)
    answers = np.array([[response.score for response in each.responses] for each in sittings], float)
    people = figures_of(answers, answers > 0, genuine, subjects)
    methods = {}
    for name, threshold in key.thresholds.items():
        # A comparison that failed says 'different', with the lowest score of all.
        scores = np.nan_to_num(np.array([[pair.scores[name] for pair in key.pairs]], float), nan=-np.inf)
        methods[name] = figures_of(scores, scores >= threshold, genuine, subjects)

    def estimates(figures: dict[str, Figure]) -> dict[str, Estimate]:
        return {measure: figure.estimate for measure, figure in figures.items()}

    comparison = Comparison(
        folder=Path(out or key_file.with_name("results")),
        synthetic=key.synthetic,
        observers=len(sittings),
        pairs=len(key.pairs),
        people=estimates(people),
        methods={name: estimates(figures) for name, figures in methods.items()},
        differences={
            name: {measure: figure.minus(people[measure]) for measure, figure in figures.items()}
            for name, figures in methods.items()
        },
    )
    responded = [response for each in sittings for response in each.responses]
    right = ((answers > 0) == genuine).ravel()
    certainty = {text: np.abs(answers).ravel() == level for level, text in enumerate(CERTAINTIES, 1)}
    helped = {name.capitalize(): np.array([name in each.features for each in responded]) for name in FEATURES}
    page = rendered(
        _TEMPLATE,
        title=Redactor(subjects={name for pair in key.pairs for name in pair.subjects}).prose([key.title])[0],
        synthetic=key.synthetic,
        comparison=comparison,
        certainty=_response_table("Certainty", certainty, right),
        features=_response_table("Feature", dict(sorted(helped.items(), key=lambda it: -it[1].sum())), right),
    )
    with shareable_folder(comparison.folder, (TABLE, PAGE)) as folder:
        write_csv(folder / TABLE, list(comparison.records()))
        (folder / PAGE).write_bytes(page)
    return comparison


def _read_sittings(responses: Sequence[PathLike], key: Key, key_file: Path) -> list[Sitting]:
    paths = [
        file
        for path in map(Path, responses)
        for file in (sorted(path.glob("[!.]*.[jJ][sS][oO][nN]")) if path.is_dir() else [path])
        if file.resolve() != key_file.resolve()
    ]
    if not 1 <= len(paths) <= MOST_OBSERVERS:
        raise UserError(f"Give 1 to {MOST_OBSERVERS:,} files of responses (.json). There are {len(paths):,}.")
    sittings: dict[str, tuple[Path, Sitting]] = {}
    for path in paths:
        sitting = Sitting.read(path, "a file of responses")
        if sitting.study != key.study:
            raise UserError(f"{path} answers another page than the one that {key_file} is the key to.")
        if len(sitting.responses) != len(key.pairs):
            raise UserError(f"{path} has {len(sitting.responses)} responses, for {len(key.pairs)} pairs.")
        if sitting.sitting in sittings:
            raise UserError(f"{sittings[sitting.sitting][0]} and {path} were saved in one sitting. Keep one.")
        sittings[sitting.sitting] = path, sitting
    return [sitting for _, sitting in sittings.values()]


def _response_table(head: str, groups: dict[str, np.ndarray], right: np.ndarray) -> Table:
    rows = [
        [
            Cell(name),
            Cell(f"{members.sum():,}", percent(members.mean())),
            Cell(percent(right[members].mean()) if members.any() else UNDEFINED),
        ]
        for name, members in groups.items()
    ]
    return Table([Cell(head), Cell("Responses"), Cell("Of them right")], rows)
