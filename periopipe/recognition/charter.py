"""The layout of a gallery's folder, and the charter that says how its templates are made and judged."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from periopipe.errors import UserError
from periopipe.methods.stored import StoredSystem
from periopipe.recognition.thresholds import ImpostorTail

FORMAT = 1
CHARTER, MODELS, PEOPLE, LOCK = "gallery.json", "models", "people", "gallery.lock"


@dataclass(frozen=True)
class Charter:
    """What `gallery.json` holds. It never changes, so every enrolled template stays comparable."""

    format: int
    method: str
    versions: str  # a key of the parts' code, which must be the same when the gallery is used
    synthetic: bool
    faces: bool
    locator: dict[str, Any]
    quality: dict[str, float]
    eyes: str
    system: StoredSystem
    fmr: float
    tail: ImpostorTail
    calibration: dict[str, float] | None


def read_charter(folder: Path) -> Charter:
    try:
        written = json.loads((folder / CHARTER).read_bytes())
    except OSError, ValueError:
        raise UserError(
            f"{folder} is not a gallery. Start one with: periopipe enrol {folder} --run RUN IMAGES"
        ) from None
    if isinstance(written, dict) and written.get("format", FORMAT) != FORMAT:
        raise UserError(
            f"{folder} has format {written['format']}; this periopipe reads {FORMAT}. Upgrade it."
        )
    try:
        return TypeAdapter(Charter).validate_python(written)
    except ValidationError:
        raise UserError(f"{folder / CHARTER} is damaged. Restore it from a backup.") from None
