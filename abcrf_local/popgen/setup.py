"""A model's options with their place in the config, which every fault names."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.popgen.options import CoalescentOptions


@dataclass(frozen=True)
class Setup:
    options: CoalescentOptions
    folder: Path
    place: str

    @property
    def sample_names(self) -> list[str]:
        return list(self.options.samples)

    @property
    def labels(self) -> list[str]:
        """The samples' names in the data."""
        return [sample.label or name for name, sample in self.options.samples.items()]

    def fault(self, key: str, cause: str) -> InputError:
        return InputError(f"{self.place}.{key}: {cause}")

    def stated(self, key: str, value: int | None) -> int:
        if value is None:
            raise self.fault(key, "give a number here, or name a data file under `data`")
        return value

    def stated_copies(self) -> np.ndarray:
        """Each sample's gene copies, for a config without data."""
        sizes = [self.stated(f"samples.{n}", each.size) for n, each in self.options.samples.items()]
        return np.array(sizes, np.int32) * self.options.ploidy
