"""From a table's statistics to the finite, varying columns that the learners see.

An undefined or infinite value is itself evidence, since some models give more of them than
others. It becomes a 0/1 column, and its place is filled with the median or the extreme.
"""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.tables.observations.observations import Observations

_RARE = 0.005
_ODD_VALUES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "missing": np.isnan,
    "infinite": np.isposinf,
    "negative infinite": np.isneginf,
}


@dataclass(frozen=True, eq=False)
class Features:
    statistic_names: list[str]
    fills: np.ndarray  # (statistics, odd values): what stands in for each
    seen: np.ndarray  # likewise: whether the table has it
    used: list[int]  # the statistics that become columns
    flags: list[list[int]]  # [statistic, odd value] of each further 0/1 column
    constants: dict[str, float]  # left out, with their one value
    duplicates: dict[str, str]  # left out, with the statistic that they repeat
    leeway: float  # how far from zero a new simulation might well stray where no row does

    @property
    def names(self) -> list[str]:
        odd = list(_ODD_VALUES)
        return [self.statistic_names[j] for j in self.used] + [
            f"{self.statistic_names[j]} is {odd[kind]}" for j, kind in self.flags
        ]

    def columns(self, statistics: np.ndarray) -> list[np.ndarray]:
        """One array per feature; views wherever nothing had to be filled."""
        tests = list(_ODD_VALUES.values())
        with np.errstate(over="ignore", invalid="ignore"):  # one pass in the order of memory
            is_finite = np.isfinite(statistics.sum(axis=0))
        return [
            statistics[:, j] if is_finite[j] else _filled(statistics[:, j], self.fills[j])
            for j in self.used
        ] + [tests[kind](statistics[:, j]).astype(float) for j, kind in self.flags]

    def check(self, observations: Observations) -> None:
        """Refuse odd values of which the simulations say nothing."""
        for kind, (word, test) in enumerate(_ODD_VALUES.items()):
            unseen = test(observations.values) & ~self.seen[:, kind]
            if unseen.any():
                names = [self.statistic_names[j] for j in np.flatnonzero(unseen.any(axis=0))]
                raise InputError(
                    f"observation {observations.names[unseen.any(axis=1).argmax()]!r}: "
                    f"{listing(names)} is {word}, which it never is in the simulations; correct "
                    "the value, or leave the statistic out of the fit with --drop"
                )

    def contradictions(self, values: np.ndarray) -> list[str]:
        """The statistics of one observation that break a rule which every simulation keeps."""
        if not self.constants and not self.duplicates:
            return []
        value = dict(zip(self.statistic_names, values.tolist(), strict=True))
        expected = self.constants | {name: value[twin] for name, twin in self.duplicates.items()}
        return [
            name
            for name, usual in expected.items()
            if np.isfinite(value[name])
            and abs(value[name] - usual) > (1e-4 * abs(usual) or self.leeway)
        ]


def _filled(column: np.ndarray, fills: np.ndarray) -> np.ndarray:
    return np.nan_to_num(column, nan=fills[0], posinf=fills[1], neginf=fills[2])


def find_features(names: tuple[str, ...], statistics: np.ndarray) -> Features:
    """Decide the columns, without looking at the models. Nothing here depends on units."""
    fills = np.empty((len(names), len(_ODD_VALUES)))
    seen = np.zeros(fills.shape, bool)
    used, constants, duplicates = [], {}, {}
    flags: dict[bytes, list[int]] = {}
    first_with: dict[bytes, int] = {}
    strays = {}  # row: its value of a statistic that is zero in all other rows
    for j, name in enumerate(names):
        column = np.ascontiguousarray(statistics[:, j])
        finite = column[np.isfinite(column)]
        for kind, test in enumerate(_ODD_VALUES.values() if len(finite) < len(column) else ()):
            odd = test(column)
            seen[j, kind] = odd.any()
            if odd.any() and not odd.all():  # one flag serves statistics that are odd together
                flags.setdefault(blake2b(odd.data).digest(), [j, kind])
        finite = finite if len(finite) else np.zeros(1)
        low, high = finite.min(), finite.max()
        fills[j] = np.partition(finite, len(finite) // 2)[len(finite) // 2]
        fills[j, 1:] = high, low
        if len(unusual := np.flatnonzero(finite)) == 1:
            strays[unusual[0]] = abs(finite[unusual[0]])
        twin = first_with.setdefault(blake2b(column[:2000].data).digest(), j)
        if high - low <= 1e-14 * abs(high):  # equal but for rounding
            constants[name] = float(low)
        elif twin != j and np.array_equal(column, statistics[:, twin], equal_nan=True):
            duplicates[name] = names[twin]
        else:
            used.append(j)
    if not used and not flags:
        raise InputError("every statistic is constant over the table, so nothing can be learned")
    # Good and Turing: a new row strays about as often as the table's own rows do.
    leeway = 3 * float(max(strays.values())) if len(strays) > _RARE * len(statistics) else 0.0
    return Features(
        list(names), fills, seen, used, [*flags.values()], constants, duplicates, leeway
    )
