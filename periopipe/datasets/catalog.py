"""The data catalog: for each database, how to read it, where it is, and what it should hold."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ConfigDict, NonNegativeInt

from periopipe.datasets.options import SourceOptions
from periopipe.errors import UserError
from periopipe.locations import absolute
from periopipe.settings import Settings, suggestion
from periopipe.yamlfiles import read_yaml

if TYPE_CHECKING:
    import pandas as pd

CATALOG_FILE = "data_catalog.yaml"
CATALOG_VARIABLE = "PERIOPIPE_CATALOG"
PACKAGED_CATALOG = Path(__file__).with_name(CATALOG_FILE)
_VARIABLE = re.compile(r"\$\{(\w+)\}")


class Totals(Settings):
    """What a complete copy holds. `files` counts images or videos."""

    files: NonNegativeInt | None = None
    people: NonNegativeInt | None = None

    @classmethod
    def of(cls, samples: pd.DataFrame) -> Totals:
        return cls(files=samples["path"].nunique(), people=samples["subject"].nunique())

    def differences(self, samples: pd.DataFrame) -> list[str]:
        found = dict(Totals.of(samples))
        return [
            f"{found[name]:,} {name}, not {expected:,}"
            for name, expected in self
            if expected not in (None, found[name])
        ]


class Entry(SourceOptions):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    # A folder or manifest, as a path or fsspec URL. `${NAME}` stands for an environment variable.
    location: str
    title: str = ""
    description: str = ""
    protocols: tuple[str, ...] = ()
    expected: Totals = Totals()
    terms: str = ""
    citation: str = ""
    obtain: str = ""

    def unset_variables(self) -> list[str]:
        return [name for name in _VARIABLE.findall(self.location) if not os.environ.get(name)]


class _CatalogFile(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    databases: dict[str, Entry]


@dataclass(frozen=True)
class Catalog:
    """`databases` has lower-case names. A relative location starts from the folder of `path`."""

    path: str
    databases: dict[str, Entry]

    def entry(self, name: str) -> Entry:
        if name.lower() not in self.databases:
            raise UserError(f"{self.path} has no database '{name}'. {suggestion(name, self.databases)}")
        return self.databases[name.lower()]

    def locate(self, name: str) -> str:
        entry = self.entry(name)
        if unset := entry.unset_variables():
            raise UserError(
                f"Set the environment variable {unset[0]} to the place of your copy of '{name}'. "
                f"`periopipe catalog show {name}` says how to obtain one."
            )
        location = _VARIABLE.sub(lambda variable: os.environ[variable[1]], entry.location.replace("\\", "/"))
        # A path in a variable means what it would mean in the shell.
        if "://" in location or entry.location.startswith(("$", "~")) or Path(location).is_absolute():
            return absolute(location)
        return absolute(f"{self.path.rpartition('/')[0]}/{location}")


def load_catalog() -> Catalog:
    """The file that $PERIOPIPE_CATALOG names, else the one in the working folder, else the packaged one."""
    nearest = CATALOG_FILE if Path(CATALOG_FILE).is_file() else str(PACKAGED_CATALOG)
    path = absolute(os.environ.get(CATALOG_VARIABLE) or nearest)
    written = _CatalogFile.parse(read_yaml(path) or {}, path).databases
    databases = {name.lower(): entry for name, entry in written.items()}
    if len(databases) < len(written):
        raise UserError(f"{path}: two databases have names that differ only in case. Rename one.")
    return Catalog(path, databases)
