"""Parts are the exchangeable steps of a method. A registry finds them by their short names."""

from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any, ClassVar

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from periopipe.settings import Settings, suggestion


class Part(Settings):
    """A step together with its parameters. Written in YAML as `lbp` or `{kind: lbp, radius: 2}`."""

    kind: ClassVar[str]
    # Raise this whenever the same input would give another output: stored results are keyed by it.
    version: ClassVar[int] = 1

    def as_written(self) -> dict[str, Any]:
        return {"kind": self.kind, **self.model_dump(mode="json")}


class Registry[PartT: Part]:
    """The parts of one role: built-in ones, and those in the entry-point group `periopipe.<role>s`.

    A part's module is imported on first use. As the metadata of a field,
    `Annotated[Descriptor, DESCRIPTORS]`, a registry reads and writes that field's YAML form.
    """

    def __init__(self, role: str, base: type[PartT], built_in: Mapping[str, str]) -> None:
        self.role = role
        self._base = base
        self._group = f"periopipe.{role}s"
        self._built_in = {kind: EntryPoint(kind, target, self._group) for kind, target in built_in.items()}

    def kinds(self) -> list[str]:
        return sorted(self._built_in.keys() | entry_points(group=self._group).names)

    def load(self, kind: str) -> type[PartT]:
        if kind in self._built_in:
            return self._built_in[kind].load()
        for plug_in in entry_points(group=self._group, name=kind):
            return plug_in.load()
        raise ValueError(f"unknown {self.role} '{kind}'. {suggestion(kind, self.kinds())}")

    def build(self, written: object) -> PartT:
        if isinstance(written, self._base):
            return written
        if isinstance(written, str):
            written = {"kind": written}
        if not isinstance(written, Mapping) or "kind" not in written:
            raise ValueError(f"give a {self.role}'s name, or its settings with a 'kind'")
        parameters = dict(written)
        return self.load(str(parameters.pop("kind")).lower()).model_validate(parameters)

    def __get_pydantic_core_schema__(self, source: object, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(
            self.build, serialization=core_schema.plain_serializer_function_ser_schema(Part.as_written)
        )
