"""From what a user names (a folder, a manifest or a name in the catalog) to a Dataset."""

import dataclasses
import re

from periopipe.datasets.catalog import load_catalog
from periopipe.datasets.dataset import Dataset
from periopipe.datasets.manifest import read_manifest
from periopipe.datasets.options import SourceOptions
from periopipe.datasets.patterns import read_by_pattern
from periopipe.datasets.readers.base import examples
from periopipe.datasets.readers.folders import Folders
from periopipe.datasets.readers.names import noted
from periopipe.datasets.readers.registry import reader_named, recognise
from periopipe.datasets.tree import Tree
from periopipe.errors import UserError
from periopipe.locations import absolute, filesystem_of
from periopipe.settings import suggestion
from periopipe.tables import TABLE_SUFFIXES

__all__ = ["SourceOptions", "names_an_entry", "open_dataset", "open_entry"]

# What phones and cameras save. They are no samples, since a converted copy often lies beside them.
_UNSUPPORTED_PICTURES = (".heic", ".heif", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf")
_CONVERT = "Left out, as their format cannot be read (convert them to PNG or JPEG)"


def open_dataset(source: str, options: SourceOptions | None = None, *, need_paths: bool = True) -> Dataset:
    """List a source's samples. No image is read; a new video is, to choose its frames.

    A file or folder that exists wins over a name in the catalog. Without `need_paths`, a manifest
    needs no `path` column.
    """
    source, options = str(source), options or SourceOptions()
    if not source.strip():
        raise UserError("The source is empty. Name a folder, a manifest or a database in the catalog.")
    if names_an_entry(source):
        return open_entry(source, options, need_paths=need_paths)
    return _open_location(absolute(source), options, need_paths)


def names_an_entry(source: str) -> bool:
    """Whether the source is a name in the catalog. A bare word that names nothing raises a UserError."""
    if not re.fullmatch(r"[\w.-]+", source) or _kind(absolute(source)) is not None:
        return False
    databases = load_catalog().databases
    if source.lower() in databases:
        return True
    hint = suggestion(source, databases)
    raise UserError(
        f"'{source}' is not a file, a folder or a database in the catalog. "
        + (hint if hint.startswith("Did") else "`periopipe catalog list` shows the databases.")
    )


def open_entry(
    name: str, options: SourceOptions, *, location: str | None = None, need_paths: bool = True
) -> Dataset:
    """A database of the catalog. What `options` sets wins over the entry, as does `location`."""
    catalog = load_catalog()
    entry = catalog.entry(name)
    chosen = options.model_dump(include=set(SourceOptions.model_fields), exclude_defaults=True)
    listed = entry.model_dump(include=set(SourceOptions.model_fields))
    if chosen.keys() & {"reader", "pattern"}:
        listed |= {"reader": None, "pattern": None}
    where = absolute(location) if location else catalog.locate(name)
    dataset = _open_location(where, SourceOptions(**listed | chosen), need_paths)
    found = entry.expected.differences(dataset.samples)
    notes = [f"This copy differs from the catalog's totals: {'; '.join(found)}."] if found else []
    return dataclasses.replace(dataset, name=name.lower(), notes=(*dataset.notes, *notes))


def _kind(location: str) -> str | None:
    """`file` or `directory`, or None if nothing is there."""
    filesystem, path = filesystem_of(location)
    try:
        return "directory" if filesystem.info(path)["type"] == "directory" else "file"
    except FileNotFoundError, NotADirectoryError:
        return None
    # Each remote file system has errors of its own, for a refused login or an unreachable server.
    except Exception as error:
        raise UserError(f"{location} cannot be opened: {error}") from None


def _is_table(path: str) -> bool:
    return re.sub(r"\.(gz|bz2|xz)$", "", path.lower()).endswith(TABLE_SUFFIXES)


def _open_location(location: str, options: SourceOptions, need_paths: bool) -> Dataset:
    kind = _kind(location)
    if kind is None:
        raise UserError(f"{location}: there is no such file or folder.")
    if kind == "directory":
        tree = Tree(location)
        dataset = _open_folder(tree, options)
        passed_over = noted(_CONVERT, tree.with_suffix(_UNSUPPORTED_PICTURES))
        return dataclasses.replace(dataset, notes=(*dataset.notes, *passed_over))
    if not _is_table(location):
        raise UserError(
            f"{location} is not a folder or a manifest ({examples(TABLE_SUFFIXES, len(TABLE_SUFFIXES))}). "
            "If it is an archive, unpack it; if it is an image, name the folder that holds all the people."
        )
    if options.reader or options.pattern:
        raise UserError(f"{location} is a manifest; --reader and --pattern are for folders. Leave them out.")
    return read_manifest(location, options, need_paths=need_paths)


def _open_folder(tree: Tree, options: SourceOptions) -> Dataset:
    if options.pattern:
        if options.reader:
            raise UserError("A pattern takes the place of a reader. Give --pattern or --reader, not both.")
        return read_by_pattern(tree, options.pattern, options)
    reader = reader_named(options.reader) if options.reader else recognise(tree)
    if reader.name == Folders.name and not options.reader and (manifests := _manifests_in(tree)):
        return _open_by_manifest(tree, manifests, options)
    dataset = reader.read(tree, options)
    if options.side and not reader.takes_side and (dataset.samples["side"] != options.side).any():
        raise UserError(
            f"{tree.root} is read as '{reader.name}', which gives each image's side itself. Leave --side "
            "out, or add --reader folders if this is just one folder for each person."
        )
    return dataset


def _manifests_in(tree: Tree) -> list[str]:
    """Archives often come with a `MANIFEST.txt` that only lists their files, so that name does not count."""
    return [path for path in tree.named(r"manifest\.(?!txt).+") if "/" not in path and _is_table(path)]


def _open_by_manifest(tree: Tree, manifests: list[str], options: SourceOptions) -> Dataset:
    otherwise = "To go by the folders' names alone, add --reader folders."
    if len(manifests) > 1:
        raise UserError(f"{tree.root} holds {examples(manifests)}. Name the one to read. {otherwise}")
    try:
        dataset = read_manifest(tree.url(manifests[0]), options, need_paths=True)
    except UserError as error:
        raise UserError(f"{error} {otherwise}") from None
    listed = set(map(dataset.url, dataset.samples["path"].tolist()))
    notes = [f"The samples are those of the folder's {manifests[0]}. {otherwise}"]
    if unlisted := [path for path in tree.media if dataset.url(path) not in listed]:
        notes.append(f"Left out, as {manifests[0]} does not list them: {examples(unlisted)}.")
    return dataclasses.replace(dataset, name=tree.name, notes=(*notes, *dataset.notes))
