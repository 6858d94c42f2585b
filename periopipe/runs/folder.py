"""A run's folder appears whole, and replaces only what periopipe wrote for a result of the same kind."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import xxhash

from periopipe.errors import UserError

FORMAT = 1

METRICS = "metrics.json"
SAMPLES = "samples.parquet"
COVARIATES = "covariates.parquet"
COVARIATE_PAIRS = "covariate_pairs.parquet"
REPORT = "report.html"
INSPECTION = "inspect.html"
EXPERIMENT = "experiment.yaml"
INDEX = "index.json"
PAIRS = "pairs.npz"
RECORD = "report.json"
FIGURES, TABLES = "figures", "tables"
# The checksum of each file that was written here, so that a user's own or edited file can be told apart.
RECEIPT = ".periopipe-run.json"

_RUN_FILES = (
    METRICS,
    SAMPLES,
    COVARIATES,
    COVARIATE_PAIRS,
    REPORT,
    INSPECTION,
    EXPERIMENT,
    INDEX,
    PAIRS,
    RECORD,
)
_SHAREABLE = (REPORT, FIGURES, TABLES)
# A result is of the kind of the first of these files that it has. It replaces only one of its own kind.
_KINDS = {
    INDEX: "a run",
    METRICS: "an evaluation of score files",
    REPORT: "a report on runs",
    "study.csv": "a study",
    "reproduction.csv": "a reproduction",
    "comparison.csv": "a comparison with observers",
}


def default_destination(name: str) -> Path:
    """`periopipe-runs/NAME`, numbered if that is taken: an earlier result is replaced only when named."""
    stem = re.sub(r"[^\w.-]+", "-", name).strip("-.") or "run"
    out, number = Path("periopipe-runs", stem), 1
    while out.exists():
        number += 1
        out = out.with_name(f"{stem}-{number}")
    return out


def located(out: str | os.PathLike[str]) -> Path | str:
    """An absolute path, or else the URL of a folder in object storage."""
    return str(out).rstrip("/") if "://" in str(out) else Path(out).absolute()


def holds_run(out: Path | str) -> bool:
    if isinstance(out := located(out), Path):
        return os.path.exists(out / METRICS)  # noqa: PTH110 - `Path.exists` raises in a colleague's folder
    from periopipe.store.files import exists

    return exists(f"{out}/{METRICS}")


def download(url: str, folder: Path) -> None:
    from periopipe.runs.remote import fetch

    fetch(url, [RECEIPT], folder)
    fetch(url, {*_RUN_FILES, *_read_receipt(folder)}, folder)


def check_destination(out: Path | str, names: Iterable[str] = _RUN_FILES) -> None:
    """Refuse, before any work is done, a folder that the files of these names could not be written to."""
    with _local(out) as folder:
        try:
            _check_destination(folder, list(names))
        except UserError as error:
            raise UserError(str(error).replace(str(folder), str(out))) from None


@contextmanager
def publishing(out: Path | str) -> Iterator[Path]:
    """Yield an empty folder, whose files become `out` if the block ends without an error."""
    with _local(out) as folder, _publishing(folder) as staging:
        yield staging


@contextmanager
def editing(out: Path | str, names: Iterable[str]) -> Iterator[Path]:
    """Yield a run's folder. The files of these names count as periopipe's own after a change as well."""
    with _local(out) as folder:
        yield folder
        receipt = _read_receipt(folder)
        edited = {name: [_checksum(folder / name)] for name in names if (folder / name).exists()}
        if receipt | edited != receipt:
            _write_receipt(folder, receipt | edited)


def _local(out: Path | str) -> AbstractContextManager[Path]:
    if "://" not in str(out):
        return nullcontext(Path(out))
    from periopipe.runs.remote import mirrored

    return mirrored(str(out), download, first=RECEIPT, last=METRICS)


def _check_destination(out: Path, names: Collection[str]) -> None:
    nearest = _nearest_existing(out)
    if not nearest.is_dir():
        raise UserError(f"Cannot write the results to {out}: {nearest} is a file, not a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UserError(f"Cannot write the results to {out}: no permission to write in {nearest}.")
    earlier = _read_receipt(out)
    held, coming = _kind(earlier), _kind(names)
    if held and coming and held != coming and any(os.path.lexists(out / name) for name in earlier):
        raise UserError(
            f"{out} holds {held}, which {coming} would replace. Choose another folder with --out."
        )
    for name in (*names, *(name for name in earlier if "/" in name and lies_within(name))):
        inner = (out / name).parent
        if inner != out and (inner.is_symlink() or inner.is_file()):
            raise UserError(f"Cannot write the results to {out}: {inner} is a file or a link, not a folder.")
        if os.path.lexists(out / name) and not _written_by_us(out, name):
            raise UserError(
                f"{out / name} was not written by periopipe, or was edited since, and would be overwritten. "
                "Move it, or choose another folder with --out."
            )


def _kind(names: Collection[str]) -> str | None:
    return next((kind for name, kind in _KINDS.items() if name in names), None)


@contextmanager
def _publishing(out: Path) -> Iterator[Path]:
    check_destination(out, ())
    out.absolute().parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".periopipe-partial-", dir=_nearest_existing(out)))
    try:
        yield staging
        receipt = {name: [_checksum(file)] for name, file in files_in(staging).items()}
        _write_receipt(staging, receipt)
        for name in receipt:
            if name.partition("/")[0] not in _SHAREABLE:
                (staging / name).chmod(0o600)
        if out.exists():
            _replace_files(staging, out, receipt)
        else:
            staging.rename(out)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _replace_files(staging: Path, out: Path, receipt: dict[str, list[str]]) -> None:
    """The folder itself stays: it may be a mount point, the working folder, or hold the user's files."""
    check_destination(out, receipt)
    earlier = _read_receipt(out)
    _write_receipt(out, {name: earlier.get(name, []) + receipt.get(name, []) for name in earlier | receipt})
    # A folder is a run only while it has its metrics, so they leave first and arrive last.
    for name in sorted(earlier, key=lambda name: name != METRICS):
        if _written_by_us(out, name):
            (out / name).unlink()
    for name in sorted(receipt, key=lambda name: name == METRICS):
        (out / name).parent.mkdir(exist_ok=True)
        (staging / name).replace(out / name)
    _write_receipt(out, receipt)


def files_in(folder: Path) -> dict[str, Path]:
    return {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}


def lies_within(name: str) -> bool:
    """A receipt may have been edited, and must not lead out of its folder."""
    return Path(name).parent.as_posix() in (".", FIGURES, TABLES) and Path(name).name != ".."


def _nearest_existing(path: Path) -> Path:
    return next(folder for folder in (path.absolute(), *path.absolute().parents) if os.path.lexists(folder))


def _written_by_us(out: Path, name: str) -> bool:
    file = out / name
    return lies_within(name) and file.is_file() and _checksum(file) in _read_receipt(out).get(name, [])


def _checksum(file: Path) -> str:
    return xxhash.xxh3_128_hexdigest(file.read_bytes())


def _read_receipt(folder: Path) -> dict[str, list[str]]:
    try:
        return json.loads((folder / RECEIPT).read_bytes())["files"]
    except FileNotFoundError, ValueError, KeyError, TypeError:
        return {}


def _write_receipt(folder: Path, files: dict[str, list[str]]) -> None:
    (folder / RECEIPT).write_text(json.dumps({"format": 1, "files": files}), encoding="utf-8")
