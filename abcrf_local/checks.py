"""What a check is. Each lives beside what it tests, and results hold the outcomes."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from abcrf_local.errors import listing

Subject_contra = TypeVar("Subject_contra", contravariant=True)
MAX_NAMED = 4  # observations; of more, only a count is given
_WEAK = 0.5  # a test with less power more often misses a fault than finds it


@dataclass(frozen=True)
class Outcome:
    code: str
    question: str
    passed: bool
    answer: str
    partly: bool = False  # it failed, but not for every observation or pair of models
    power: float | None = None  # how often it found a fault in simulations that had one
    warning: str = ""  # about the whole analysis
    warnings: Mapping[int, str] = field(default_factory=dict)  # by observation
    unsupported: Collection[int] = ()  # the observations for which it rules out an answer
    #: Per observation, the estimated quantities at fault, with any details. Empty means all.
    quantities: Sequence[Mapping[str, Any]] = ()

    @property
    def is_weak(self) -> bool:
        """Whether it passed, but would probably have passed anyway."""
        return self.passed and self.power is not None and self.power < _WEAK

    def to_json(self) -> dict[str, Any]:
        """The warnings have places of their own in a result."""
        return {
            key: getattr(self, key) for key in ("code", "question", "passed", "answer", "power")
        }


class Check(ABC, Generic[Subject_contra]):
    """One question, with its test, thresholds and sentences. Its warnings bear its code."""

    code: str
    question: str

    @abstractmethod
    def run(self, subject: Subject_contra, /) -> Outcome | None:
        """None where the check does not apply, or could not fail."""

    def outcome(self, passed: bool, answer: str, **details: Any) -> Outcome:
        return Outcome(self.code, self.question, bool(passed), answer, **details)

    def none_of(self, faulty: Collection[str], passed: str, failed: str, **details: Any) -> Outcome:
        """`failed` has a `{}` for the names at fault."""
        answer = failed.format(listing(faulty, 6)) if faulty else passed
        return self.outcome(not faulty, answer, **details)

    def for_each(
        self, names: Sequence[str], faulty: Sequence[str], passed: str, failed: str, **details: Any
    ) -> Outcome:
        """Of the observations with these `names`, those that are `faulty` failed."""
        shown = [f"“{name}”" for name in faulty]
        if faulty and len(names) > MAX_NAMED:
            shown = [f"{len(faulty):,} of {len(names):,} observations"]
        return self.none_of(shown, passed, failed, partly=len(faulty) < len(names), **details)
