"""FRGC v2: the signature sets list the images, and the metadata gives their dates and eyes."""

import math
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from periopipe.datasets.dataset import Dataset
from periopipe.datasets.options import SourceOptions
from periopipe.datasets.readers.base import Reader, build_dataset, examples
from periopipe.datasets.tree import Tree, natural_key
from periopipe.errors import UserError
from periopipe.protocols.official.lists import deferred, eye_columns, images_by_name, listed_name
from periopipe.xmlfiles import visit_xml

_NAME = r"(\d{5})d\d{2,3}"
_SIGNATURE_SET = r"FRGC_Exp_2\.0\.([124])_(Target|Query|Training)\.xml"
_SEMESTER = re.compile(r"(?:^|/)((?:Fall|Spring)\d{4})/", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r"[ T]+\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[AP]M|Z| ?[-+]\d\d:?\d\d)?", re.IGNORECASE)


class _Image(NamedTuple):
    subject: str
    recording: str
    path: str  # relative to the distribution's root


class Frgc(Reader):
    name = "frgc"

    def recognises(self, tree: Tree) -> bool:
        # Notre Dame names the images of its iris databases in the same way, so a name alone is not enough.
        faces = tree.named(rf"{_NAME}\.jpg")
        return any(_SEMESTER.search(tree.url(path)) for path in faces) or bool(tree.named(_SIGNATURE_SET))

    def read(self, tree: Tree, options: SourceOptions) -> Dataset:
        on_disk = images_by_name(tree.named(rf"{_NAME}\..*"))
        files = tree.named(_SIGNATURE_SET)
        home = min(files, key=lambda path: path.count("/"), default="")
        # Nearest last: of two copies of BEE_DIST, the one that holds `home` is read.
        chosen = {(files[path][1], files[path][2].lower()): path for path in _by_nearness(files, home)}
        notes = [f"There are several copies of the signature sets. Those by {home} are read."] * (
            len(chosen) < len(files)
        )
        listed: dict[str, _Image] = {}
        sets = {key: _signature_set(tree, path, listed) for key, path in chosen.items()}
        if not sets:
            listed = {name: _Image(f"nd1S{name[:5]}", "", path) for name, path in on_disk.items()}
            notes.append(
                "FRGC's signature sets are not in this folder, so its images have no sessions, eye positions "
                "or experiments. For those, name the folder that holds both nd1 and BEE_DIST."
            )
        if unlisted := [path for name, path in on_disk.items() if name not in listed]:
            notes.append(f"Images left out because no signature set lists them: {examples(unlisted)}.")
        if missing := [image.path for name, image in listed.items() if name not in on_disk]:
            notes.append(f"Listed images that are not in the folder: {examples(missing)}.")

        metadata = _by_nearness(tree.named(r"FRGC_2\.0_Metadata\.xml"), home)
        recordings = _recordings(tree, metadata[-1], listed.values(), notes) if metadata and sets else {}
        if sets and not metadata:
            notes.append(
                "FRGC_2.0_Metadata.xml is missing, so the sessions are unknown and the eyes are located."
            )
        root = re.split(r"(?i)(?<![^/])BEE_DIST/", home)[0] if "bee_dist/" in home.lower() else ""
        covariates = _covariates(sets)
        rows = [
            {
                "path": on_disk.get(name) or root + image.path,
                "subject": image.subject,
                **recordings.get(image.recording, {}),
                "semester": found[1].capitalize()
                if (found := _SEMESTER.search(tree.url(image.path)))
                else "",
                **{column: values.get(name, "") for column, values in covariates.items()},
            }
            for name, image in listed.items()
        ]
        rows.sort(key=lambda row: natural_key(row["path"]))
        protocols, default = _experiments(tree, sets, home)
        if sets and not default:
            notes.append(
                "No experiment has both its signature sets and a mask, so the default is all against all."
            )
        return build_dataset(
            self.name, tree, rows, notes=notes, protocols=protocols, default_protocol=default
        )


_Sets = Mapping[tuple[str, str], list[tuple[str, ...]]]


def _by_nearness(paths: Iterable[str], home: str) -> list[str]:
    return sorted(paths, key=lambda path: len(posixpath.commonprefix([path, home])))


def _experiments(tree: Tree, sets: _Sets, home: str) -> tuple[dict[str, Callable[..., Any]], str | None]:
    """The protocols, and the default: experiment 4, or else the first of the others that has a mask."""
    mask_files = tree.named(r"mask(I{1,3})\.mtx")
    protocols, default = {}, None
    for number in "412":
        if (number, "target") not in sets or (number, "query") not in sets:
            continue
        masks = {
            mask_files[path][1].upper(): tree.url(path)
            for path in _by_nearness(mask_files, home)
            if f"/experiment{number}/" in f"/{path.lower()}"
        }
        if masks and not default:
            default = f"exp{number}"
        for suffix in ("", "-official-split"):
            protocols[f"exp{number}{suffix}"] = deferred(
                "frgc",
                experiment=number,
                targets=sets[number, "target"],
                queries=sets[number, "query"],
                training=sets.get((number, "training"), []),
                masks=masks,
                official_split=bool(suffix),
            )
    return protocols, default


def _covariates(sets: _Sets) -> dict[str, dict[str, str]]:
    """An image's name does not show its lighting, but the sets that list it do."""
    partition: dict[str, str] = {}
    lighting: dict[str, str] = {}
    for (number, kind), signatures in sets.items():
        names = [name for signature in signatures for name in signature]
        partition |= dict.fromkeys(names, "training" if kind == "training" else "validation")
        if kind != "training":
            lighting |= dict.fromkeys(
                names, "uncontrolled" if (number, kind) == ("4", "query") else "controlled"
            )
    return {"partition": partition, "lighting": lighting} if sets else {}


def _signature_set(tree: Tree, path: str, listed: dict[str, _Image]) -> list[tuple[str, ...]]:
    """The listed names of each signature, in document order. The images are added to `listed`."""
    signatures: list[tuple[str, list[str]]] = []

    def visit(tag: str, attributes: Mapping[str, str]) -> None:
        if tag in ("biometric-signature", "complex-biometric-signature"):
            signatures.append((attributes.get("name", ""), []))
        elif tag == "presentation":
            file = attributes.get("file-name", "").replace("\\", "/")
            if not (signatures and signatures[-1][0] and file):
                raise ValueError("a presentation needs a file-name, and a signature with a name around it")
            (subject, names), name = signatures[-1], listed_name(file)
            # Most images are in several sets, and need checking only once.
            if (known := listed.get(name)) is None or (known.subject, known.path) != (subject, file):
                _add_image(listed, name, _Image(subject, attributes.get("name", ""), file))
            names.append(name)

    visit_xml(tree.url(path), visit)
    if not signatures or not all(names for _, names in signatures):
        raise UserError(f"{tree.url(path)} must hold signatures, each with at least one presentation.")
    return [tuple(names) for _, names in signatures]


def _add_image(listed: dict[str, _Image], name: str, image: _Image) -> None:
    subject, _, file = image
    if file.startswith("/") or ".." in file.split("/") or ":" in file:
        raise ValueError(f"{file} must lie inside the distribution's folder")
    known = listed.setdefault(name, image)
    if known.subject != subject or (re.fullmatch(_NAME, name) and not subject.endswith(name[:5])):
        raise ValueError(f"{file} is listed under {subject}, but is an image of someone else")


def _recordings(
    tree: Tree, path: str, images: Iterable[_Image], notes: list[str]
) -> dict[str, dict[str, Any]]:
    """The session and eye columns of each image's recording."""
    subject_of = {image.recording: image.subject for image in images if image.recording}
    dates: dict[str, str] = {}
    points: dict[str, dict[str, tuple[float, float]]] = {recording: {} for recording in subject_of}
    current = ""

    def visit(tag: str, attributes: Mapping[str, str]) -> None:
        nonlocal current
        if tag == "Recording" and (current := attributes.get("recording_id", "")) in subject_of:
            if attributes.get("subject_id", subject_of[current]) != subject_of[current]:
                raise ValueError(f"{current} is of {subject_of[current]} in the signature sets, but not here")
            dates[current] = _TIME_OF_DAY.sub("", attributes.get("capturedate", "")).strip()
        elif tag in ("LeftEyeCenter", "RightEyeCenter") and current in points:
            points[current][tag] = float(attributes.get("x") or "nan"), float(attributes.get("y") or "nan")

    visit_xml(tree.url(path), visit)
    day_of = _days(set(dates.values()) - {""}, notes)
    recordings: dict[str, dict[str, Any]] = {
        recording: {"session": day_of.get(dates.get(recording, ""), ""), **eye_columns(eyes.values())}
        for recording, eyes in points.items()
    }
    unmarked = {recording for recording, row in recordings.items() if math.isnan(row["left_eye_x"])}
    swapped = sum(
        eyes["LeftEyeCenter"] < eyes["RightEyeCenter"]
        for name, eyes in points.items()
        if name not in unmarked
    )
    if unmarked:
        notes.append(f"Recordings without eye positions, whose eyes are located: {len(unmarked):,}.")
    if swapped:
        notes.append(f"Recordings whose eyes were the wrong way round, and are exchanged: {swapped:,}.")
    return recordings


def _days(dates: set[str], notes: list[str]) -> dict[str, str]:
    """ISO dates, if the written ones can be read in only one way."""
    readings = []
    for form in ("%Y-%m-%d", "%m/%d/%Y", "%d/%m/%Y"):
        try:
            readings.append({date: datetime.strptime(date, form).date().isoformat() for date in dates})
        except ValueError:
            continue
    if len(readings) == 1:
        return readings[0]
    if dates:
        notes.append(
            f"The form of capture dates such as '{min(dates)}' is uncertain. Sessions are named as written, "
            "so a person's first session by name may not be the earliest."
        )
    return {date: date for date in dates}
