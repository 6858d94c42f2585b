"""The one place that reads YAML: safely, within limits, and without YAML 1.1's surprises.

Only `true` and `false` are booleans, and only plain decimals are numbers. So `no`, `007`, `1:30` and
`2024-01-02` stay text, and `1e-3` is a number.
"""

import re
from typing import Any, ClassVar

import yaml

from periopipe.errors import UserError
from periopipe.locations import open_binary

MAX_BYTES = 1_000_000
MAX_DEPTH = 40
MAX_VALUES = 200_000  # With every alias written out.

_BACKSLASH = "a backslash has a special meaning inside double quotes. Use single quotes or forward slashes"
_TAG = "tag:yaml.org,2002:"
_PLAIN_TYPES = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]{0,99})",
    "float": r"[-+]?((0|[1-9][0-9]*)\.[0-9]*|\.[0-9]+|(0|[1-9][0-9]*)(?=[eE]))([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


def _refusal(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(_TAG + name, re.compile(f"(?:{pattern})$")) for name, pattern in _PLAIN_TYPES.items()]
    }

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._depth = 0
        self._values = 0
        self._sizes: dict[int, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, before = self.peek_event(), self._values
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _refusal(f"it is nested more than {MAX_DEPTH} levels deep", event.start_mark)
        node = super().compose_node(parent, index)
        self._depth -= 1
        if not isinstance(event, yaml.AliasEvent):
            self._values += 1
            self._sizes[id(node)] = self._values - before
        elif id(node) in self._sizes:
            self._values += self._sizes[id(node)]
        else:
            raise _refusal(f"the alias *{event.anchor} contains itself", event.start_mark)
        if self._values > MAX_VALUES:
            raise _refusal(f"it holds more than {MAX_VALUES:,} values, aliases included", event.start_mark)
        return node

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        node = super().compose_scalar_node(anchor)
        # In double quotes, the `\n` of "D:\new" is a line break.
        if node.style == '"' and re.match(r"[A-Za-z]:[\x00-\x1f\x85\xa0\u2028\u2029]", node.value):
            raise _refusal(_BACKSLASH, node.start_mark)
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in lines:
                    problem = f"the key '{key.value}' is already given on line {lines[key.value]}. Keep one"
                    raise _refusal(problem, key.start_mark)
                lines[key.value] = key.start_mark.line + 1
        return node


def _explain(error: yaml.MarkedYAMLError) -> str:
    problem = ", ".join(filter(None, [error.context, error.problem]))
    if "'\\t'" in problem:
        return "YAML does not allow a tab here. Use spaces"
    if "double-quoted" in problem and "escape" in problem:
        return _BACKSLASH
    if "mapping values are not allowed" in problem:
        return f"{problem}. Check the indentation, and put quotes around text that contains ': '"
    return problem


def read_yaml(url: str) -> object:
    """The plain data in a YAML file, given by path or fsspec URL. An empty file gives None."""
    try:
        with open_binary(str(url)) as file:
            content = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise UserError(f"{url}: there is no such file.") from None
    except (OSError, ImportError, ValueError) as error:
        raise UserError(f"{url} cannot be read: {error}") from None
    if len(content) > MAX_BYTES:
        raise UserError(f"{url} is larger than {MAX_BYTES:,} bytes, the limit for a YAML file.")
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{url}{line}: {_explain(error)}.") from None
    except yaml.YAMLError:
        raise UserError(f"{url} is not plain UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, KeyError, AttributeError) as error:
        raise UserError(f"{url}: a value does not fit the type that its !!tag names ({error}).") from None
