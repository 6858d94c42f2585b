"""A fitted method, as a run's index and a gallery's charter record it."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class StoredSystem:
    """A method with one slot's models: what a gallery needs to score new images."""

    settings: dict[str, Any]  # of a fusion if it has inputs, or else of a method
    model: str | None
    inputs: list[StoredSystem] = field(default_factory=list)
    cohort_shelf: str = ""
    # The keys of the cohort's eyes: one list or, where a face's eyes are joined, the left and the right ones.
    cohort: list[list[str]] = field(default_factory=list)
    cohort_weights: list[list[float]] = field(default_factory=list)  # of joined eyes, for each face
