"""Short ways to write an option: a number for a name, one item for a list or a mapping."""

from typing import Annotated, Any

from pydantic import BeforeValidator


def _text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def short_for(key: str) -> BeforeValidator:
    """Let a bare value stand for `{key: value}`."""
    return BeforeValidator(
        lambda value: value if isinstance(value, dict) else {key: value},
        json_schema_input_type=Any,
    )


Name = Annotated[str, BeforeValidator(_text, json_schema_input_type=str | int)]
Names = Annotated[list[Name], BeforeValidator(listed, json_schema_input_type=list[Name] | Name)]
