"""Plans the passes over the scores, and turns their totals into a measurement.

The first pass surveys the scores. The second looks closely at the few bins that hold an operating point and
collects whatever depends on the survey. Only float64 scores, or scores crowded in a few bins, can need more.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from periopipe.metrics import figures
from periopipe.metrics.blocks import Population, ScoreBlock, ScoreList
from periopipe.metrics.counting import Accepted, Histogram, ScoresChanged, Zoom
from periopipe.metrics.estimates import WorstPairs
from periopipe.metrics.ladder import Ladder
from periopipe.metrics.measurement import Measurement
from periopipe.metrics.options import MeasureOptions
from periopipe.metrics.people import UnitCounts, Units, choose_cuts, is_blurred
from periopipe.metrics.probes import AS_REFERENCE, MATED, NON_MATED, BestScores, Rivals, Searches, Worst
from periopipe.metrics.scan import Collector, Scan, Tally
from periopipe.metrics.separation import Extremes, GenuineScores, Losses, Moments, auc_of_cells, auc_of_losses

__all__ = ["MeasureOptions", "Measurer", "Scan", "Tally", "measure"]


class Measurer:
    """Ask for `next_pass`, tally all scores with it, hand the total to `finish_pass`; repeat until None."""

    def __init__(self, population: Population | None, options: MeasureOptions | None = None) -> None:
        self.options = options or MeasureOptions()
        self.passes = 0
        self._samples = None if population is None else len(population.person)
        self._symmetric = population is not None and population.symmetric
        self._units = None if population is None else Units(population.person, self.options.seed)
        self._comparisons = [0, 0]
        self._ladder = Ladder.of(genuine=np.empty(0), impostor=np.empty(0))
        self._collectors: dict[str, Any] = {}  # of all passes so far, and their totals
        self._totals: dict[str, Any] = {}
        self._recounted = False
        self._wanted = self._survey()

    def next_pass(self) -> Scan | None:
        return Scan(self._wanted, self._samples) if self._wanted else None

    def finish_pass(self, total: Tally) -> None:
        if total.totals.keys() != self._wanted.keys():
            raise ValueError("this tally does not belong to the current pass")
        if self.passes and total.comparisons != self._comparisons:
            raise ScoresChanged
        self.passes += 1
        self._collectors.update(self._wanted)
        self._totals.update(total.totals)
        if self.passes == 1:
            self._comparisons = list(total.comparisons)
            self._ladder = Histogram.ladder(self._totals.pop("histogram"))
            self._wanted = self._details(total)
        else:
            if "zoom" in self._wanted:
                self._ladder = self._collectors["zoom"].refine(self._ladder, self._totals.pop("zoom"))
            self._wanted = {}
        cells = self._ladder.unsettled(eer=True, fmr_targets=self.options.fmr_targets, crowded=True)
        if len(cells):
            self._wanted["zoom"] = Zoom(self._ladder, cells)
        elif not self._wanted and self._needs_recount():
            self._wanted, self._recounted = self._unit_counts(), True

    def threshold_range(self, *, enclosing: bool) -> tuple[float, float] | None:
        """The EER's threshold will reject every score below this range, and accept all from its end up.

        The threshold itself may lie in a gap beside the range, unless that is `enclosing`.
        """
        ladder = self._ladder
        if not (ladder.genuine and ladder.impostor):
            return None
        if not len(ladder.unsettled(eer=True, fmr_targets=())):
            threshold = ladder.equal_error().threshold
            return None if threshold is None else (threshold, threshold)
        crossing = ladder.crossing()
        first, last = max(crossing - enclosing, 0), min(crossing + enclosing, len(ladder.low) - 1)
        return float(ladder.low[first]), math.nextafter(ladder.high[last], math.inf)

    def result(self) -> Measurement:
        if self._wanted:
            raise ValueError("the passes are not finished")
        ladder, totals, units = self._ladder, self._totals, self._units
        auc, auc_error_bound = None, 0.0
        if "losses" in totals:
            auc = auc_of_losses(totals["losses"].value, ladder)
        elif ladder.genuine and ladder.impostor:
            auc, auc_error_bound = auc_of_cells(ladder)
        moments = self._collectors.get("moments")
        fields = figures.verification(
            ladder,
            self.options,
            self._resampled(),
            accepted=totals["accepted"].values if "accepted" in totals else np.empty((2, 0)),
            auc=auc,
            d_prime=moments.d_prime(totals["moments"]) if moments else None,
        )
        if units and "rivals" in totals:
            searches = Searches.of(totals["best"], totals["rivals"], symmetric=self._symmetric)
            fields |= figures.identification(searches, self.options, units)
        if units and "units" in totals:
            fields["people"] = self._people(NON_MATED, MATED, AS_REFERENCE)
            fields["resampling"] = f"{units.people} people, seed {units.seed}"
            fields["worst"] = WorstPairs(*totals["worst"].value)
        return Measurement(
            genuine=ladder.genuine,
            impostor=ladder.impostor,
            failed_genuine=self._comparisons[1] - ladder.genuine,
            failed_impostor=self._comparisons[0] - ladder.impostor,
            auc_error_bound=auc_error_bound,
            **fields,
        )

    def _survey(self) -> dict[str, Collector]:
        wanted: dict[str, Collector] = {
            "histogram": Histogram(),
            "extremes": Extremes(),
            "genuine": GenuineScores(),
        }
        if self.options.thresholds:
            wanted["accepted"] = Accepted(list(self.options.thresholds.values()))
        if self._samples is not None:
            wanted |= {"best": BestScores(self._samples, self._symmetric), "worst": Worst(self._symmetric)}
        return wanted

    def _details(self, survey: Tally) -> dict[str, Collector]:
        ladder, totals = self._ladder, self._totals
        wanted: dict[str, Collector] = {}
        if np.isfinite(totals["extremes"].values).all():
            wanted["moments"] = Moments(totals["extremes"].values)
        if ladder.genuine and ladder.impostor and totals["genuine"].value is not None:
            wanted["losses"] = Losses(totals["genuine"].value)
        if self._units is None or survey.without_probes or not len(ladder.low):
            return wanted
        if ladder.impostor and not (self._symmetric and survey.without_references):
            wanted["rivals"] = Rivals(totals["best"].values[MATED], self._symmetric)
        return wanted if survey.without_references else wanted | self._unit_counts()

    def _unit_counts(self) -> dict[str, Collector]:
        assert self._units is not None
        cuts = choose_cuts(self._ladder, self.options.fmr_targets, self.options.thresholds.values())
        return {"units": UnitCounts(self._units, cuts)}

    def _needs_recount(self) -> bool:
        counted = self._collectors.get("units")
        return counted is not None and not self._recounted and is_blurred(self._ladder, counted.cuts)

    def _resampled(self) -> figures.Resampled:
        if self._units is None or "units" not in self._totals:
            return figures.Resampled(np.empty(0))
        return figures.resample(
            self._totals["units"].values,
            self._collectors["units"].cuts,
            self._units.signs,
            people=self._people(NON_MATED, MATED, AS_REFERENCE),
            mated_people=self._people(MATED),
        )

    def _people(self, *rows: int) -> int:
        """How many people have a score in any of these rows of the best scores."""
        assert self._units is not None
        return self._units.people_among(~np.isnan(self._totals["best"].values[list(rows)]).all(axis=0))


def measure(
    blocks: Callable[[], Iterable[ScoreBlock | ScoreList]],
    population: Population | None = None,
    options: MeasureOptions | None = None,
) -> Measurement:
    """Measure in this process. `blocks` is called once for each pass and must give the same scores."""
    measurer = Measurer(population, options)
    while (scan := measurer.next_pass()) is not None:
        tally = scan.start()
        for block in blocks():
            tally.add(block)
        measurer.finish_pass(tally)
    return measurer.result()
