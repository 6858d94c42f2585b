"""Sorts the files that a user names into methods. A format is taken only where it is certain."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from periopipe.errors import UserError
from periopipe.scorefiles import bee, bob, pyeer
from periopipe.scorefiles.lines import open_text, read_lines
from periopipe.scorefiles.matrices import read_matrix
from periopipe.scorefiles.scores import Scores
from periopipe.tables import PARQUET_SUFFIXES, SPREADSHEET_SUFFIXES

_HEAD_CHARACTERS = 1 << 14
_TABLE_HEADER = re.compile(r"(?im)^(?!# )(?=.*\bscore\b)(?=.*(subject.?id|\bgenuine\b)).*[,;\t|]")
_NUMBER = re.compile(r"(?i)[-+\N{MINUS SIGN}]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf|infinity)")
_IMPOSTOR_WORD = re.compile(r"(?i)impost[oe]rs?|non[-_ ]?mated|(?<![a-z])(imp|false|neg|negatives?)(?![a-z])")
_GENUINE_WORD = re.compile(r"(?i)genuines?|(?<![a-z])(?<!non[-_ ])(gen|mated|true|pos|positives?)(?![a-z])")


class _Shape(Enum):
    MATRIX = auto()
    MASK = auto()
    SIGNATURE_SET = auto()
    TABLE = auto()
    FOUR_COLUMNS = auto()
    FIVE_COLUMNS = auto()
    THREE_COLUMNS = auto()
    PAIRS = auto()
    SCORES = auto()


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the files cannot say about themselves."""

    genuine: Sequence[Path] = ()
    impostor: Sequence[Path] = ()
    histogram: bool = False
    true_pairs: Path | None = None
    mask: Path | None = None
    target_set: Path | None = None
    query_set: Path | None = None


@dataclass(frozen=True)
class Source:
    path: Path
    name: str
    read: Callable[[], Scores]


def recognise(files: Sequence[Path], hints: Hints) -> dict[str, Source]:
    """The methods by name, in the order in which their files were given."""
    shapes: dict[_Shape, list[Path]] = defaultdict(list)
    for path in files:
        shapes[_shape(path)].append(path)
    identification, verification = [], shapes[_Shape.SCORES]
    true_pairs = shapes[_Shape.PAIRS] or ([hints.true_pairs] if hints.true_pairs else [])
    if true_pairs:
        identification = shapes[_Shape.THREE_COLUMNS]
        if not identification or len(true_pairs) > 1:
            raise UserError(
                f"{true_pairs[-1]} has no scores. One such file of true pairs can go with files "
                "whose lines are query, template and score."
            )
    else:
        verification = verification + shapes[_Shape.THREE_COLUMNS]
    pairs = _genuine_and_impostor(verification, hints)
    if hints.histogram and not pairs:
        raise UserError("--histogram is for PyEER's impostor files, and none was given.")

    def source(path: Path, reader: Callable[..., Scores], *arguments: object) -> Source:
        return Source(path, _stem(path), functools.partial(reader, path, *arguments))

    sources = [
        *(source(path, bob.read_table) for path in shapes[_Shape.TABLE]),
        *(source(path, bob.read_columns, 4) for path in shapes[_Shape.FOUR_COLUMNS]),
        *(source(path, bob.read_columns, 5) for path in shapes[_Shape.FIVE_COLUMNS]),
        *(source(path, pyeer.read_identification, true_pairs[0]) for path in identification),
        *(
            Source(
                pair[0],
                _without(_GENUINE_WORD, pair[0]),
                functools.partial(pyeer.read_verification, *pair, hints.histogram),
            )
            for pair in pairs
        ),
        *_matrices(shapes, hints),
    ]
    if not sources:
        raise UserError("Name a score file, or PyEER's two files with --genuine and --impostor.")
    order = [*files, *hints.genuine]
    return _named(sorted(sources, key=lambda source: order.index(source.path)))


def _shape(path: Path) -> _Shape:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name the score files, such as those that `export` writes.")
    if not path.is_file():
        raise UserError(f"{path} is not a file." if path.exists() else f"{path}: there is no such file.")
    if path.name.lower().endswith((*PARQUET_SUFFIXES, *SPREADSHEET_SUFFIXES)):
        return _Shape.TABLE
    with open_text(path) as file:
        head = file.read(_HEAD_CHARACTERS)
    if bee.is_bee(head.encode()):
        return _Shape.MASK if bee.open_bee(path).is_mask else _Shape.MATRIX
    if head.startswith("<") and "biometric-signature-set" in head:
        return _Shape.SIGNATURE_SET
    if _TABLE_HEADER.search(head):
        return _Shape.TABLE
    lines = next(read_lines(path, _HEAD_CHARACTERS), None)
    if lines is None:
        raise UserError(f"{path} is empty.")
    first = lines.fields(0)
    if _NUMBER.fullmatch(first[-1]):
        by_width = {3: _Shape.THREE_COLUMNS, 4: _Shape.FOUR_COLUMNS, 5: _Shape.FIVE_COLUMNS}
        return by_width.get(len(first), _Shape.SCORES)
    if re.search(r"[,;]", "".join(first)) or {".csv", ".tsv"} & set(path.suffixes):
        return _Shape.TABLE  # whose reader names the columns that it lacks
    last_fields = (lines.fields(row)[-1] for row in range(len(lines.numbers)))
    if len(first) == 2 and not any(map(_NUMBER.fullmatch, last_fields)):
        return _Shape.PAIRS
    raise lines.error(
        lines.numbers > 0,
        "neither ends in a score nor is a header with probe_subject_id, bio_ref_subject_id and score.",
    )


def _genuine_and_impostor(paths: Sequence[Path], hints: Hints) -> list[tuple[Path, Path]]:
    if len(hints.genuine) != len(hints.impostor):
        raise UserError("Give --genuine and --impostor together, once for each method.")
    genuine, impostor = (
        [path for path in paths if word.search(_stem(path)) and not other.search(_stem(path))]
        for word, other in itertools.permutations((_GENUINE_WORD, _IMPOSTOR_WORD))
    )
    if len(genuine) == len(impostor) == 1:
        pairs = [(genuine[0], impostor[0])]
    else:
        partners = {(path.parent, _without(_IMPOSTOR_WORD, path)): path for path in impostor}
        keys = {(path.parent, _without(_GENUINE_WORD, path)): path for path in genuine}
        pairs = [(path, partners[key]) for key, path in keys.items() if key in partners]
    for path in paths:
        if not any(path in pair for pair in pairs):
            raise UserError(
                f"{path} does not say which of its scores are genuine. Give PyEER's two files as "
                "--genuine FILE --impostor FILE, or name them so. For lines of query, template and score, "
                "add --true-pairs FILE."
            )
    return [*pairs, *zip(hints.genuine, hints.impostor, strict=True)]


def _matrices(shapes: dict[_Shape, list[Path]], hints: Hints) -> list[Source]:
    masks = [*shapes[_Shape.MASK], *filter(None, [hints.mask])]
    unused = {*masks, *shapes[_Shape.SIGNATURE_SET], *filter(None, [hints.target_set, hints.query_set])}
    sources = []
    for path in shapes[_Shape.MATRIX]:
        own = path.with_suffix(".mask")
        mask = masks[0] if len(masks) == 1 else own
        if len(masks) != 1 and not (own in masks or (not masks and own.is_file())):
            raise UserError(f"{path} is a BEE matrix, which needs one mask. Give it with --mask FILE.")
        header = bee.open_bee(path)
        listed = {file.name: file for file in shapes[_Shape.SIGNATURE_SET]}
        target_set = hints.target_set or listed.get(header.target_set)
        query_set = hints.query_set or listed.get(header.query_set)
        unused -= {mask, target_set, query_set}
        read = functools.partial(read_matrix, path, mask, target_set, query_set)
        sources.append(Source(path, _stem(path), read))
    if unused:
        raise UserError(
            f"{min(unused)} belongs to no BEE matrix that was given. Name the matrix, and say what "
            "this file is with --mask, --target-set or --query-set."
        )
    return sources


def _stem(path: Path) -> str:
    return Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name)).stem


def _without(word: re.Pattern[str], path: Path) -> str:
    """`exp1_genuine.txt` is the method `exp1`; a bare `genuine.txt` is named after its folder."""
    rest = re.sub(r"([-_. ])[-_. ]+", r"\1", word.sub("", _stem(path))).strip("-_. ")
    return rest or path.absolute().parent.name or "scores"


def _named(sources: Sequence[Source]) -> dict[str, Source]:
    """Files with one name are told apart by their folders, or else by numbers."""
    folders = defaultdict(set)
    for source in sources:
        folders[source.name].add(source.path.absolute().parent.name)
    named: dict[str, Source] = {}
    for source in sources:
        name = source.name
        if len(folders[name]) > 1:
            name = f"{source.path.absolute().parent.name}/{name}"
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        named[next(free for free in itertools.chain([name], numbered) if free not in named)] = source
    return named
