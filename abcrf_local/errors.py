"""The errors that users see as one message, and wording that those messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class AbclocalError(Exception):
    """A failure that its message explains in full. The command exits with status 1."""


class InputError(AbclocalError, ValueError):
    """The input is at fault: the message names place, cause and remedy. Exit status 2."""


def listing(names: Iterable[object], limit: int = 12) -> str:
    """Join names for a message, counting those beyond `limit`."""
    words = [str(name) for name in names]
    rest = f" and {len(words) - limit} more" if len(words) > limit else ""
    return ", ".join(words[:limit]) + rest


def check_keywords(given: Iterable[str], valid: Iterable[str], function: str) -> None:
    names = list(valid)
    for name in given:
        if name not in names:
            raise InputError(f"{function}: {unknown('option', name, names)}")


def unknown(kind: str, name: object, choices: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, with the nearest and the valid choices."""
    valid = list(choices)
    nearest = get_close_matches(str(name), valid, n=1)
    nearest = nearest or [each for each in valid if str(name) and str(each).startswith(str(name))]
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    return f"unknown {kind} {name!r}{hint}; valid: {listing(valid, 30) or 'none'}"
