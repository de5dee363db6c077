"""What each key of a config shapes, and a validated section as a flat list of its settings."""

from collections.abc import Iterator, Mapping
from enum import Flag, auto
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic.fields import FieldInfo


class Shapes(Flag):
    """A key declares this as in `label: Annotated[str, Shapes.OBSERVATION]`.

    One that declares nothing shapes the rows and the observation. A section's declaration is the
    most that any key within it can shape.
    """

    ROWS = auto()
    #: How data are read and summarised. That may reach the rows too, through their design.
    OBSERVATION = auto()
    FIT = auto()
    PRESENTATION = auto()
    #: Which of the possible rows are drawn, and how the run goes.
    RUN = auto()
    #: The value names files, which count by what is read from them and not by where they lie.
    FILE = auto()
    DATA_FILE = OBSERVATION | FILE


UNDECLARED = Shapes.ROWS | Shapes.OBSERVATION


def declared(field: FieldInfo) -> Shapes:
    return next((each for each in field.metadata if isinstance(each, Shapes)), UNDECLARED)


class Setting(NamedTuple):
    place: str  # as in "events[0].time"
    value: Any  # a JSON value that holds no others
    shapes: Shapes
    is_written: bool  # or else a default


def settings_within(
    node: Any, place: str = "", shapes: Shapes = UNDECLARED, is_written: bool = True
) -> Iterator[Setting]:
    """Every innermost value, under the keys' proper spelling."""
    if isinstance(node, BaseModel):
        for name, field in type(node).model_fields.items():
            own = declared(field)
            if shapes != UNDECLARED:
                own = shapes if own == UNDECLARED else own & (shapes | Shapes.FILE)
            written = is_written and name in node.model_fields_set
            key = _joined(place, field.alias or name)
            yield from settings_within(getattr(node, name), key, own, written)
    elif isinstance(node, Mapping) and node:
        for key, item in node.items():
            if isinstance(item, BaseModel):  # a sample may be no more than its name
                yield Setting(_joined(place, key), True, shapes, is_written)
            yield from settings_within(item, _joined(place, key), shapes, is_written)
    elif isinstance(node, list | tuple) and node:
        for index, item in enumerate(node):
            yield from settings_within(item, f"{place}[{index}]", shapes, is_written)
    elif place:
        yield Setting(place, node, shapes, is_written)


def _joined(place: str, key: object) -> str:
    return f"{place}.{key}" if place else str(key)
