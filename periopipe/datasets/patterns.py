"""Any layout, described by a pattern such as `{subject}/{session}_{side}_*.jpg`."""

import posixpath
import re

import pyarrow as pa

from periopipe.datasets.columns import ROLES, TextColumns
from periopipe.datasets.dataset import SAMPLE_COLUMNS, Dataset
from periopipe.datasets.frames import with_frames
from periopipe.datasets.options import SIDE_SPELLINGS, SourceOptions
from periopipe.datasets.readers.base import build_dataset, examples
from periopipe.datasets.tree import Tree
from periopipe.errors import UserError
from periopipe.imaging.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from periopipe.settings import suggestion
from periopipe.tables import column_name

MAX_PLACEHOLDERS = 12
_PLACEHOLDER = re.compile(r"(\{[^{}]*\}|\*\*/|\*+|\?)")
_FIELD = re.compile(r"\{ *([A-Za-z][\w -]*?) *(?::([1-9]\d{0,2})?(d?))?\}", re.ASCII)
_WORDS = {"side": sorted(SIDE_SPELLINGS, key=len, reverse=True), "role": list(ROLES)}


def _expression(pattern: str, lazy: str) -> re.Pattern[str]:
    """`lazy` is "?" for placeholders that take as little as they can, or "" for as much."""
    pieces = _PLACEHOLDER.split(pattern)
    if len(pieces) // 2 > MAX_PLACEHOLDERS:
        raise UserError(f"The pattern '{pattern}' has more than {MAX_PLACEHOLDERS} fields and wildcards.")
    parts, fields = [], set()
    for piece in pieces:
        if field := _FIELD.fullmatch(piece):
            name, width, digits = column_name(field[1]), field[2], field[3]
            body = ("[0-9]" if digits else "[^/]") + (f"{{{width}}}" if width else f"+{lazy}")
            if name in _WORDS:
                body = "|".join(_WORDS[name])
            parts.append(f"(?P={name})" if name in fields else f"(?P<{name}>{body})")
            fields.add(name)
        elif "{" in piece or "}" in piece:
            raise UserError(
                f"The pattern '{pattern}' has a broken field, '{piece}'. Write {{name}} for any text, "
                "{name:d} for digits, or {name:3} for three characters."
            )
        elif piece.startswith("*"):
            parts.append(f"(?:[^/]+/)*{lazy}" if piece == "**/" else f"[^/]*{lazy}")
        else:
            parts.append("[^/]" if piece == "?" else re.escape(piece))
    _check_fields(pattern, fields)
    # A pattern describes the end of a path, and starts as near to the root as it can.
    return re.compile("(?:[^/]+/)*?" + "".join(parts), re.IGNORECASE)


def _check_fields(pattern: str, fields: set[str]) -> None:
    if "subject" not in fields:
        raise UserError(f"The pattern '{pattern}' needs the field {{subject}}, as in '{{subject}}_*.jpg'.")
    if "path" in fields:
        raise UserError(
            f"The pattern '{pattern}' cannot have a field called {{path}}. Use * or another name."
        )
    for name in fields - SAMPLE_COLUMNS.keys():
        if (hint := suggestion(name, {"session"} - fields)).startswith("Did") and name.startswith("ses"):
            raise UserError(f"The pattern '{pattern}' has the unknown field {{{name}}}. {hint}")


def read_by_pattern(tree: Tree, pattern: str, options: SourceOptions) -> Dataset:
    pattern = pattern.replace("\\", "/").removeprefix("./")
    shortest, longest = _expression(pattern, "?"), _expression(pattern, "")
    has_suffix = pattern.lower().endswith((*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, ".*", ".bz2"))
    rows, unmatched = [], []
    for path in tree.media:
        name = path if has_suffix else posixpath.splitext(path)[0]
        if not (match := shortest.fullmatch(name)):
            unmatched.append(path)
            continue
        fields = match.groupdict()
        if (other := longest.fullmatch(name)) and other.groupdict() != fields:
            field = next(field for field in fields if fields[field] != other[field])
            raise UserError(
                f"The pattern '{pattern}' fits '{path}' in two ways: {field} is '{fields[field]}' or "
                f"'{other[field]}'. Narrow a field: {{name:d}} takes digits, {{name:3}} three characters."
            )
        rows.append({"path": path, **fields})
    if not rows:
        seen = f"Its files have names such as {examples(unmatched, 2)}." if unmatched else "It holds none."
        raise UserError(f"The pattern '{pattern}' fits no image or video in {tree.root}. {seen}")
    columns = TextColumns({name: pa.array([row[name] for row in rows]) for name in rows[0]}, tree.root)
    samples = with_frames(columns.interpret(options), tree, options.frames)
    if unmatched:
        columns.notes.append(f"Left out, as they do not fit the pattern '{pattern}': {examples(unmatched)}.")
    return build_dataset(tree.name, tree, samples, notes=columns.notes)
