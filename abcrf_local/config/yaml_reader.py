"""Reading YAML into plain values, without YAML 1.1's surprises and within stated limits."""

import re
from pathlib import Path
from typing import Any

import yaml

from abcrf_local.errors import InputError

MAX_BYTES = 2_000_000
MAX_DEPTH = 50
MAX_VALUES = 200_000  # counting an alias each time that it is used
MAX_CHARACTERS = 10 * MAX_BYTES  # likewise

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}(_[0-9]{3}){0,9}")
_FLOAT = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_COMMAND_KEYS = ("command", "then")  # options of the `external` simulator
_NAME_KEYS = ("label", "samples")  # options of the coalescent
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}


def read_yaml(path: Path) -> Any:
    """Read a file as `parse_yaml` does."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        remedy = "name your config, or write one with `abclocal init`"
        raise InputError(f"{path}: {error.strerror}; {remedy}") from None
    if len(content) > MAX_BYTES:
        raise InputError(
            f"{path}: a config may hold {MAX_BYTES:,} bytes at most; name the YAML file"
        )
    # Text pasted from a web page is often indented with no-break spaces.
    return parse_yaml(content.replace("\N{NO-BREAK SPACE}".encode(), b" "), str(path))


def parse_yaml(content: bytes | str, name: str) -> Any:
    """Keys are always text. `1e5` is a number, `010` is ten, and `NO` and `1:30` are text."""
    try:
        _check_size(content)
        root = yaml.compose(content, _Loader)
        return None if root is None else _convert(root)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        assert mark is not None
        cause = ", ".join(filter(None, [error.context, error.problem]))
        if not isinstance(error, _RefusalError):
            cause += "; check the indentation (spaces, not tabs), colons, brackets and quotes"
        raise InputError(f"{name}, line {mark.line + 1}: {cause}") from None
    except yaml.reader.ReaderError as error:
        raise InputError(
            f"{name}: byte {error.position} is not text ({error.reason}); save the file as UTF-8"
        ) from None


class _RefusalError(yaml.MarkedYAMLError):
    """Valid YAML that a config may not hold."""

    def __init__(self, problem: str, culprit: Any) -> None:
        super().__init__(problem=problem, problem_mark=culprit.start_mark)


def _check_size(content: bytes | str) -> None:
    """Measure the document with its aliases expanded, before anything is built."""
    anchors: dict[str | None, tuple[int, int, int]] = {}  # values, characters, depth
    unclosed: list[list[Any]] = []  # anchor, values and characters before it, deepest level
    values = characters = 0
    for event in yaml.parse(content, _Loader):
        depth = len(unclosed)
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append([event.anchor, values, characters, depth])
            values, depth = values + 1, depth + 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before, depth = unclosed.pop()
            height = depth - len(unclosed)
            anchors[anchor] = values - values_before, characters - characters_before, height
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = 1, len(event.value), 0
            values, characters = values + 1, characters + len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise _RefusalError(f"*{event.anchor} must follow all of &{event.anchor}", event)
            more_values, more_characters, height = anchors[event.anchor]
            values, characters = values + more_values, characters + more_characters
            depth += height
        if unclosed:
            unclosed[-1][3] = max(unclosed[-1][3], depth)
        if depth > MAX_DEPTH:
            raise _RefusalError(f"a config may be nested {MAX_DEPTH} levels deep at most", event)
        if values > MAX_VALUES or characters > MAX_CHARACTERS:
            limit = f"{MAX_VALUES:,} values and {MAX_CHARACTERS:,} characters"
            raise _RefusalError(f"a config may hold {limit}, aliases expanded", event)


def _convert(node: yaml.Node) -> Any:
    if not node.tag.startswith("tag:yaml.org,2002:") or "python" in node.tag:
        raise _RefusalError(f"remove the tag {node.tag}; quote text that starts with !", node)
    if isinstance(node, yaml.SequenceNode):
        return [_convert(child) for child in node.value]
    if isinstance(node, yaml.MappingNode):
        return _convert_mapping(node)
    text = node.value
    if getattr(node, "style", None):  # quoted
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    return _WORDS.get(text.lower(), text)


def _as_typed(node: yaml.Node, value: Any) -> Any:
    """A program's arguments: `2.10`, `007` and `true` stay text, as printing would alter them."""
    if isinstance(node, yaml.SequenceNode):
        return list(map(_as_typed, node.value, value))
    unchanged = type(value) in (int, float) and str(value) == node.value
    return value if unchanged or isinstance(node, yaml.MappingNode) else node.value


def _as_name(node: yaml.Node, value: Any) -> Any:
    """A population that a data file calls 08 is not population 8."""
    if isinstance(node, yaml.SequenceNode):
        return list(map(_as_name, node.value, value))
    return node.value if type(value) is int and re.match(r"0\d", node.value) else value


def _convert_mapping(node: yaml.MappingNode) -> dict[str, Any]:
    own: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _RefusalError("a key must be a name; quote text that starts with { or [", key)
        if key.value in own:
            raise _RefusalError(f"the key {key.value!r} appears twice; remove one", key)
        own[key.value] = _convert(value)
        if key.value.lower() in _COMMAND_KEYS and isinstance(value, yaml.SequenceNode):
            own[key.value] = _as_typed(value, own[key.value])
        elif key.value.lower() in _NAME_KEYS:
            own[key.value] = _as_name(value, own[key.value])
    merged = own.pop("<<", [])
    inherited: dict[str, Any] = {}
    for parent in reversed(merged) if isinstance(merged, list) else [merged]:
        if not isinstance(parent, dict):
            raise _RefusalError("<< must be followed by a mapping or its alias", node)
        inherited |= parent
    return inherited | own
