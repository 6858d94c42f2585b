"""Passes over the score matrix, until every method is measured on every pairing.

A pass visits each block once and serves all methods together. The first pass computes the blocks that are not
stored; later ones read them, or compute them again if scores are not kept.
"""

import math
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from periopipe.metrics.blocks import Population
from periopipe.metrics.combining import mean_value
from periopipe.metrics.measurement import Measurement
from periopipe.metrics.measurer import Measurer, Scan
from periopipe.metrics.options import MeasureOptions
from periopipe.pipeline.addresses import panel_index
from periopipe.pipeline.breakdowns import Breakdowns
from periopipe.pipeline.layout import Layout
from periopipe.pipeline.recipes import Recipes
from periopipe.pipeline.scorers import Scorer, Scorers, with_inputs
from periopipe.pipeline.tasks.blocks import Block, BlockBatch, BlockSummary, Measured, Place, scan_blocks
from periopipe.pipeline.tasks.scores import BlockRecipe
from periopipe.store.files import read_checked, write_checked
from periopipe.store.keys import key_of

if TYPE_CHECKING:
    from periopipe.pipeline.state import RunState

# Raise this whenever the same scores would give another measurement.
MEASURE_VERSION = 2


class Scoring:
    def __init__(self, state: RunState) -> None:
        self._state, comparisons = state, state.comparisons
        self.scorers = Scorers(state)
        self.layout = Layout.arrange(
            panel_index(state), comparisons, self.scorers.people.division, state.experiment.block_size
        )
        self.computed: set[Place] = set()
        self.measurements: dict[Measured, Measurement] = {}
        self.measured_now = 0
        self.breakdowns = Breakdowns(state)
        self._recipes = Recipes(state, keep=state.experiment.keep_scores)
        self._measurers: dict[Measured, Measurer] = {}
        self._scans: dict[Measured, Scan] = {}
        self._pairs_key = key_of(state.keys, comparisons.fingerprint(), self.layout.division.group.tolist())

    def missing(self) -> dict[Place, dict[Measured, Scorer]]:
        """The blocks that are not in the store."""
        missing: dict[Place, dict[Measured, Scorer]] = {}
        for place in self.layout.places:
            for name in self.scorers.names:
                for number in self.layout.pairings[place]:
                    scorer = self.scorers.of(name, self.layout.slot(place), number)
                    if not self._is_stored(scorer, place):
                        missing.setdefault(place, {})[name, number] = scorer
        return missing

    def cells_to_store(self, missing: dict[Place, dict[Measured, Scorer]]) -> int:
        total = 0
        for place, scorers in missing.items():
            recipes = {each for scorer in scorers.values() for each in with_inputs(scorer)}
            total += self.layout.cells(place) * sum(not self._is_stored(each, place) for each in recipes)
        return total

    def first_pass(self) -> None:
        """Afterwards, if scores are kept, every block is in the store."""
        for name in self.scorers.names:
            for number in range(len(self._state.comparisons.pairings)):
                self._begin((name, number))
            keys = [self._measurement_key((name, number)) for number in self.breakdowns.pairings]
            self.breakdowns.begin(name, key_of(keys))
        wanted, places = self._plan_pass(), self.layout.places
        if self._state.experiment.keep_scores:
            panel_index(self._state).save(self.layout.panels)
            missing = self.missing()
            places = places if wanted else list(missing)
            wanted.update(*missing.values())
        if wanted:
            self._pass("match", wanted, places)

    def finish(self) -> None:
        while wanted := self._plan_pass():
            self._pass("measure", wanted, self.layout.places)
        self.breakdowns.conclude({name: self._threshold(name) for name in self.scorers.names})

    def _plan_pass(self) -> set[Measured]:
        studies = self.breakdowns
        studies.plan_pass({name: self._threshold_range(name) for name in studies.waiting()})
        return {*self._scans, *((name, number) for name in studies.scans for number in studies.pairings)}

    def _threshold(self, name: str) -> float | None:
        """That of the headline EER."""
        each = [self.measurements[name, number].eer_threshold for number in self.breakdowns.pairings]
        return each[0] if len(each) == 1 else mean_value(each)

    def _threshold_range(self, name: str) -> tuple[float, float] | None:
        pairings, ranges = self.breakdowns.pairings, []
        for measured in ((name, number) for number in pairings):
            if measured in self._measurers:
                span = self._measurers[measured].threshold_range(enclosing=len(pairings) > 1)
            else:
                threshold = self.measurements[measured].eer_threshold
                span = None if threshold is None else (threshold, threshold)
            if span is None or len(pairings) == 1:
                return span
            ranges.append(span)
        low, high = map(mean_value, zip(*ranges, strict=True))
        return -math.inf if low is None else low, math.inf if high is None else high

    def _is_stored(self, scorer: Scorer, place: Place) -> bool:
        return self._recipes.shelf(scorer.key).find(*self.layout.sides(place)) is not None

    def _pass(self, title: str, wanted: Collection[Measured], places: Sequence[Place]) -> None:
        state, total = self._state, BlockSummary()
        self._recipes.forget_blocks()
        jobs = (self._batch(share, wanted) for share in self.layout.shares(places, state.cluster.slots()))
        with state.bars.bar(title, self.layout.pairs(places), "pairs") as advance:
            for batch, summary in state.cluster.map(scan_blocks, jobs):
                total.merge(summary)
                advance(self.layout.pairs([block.place for block in batch.blocks]))
        self.computed |= total.computed
        for measured, scan in list(self._scans.items()):
            # A pairing without pairs is in no task.
            tally = total.tallies.pop(measured) if measured in total.tallies else scan.start()
            self._measurers[measured].finish_pass(tally)
            self._advance(measured)
        self.breakdowns.finish_pass(total.studies)

    def _batch(self, places: Sequence[Place], wanted: Collection[Measured]) -> BlockBatch:
        layout, blocks = self.layout, []
        for place in places:
            made: dict[str, BlockRecipe] = {}
            recipes = {
                (name, number): self._recipes.of(
                    self.scorers.of(name, layout.slot(place), number), *layout.sides(place), made
                )
                for name, number in sorted(wanted)
                if number in layout.pairings[place]
            }
            blocks.append(Block(place, recipes))
        panels = {number: layout.panels[number].samples for place in places for number in place}
        return BlockBatch(
            blocks=blocks,
            panels=panels,
            comparisons=self._state.comparisons,
            scans={
                key: scan for key, scan in self._scans.items() if any(key in each.recipes for each in blocks)
            },
            studies=self.breakdowns.scans,
            studied=self.breakdowns.pairings,
        )

    def _begin(self, measured: Measured) -> None:
        if stored := read_checked(self._measurement_place(measured)):
            self.measurements[measured] = Measurement.from_bytes(stored)
            return
        (name, number), comparisons = measured, self._state.comparisons
        population = Population(person=comparisons.person, symmetric=comparisons.pairings[number].symmetric)
        self._measurers[measured] = Measurer(population, self._options(name))
        self._advance(measured)

    def _advance(self, measured: Measured) -> None:
        if (scan := self._measurers[measured].next_pass()) is not None:
            self._scans[measured] = scan
            return
        self._scans.pop(measured, None)
        found = self._measurers.pop(measured).result()
        seen = (found.genuine + found.failed_genuine, found.impostor + found.failed_impostor)
        expected = self._state.comparisons.pairings[measured[1]].count()
        if seen != expected:
            raise AssertionError(f"the blocks held {seen} (genuine, impostor) pairs, the protocol {expected}")
        self.measurements[measured] = found
        self.measured_now += 1
        write_checked(self._measurement_place(measured), found.to_bytes())

    def _options(self, name: str) -> MeasureOptions:
        options, development = self._state.experiment.measure, self._state.development
        if development is None:
            return options
        return options.model_copy(update={"thresholds": development.thresholds[name] | options.thresholds})

    def _measurement_place(self, measured: Measured) -> str:
        return self._state.store.place("measurements", self._measurement_key(measured))

    def _measurement_key(self, measured: Measured) -> str:
        name, number = measured
        scores = [scorer.key for scorer in self.scorers.table(name)[number]]
        return key_of(MEASURE_VERSION, self._pairs_key, number, scores, self._options(name))
