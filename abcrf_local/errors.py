"""The errors that users see as one message, and wording that those messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class AbclocalError(Exception):
    """A failure that its message explains in full. The command exits with status 1."""


class InputError(AbclocalError, ValueError):
    """The input is at fault: the message names place, cause and remedy. Exit status 2."""


class OptionError(InputError):
    """A fault at a place in the config, such as "abclocal.yaml: models.a.options.events[0]"."""

    def __init__(self, place: str, cause: str, unknown_keys: tuple[str, ...] = ()) -> None:
        super().__init__(place, cause, unknown_keys)  # so that it can cross between processes
        self.place, self.cause, self.unknown_keys = place, cause, unknown_keys

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


class UndefinedNameError(OptionError):
    """An option names a parameter or a population that its model lacks."""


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
