"""Shard I of N holds rows I, I + N, I + 2N, …, so a larger table only adds rows to each."""

import re
from pathlib import Path
from typing import NamedTuple

from abcrf_local.errors import InputError
from abcrf_local.settings import DEFAULT_TABLE

MAX_SHARDS = 1_000_000


class Shard(NamedTuple):
    number: int  # from 1
    of: int

    def rows(self, n_simulations: int) -> range:
        return range(self.number - 1, n_simulations, self.of)

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"


WHOLE = Shard(1, 1)


def parse_shard(given: str | tuple[int, int]) -> Shard:
    text = given if isinstance(given, str) else "/".join(map(str, given))
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_SHARDS:
        raise InputError(
            f"--shard {text}: write I/N with I from 1 to N, as in 3/10 (N at most {MAX_SHARDS:,})"
        )
    return Shard(int(match[1]), int(match[2]))


def default_output(model: str | None, shard: Shard | None) -> Path:
    """`reference.h5`, `reference-MODEL.h5`, or `reference.shard-3-of-10.h5`."""
    table = Path(DEFAULT_TABLE)
    of_model = "" if model is None else "-" + re.sub(r"[^\w.-]", "_", model)
    of_shard = "" if shard is None else f".shard-{shard.number}-of-{shard.of}"
    return table.with_stem(table.stem + of_model + of_shard)


def format_indices(numbers: list[int]) -> str:
    """Sorted numbers as Slurm's --array takes them: `2,5-9`."""
    present = set(numbers)
    firsts = [number for number in numbers if number - 1 not in present]
    lasts = [number for number in numbers if number + 1 not in present]
    return ",".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True))
