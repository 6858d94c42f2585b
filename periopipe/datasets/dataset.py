"""What every reader returns: a table of samples, and what the reader had to assume."""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from periopipe.locations import within

if TYPE_CHECKING:
    import pandas as pd

# The columns with a meaning of their own. Landmarks are listed in `periopipe.imaging.landmarks`;
# every other column is a covariate.
SAMPLE_COLUMNS = {
    "path": "The image or video, relative to the dataset's root, with forward slashes; or absolute, or a URL",
    "subject": "The person, as text. The two eyes of one person share it",
    "side": "'both' for a face; 'left' or 'right' (the subject's) for an image of one eye",
    "session": "The sitting, as text; empty where it is unknown",
    "role": "'train', 'test', 'gallery' or 'probe'",
    "frame": "Which frame of a video, counted from 0; -1 for a still image",
    "template": "Samples that share this text are scored together, as one reference or probe; else empty",
}

# A file of this name in a dataset's root marks its images as rendered, so that every figure is labelled so.
SYNTHETIC_MARKER = "SYNTHETIC.txt"


@dataclass(frozen=True)
class Dataset:
    """Samples in a fixed order, with a plain range index and every one of `SAMPLE_COLUMNS`."""

    name: str
    root: str
    samples: pd.DataFrame
    notes: tuple[str, ...] = ()
    synthetic: bool = False
    # The database's own protocols by name. Each is read only when it is chosen.
    protocols: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    default_protocol: str | None = None

    @property
    def title(self) -> str:
        """What heads a report: the name or, since `manifest` tells nothing, the name of its folder."""
        return (self.name.lower() == "manifest" and posixpath.basename(self.root)) or self.name

    def url(self, path: str) -> str:
        """Where a sample's `path` is."""
        return within(self.root, path)
