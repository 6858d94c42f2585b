"""Samples that look mislabelled: like a stranger to their own person, and like a mate to another."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from periopipe.covariates.findings import Suspect
from periopipe.covariates.sampling import Pairs
from periopipe.metrics.blocks import IMPOSTOR, ScoreBlock
from periopipe.metrics.intervals import ratio
from periopipe.metrics.kernels import Array
from periopipe.metrics.scan import Table

MOST_SUSPECTS = 24
_MOST_WATCHED, _MOST_ENTRIES = 128, 1 << 19
_STEPS = 1 << 24  # scores are added up as integers, so that the order of the blocks changes no digit
_FEWEST_PAIRS = 2
_PAIRS_AT_ONCE = 1 << 15  # so that the temporary arrays stay in the processor's cache
# Its mean against its own person is one that impostor scores often pass, and its mean against the other is
# one that genuine scores often miss, and that few impostor scores reach.
_LIKE_A_STRANGER, _LIKE_A_MATE, _UNLIKE_A_STRANGER = 0.95, 0.1, 0.99


def mean_scores(pairs: Pairs, owner: Array, count: int) -> Array:
    """The mean finite score of each owner of samples, or NaN."""
    pairs = pairs.where(np.isfinite(pairs.scores)) if np.isinf(pairs.scores).any() else pairs
    sums, counts = np.zeros((2, count)), np.zeros(count, np.int64)
    for start in range(0, len(pairs.scores), _PAIRS_AT_ONCE):
        *sides, scores = pairs.where(slice(start, start + _PAIRS_AT_ONCE))
        for own_sums, samples in zip(sums, sides, strict=True):
            owners = owner.take(samples)
            np.add.at(own_sums, owners, scores.astype(float))
            np.add.at(counts, owners, 1)
    return ratio(sums.sum(axis=0), counts, np.nan)


@dataclass(frozen=True, kw_only=True, eq=False)
class Watch:
    """The samples that match their own person worst. The second pass tries them on each other person."""

    person: Array
    samples: Array
    own_scores: Array
    low: float = 0.0
    step: float = 1.0
    like_a_mate: float = np.inf

    @classmethod
    def choose(cls, impostor: Pairs, genuine: Pairs, person: Array, rank: Array) -> Self:
        strangers, mates = (pairs.thinned(20_000).scores.astype(float) for pairs in (impostor, genuine))
        strangers, mates = strangers[np.isfinite(strangers)], mates[np.isfinite(mates)]
        if not len(strangers) or not len(mates):
            return cls(person=person, samples=np.empty(0, np.intp), own_scores=np.empty(0))
        own = mean_scores(genuine, np.arange(len(person)), len(person))
        stranger, unlike = np.quantile(strangers, [_LIKE_A_STRANGER, _UNLIKE_A_STRANGER])
        mate = np.quantile(mates, _LIKE_A_MATE)
        worst = np.lexsort((rank, own))[: min(_MOST_WATCHED, _MOST_ENTRIES // (int(person.max()) + 1))]
        worst = worst[own[worst] < min(stranger, mate)]
        low, high = min(strangers.min(), mates.min()), max(strangers.max(), mates.max())
        return cls(
            person=person,
            samples=worst,
            own_scores=own[worst],
            low=low,
            step=2 * (high - low) / _STEPS or 1.0,
            like_a_mate=max(mate, unlike),
        )

    def start(self) -> Table:
        return Table(2, len(self.samples), int(self.person.max()) + 1)

    def add(self, total: Table, block: ScoreBlock) -> None:
        place = np.full(len(self.person), -1)
        place[self.samples] = np.arange(len(self.samples))
        for ours, others, scores, kinds in (
            (block.probes, block.references, block.scores, block.kinds),
            (block.references, block.probes, block.scores.T, block.kinds.T),
        ):
            watched = np.flatnonzero(place[ours] >= 0)
            if not len(watched):
                continue
            some = scores[watched]
            wanted = (kinds[watched] == IMPOSTOR) & ~np.isnan(some)
            entries = (place[ours[watched], None] * total.values.shape[2] + self.person[others])[wanted]
            steps = np.rint((some[wanted].astype(float) - self.low) / self.step).clip(0, _STEPS)
            np.add.at(total.values[0].reshape(-1), entries, 1)
            np.add.at(total.values[1].reshape(-1), entries, steps.astype(np.int64))

    def suspects(self, total: Table, genuine: Pairs, compared: Array) -> tuple[Suspect, ...]:
        """`compared` holds the samples that are in some pair, in the order in which to show them."""
        counts, sums = total.values
        means = np.where(counts >= _FEWEST_PAIRS, self.low + self.step * ratio(sums, counts), -np.inf)
        found = []
        for sample, own, against in zip(self.samples.tolist(), self.own_scores.tolist(), means, strict=True):
            if against.max() >= self.like_a_mate:
                mates = (
                    genuine.references[genuine.probes == sample],
                    genuine.probes[genuine.references == sample],
                )
                suspect = Suspect(
                    sample=sample,
                    own_sample=int(np.concatenate(mates)[0]),
                    other_sample=int(compared[self.person[compared] == against.argmax()][0]),
                    own_score=own,
                    other_score=float(against.max()),
                )
                found.append(suspect)
        return tuple(sorted(found, key=lambda each: each.own_score - each.other_score)[:MOST_SUSPECTS])
