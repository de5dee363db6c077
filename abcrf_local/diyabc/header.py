"""The header of a DIYABC project (`headerRF.txt` or `header.txt`), old and new style."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from abcrf_local.errors import InputError, unknown
from abcrf_local.tables.limits import MAX_LINE_BYTES, check_limit

LAWS = ("UN", "LU", "NO", "LN", "GA")
SUBSTITUTION_MODELS = ("JK", "K2P", "HKY", "TN")
_EVENT_ARGUMENTS = {"sample": 1, "merge": 2, "split": 4, "varne": 2}
_SCENARIO = r"scenario\s+(\d+)\b(?:\s*\[(.*?)\])?.*"
_PRIORS = r"historical parameters priors\s*\((\d+),\s*(\d+)\)"
_LAW = r"(\w\w)\[([^,]+),([^,]+),([^,]+),([^,]+)\]"
_GROUP = r"group\s+G(\d+)\s*(?:\[([MS])\])?.*"
# The group priors whose draws are columns of the table, by their place in the group.
_MUTATION_COLUMNS = {"M": ("µmic", "pmic", "snimic"), "S": ("µseq", "k1seq", "k2seq")}


@dataclass(frozen=True)
class Event:
    """`t split 4 1 3 r` has the time "t", populations (4, 1, 3) and the value "r"."""

    time: str
    kind: str  # sample, merge, split or varne
    populations: tuple[int, ...]  # numbered from 1
    value: str | None  # the rate of a split or the size of a varne


@dataclass(frozen=True)
class Scenario:
    name: str
    weight: float | None
    sizes: tuple[str, ...]
    events: tuple[Event, ...]

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names that it uses, in order of first appearance."""
        texts = [*self.sizes, *(text for e in self.events for text in (e.time, e.value) if text)]
        terms = (term for text in texts if not _is_number(text) for term in re.split(r"[+-]", text))
        return tuple(dict.fromkeys(term for term in terms if term and not _is_number(term)))


@dataclass(frozen=True)
class Prior:
    name: str
    kind: str  # N, T or A for a size, time or admixture rate; empty in a group
    law: str
    low: float
    high: float
    u: float  # NaN where a word stands for the group's mean
    v: float

    @property
    def constant(self) -> bool:
        return self.high == 0 or (self.high - self.low) / self.high < 1e-6


@dataclass(frozen=True)
class Condition:
    left: str
    operator: str
    right: str


@dataclass(frozen=True)
class SnpLoci:
    """`5000 <A> G1 from 1`; a line with several types gives one of these for each."""

    count: int
    inheritance: str  # A, H, X, Y or M
    group: int
    first: int  # position among the filtered loci, from 1


@dataclass(frozen=True)
class Locus:
    """A microsatellite (marker M) with its motif length and range, or a sequence (marker S)."""

    name: str
    inheritance: str
    marker: str
    group: int
    length: int  # of the motif or the sequence
    allele_range: int | None


@dataclass(frozen=True)
class Group:
    """The mutation model of a group of loci."""

    number: int
    marker: str
    priors: tuple[Prior, ...]  # for microsatellites MEANMU, GAMMU, MEANP, GAMP, MEANSNI, GAMSNI
    substitution_model: str | None  # of sequences
    invariant_percent: float = 0.0
    gamma_shape: float = 0.0  # 0 for equal rates

    @property
    def parameters(self) -> dict[str, Prior]:
        """The priors of the group's means, under their names in the table."""
        n_used = {None: 3, "JK": 1, "TN": 3}.get(self.substitution_model, 2)
        stems = _MUTATION_COLUMNS[self.marker][:n_used]
        return {f"{stem}_{self.number}": self.priors[2 * i] for i, stem in enumerate(stems)}


@dataclass(frozen=True)
class Header:
    path: Path
    data_file: str
    scenarios: tuple[Scenario, ...]
    priors: dict[str, Prior]
    conditions: tuple[Condition, ...]
    draw_until: bool
    snp_loci: tuple[SnpLoci, ...]
    loci: tuple[Locus, ...]
    groups: tuple[Group, ...]
    statistic_names: tuple[str, ...]

    @property
    def old_style(self) -> bool:
        """Whether the statistics are DIYABC 2's for SNPs, which DIYABC-RF no longer computes."""
        return any(re.match(r"[HFNA](P0|M1|V1|MO)_", name) for name in self.statistic_names)

    def varying_priors(self, scenario: Scenario | None = None) -> dict[str, Prior]:
        """The table's parameters: all in the column line's order, or a record's in its own."""
        names = self.priors if scenario is None else scenario.parameters
        priors = {name: self.priors[name] for name in names}
        for group in self.groups:
            priors |= group.parameters
        return {name: prior for name, prior in priors.items() if not prior.constant}

    def table_parameters(self, scenario: Scenario | None = None) -> tuple[str, ...]:
        return tuple(self.varying_priors(scenario))


def read_diyabc_header(path: str | Path) -> Header:
    """Parse a header, whatever its blank lines, line ends and spacing."""
    lines = _Lines(Path(path))
    data_file = lines.take(r".+", "the name of the data file")[0]
    lines.take(r"\d+ parameters and \d+ summary statistics", "a DIYABC header's second line")
    n_scenarios = int(lines.take(r"(\d+) scenarios?\s*:.*", "'K scenarios: ...'")[1])
    scenarios = tuple(_scenario(lines, number + 1) for number in range(n_scenarios))
    priors, conditions = _priors_and_conditions(lines, scenarios)
    draw_until = lines.skip(r"DRAW UNTIL")
    if conditions and not draw_until and not lines.peek(r"loci description.*"):
        lines.take(r"[^<>]+", "DRAW UNTIL after as many conditions as were announced")
    snp_loci, loci = _loci(lines)
    groups = _groups(lines)
    return Header(
        path=Path(path),
        data_file=data_file,
        scenarios=scenarios,
        priors=priors,
        conditions=conditions,
        draw_until=draw_until,
        snp_loci=snp_loci,
        loci=loci,
        groups=groups,
        statistic_names=_statistic_names(lines, numbered_groups=bool(loci)),
    )


class _Lines:
    """A cursor over the lines that are not blank."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.number = 0
        try:
            check_limit(path.stat().st_size, MAX_LINE_BYTES, "bytes in a DIYABC header", path)
            text = path.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise InputError(f"{path}: cannot read the DIYABC header ({error.strerror})") from None
        numbered = enumerate((" ".join(line.split()) for line in text.split("\n")), 1)
        self._rest = [(number, line) for number, line in numbered if line][::-1]

    def peek(self, pattern: str) -> re.Match[str] | None:
        return re.fullmatch(pattern, self._rest[-1][1], re.I) if self._rest else None

    def take(self, pattern: str, expected: str) -> re.Match[str]:
        if not self._rest:
            raise InputError(f"{self.path} ends where {expected} should follow; is it complete?")
        match = self.peek(pattern)
        self.number, line = self._rest.pop()
        if not match:
            raise self.fault(f"expected {expected}, found {line[:60]!r}")
        return match

    def skip(self, pattern: str) -> bool:
        return bool(self.peek(pattern) and self.take(pattern, ""))

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.number}: {cause}")


def _scenario(lines: _Lines, number: int) -> Scenario:
    title = lines.take(_SCENARIO, f"'scenario {number} [weight]'")
    if int(title[1]) != number:
        raise lines.fault(f"scenario {title[1]} stands where scenario {number} should")
    weight = None if title[2] is None else _number(lines, title[2])
    sizes = tuple(lines.take(r".+", "the sizes of the populations")[0].split())
    events = []
    while not lines.peek(r"scenario\s.*|historical parameters.*"):
        events.append(_event(lines, len(sizes)))
    return Scenario(str(number), weight, sizes, tuple(events))


def _event(lines: _Lines, n_populations: int) -> Event:
    time, kind, *words = lines.take(r"\S+ .+", "an event such as 't merge 1 2'")[0].split()
    if kind.lower() not in _EVENT_ARGUMENTS:
        raise lines.fault(unknown("event", kind, ("sample", "merge", "split", "varNe")))
    kind = kind.lower()
    if len(words) != _EVENT_ARGUMENTS[kind]:
        raise lines.fault(f"{kind} takes {_EVENT_ARGUMENTS[kind]} arguments, not {len(words)}")
    value = words.pop() if kind in ("split", "varne") else None
    for word in words:
        if not word.isdecimal() or not 1 <= float(word) <= n_populations:
            raise lines.fault(f"{word!r} is none of the {n_populations} populations with a size")
    return Event(time, kind, tuple(map(int, words)), value)


def _priors_and_conditions(
    lines: _Lines, scenarios: tuple[Scenario, ...]
) -> tuple[dict[str, Prior], tuple[Condition, ...]]:
    counts = lines.take(_PRIORS, "'historical parameters priors (P,C)'")
    priors: dict[str, Prior] = {}
    for _ in range(int(counts[1])):
        match = lines.take(rf"(\S+) ([NTA]) {_LAW}", "a prior such as 'N1 N UN[10,100,0,0]'")
        if match[1] in priors:
            raise lines.fault(f"{match[1]} has a second prior; remove one")
        priors[match[1]] = _prior(lines, *match.groups())
    for scenario in scenarios:
        for name in scenario.parameters:
            if name not in priors:
                raise InputError(f"{lines.path}: {name} of scenario {scenario.name} has no prior")
    conditions = []
    for _ in range(int(counts[2])):
        match = lines.take(r"([^<>= ]+) ?([<>]=?) ?([^<>= ]+)", "a condition such as 't2>t1'")
        for name in (match[1], match[3]):
            if name not in priors:
                raise lines.fault(unknown("parameter", name, priors))
        conditions.append(Condition(*match.groups()))
    return priors, tuple(conditions)


def _prior(lines: _Lines, name: str, kind: str, law: str, *texts: str) -> Prior:
    if law.upper() not in LAWS:
        raise lines.fault(unknown("distribution", law, LAWS))
    low, high, v = (_number(lines, texts[place]) for place in (0, 1, 3))
    u = _number(lines, texts[2]) if kind or _is_number(texts[2]) else math.nan
    if low > high:
        raise lines.fault(f"the minimum of {name} ({low:g}) exceeds its maximum; swap them")
    return Prior(name, kind.upper(), law.upper(), low, high, u, v)


def _loci(lines: _Lines) -> tuple[tuple[SnpLoci, ...], tuple[Locus, ...]]:
    n_lines = int(lines.take(r"loci description ?\((\d+)\)", "'loci description (N)'")[1])
    snp_loci, loci = [], []
    for _ in range(n_lines):
        if lines.peek(r"[^\[]*"):
            match = lines.take(
                r"((?:\d+ <[AHXYM]> )+)G(\d+)(?: from (\d+))?",
                f"{n_lines} lines of loci, such as '5000 <A> G1 from 1'",
            )
            snp_loci += [
                SnpLoci(int(count), letter.upper(), int(match[2]), int(match[3] or 1))
                for count, letter in re.findall(r"(\d+) <(.)>", match[1])
            ]
        else:
            name, letter, marker, group, length, span = lines.take(
                r"(.+) <([AHXYM])> \[([MS])\] G(\d+) (\d+)(?: (\d+))?",
                "a locus such as 'L1 <A> [M] G1 2 40'",
            ).groups()
            if marker.upper() == "M" and not span:
                raise lines.fault(f"microsatellite {name} needs a motif length and a range")
            allele_range = int(span) if span else None
            loci.append(
                Locus(name, letter.upper(), marker.upper(), int(group), int(length), allele_range)
            )
    return tuple(snp_loci), tuple(loci)


def _groups(lines: _Lines) -> tuple[Group, ...]:
    groups = []
    if lines.skip(r"group priors.*"):
        while lines.peek(_GROUP):
            number, marker = lines.take(r"group G(\d+) ?\[([MS])\]", "'group G1 [M]'").groups()
            found = (lines.take(rf"(\S+)() {_LAW}", "six mutation priors") for _ in range(6))
            priors = tuple(_prior(lines, *match.groups()) for match in found)
            model = _substitution_model(lines) if marker.upper() == "S" else (None, 0.0, 0.0)
            groups.append(Group(int(number), marker.upper(), priors, *model))
    return tuple(groups)


def _substitution_model(lines: _Lines) -> tuple[str, float, float]:
    name, *numbers = lines.take(r"MODEL (.+)", "the MODEL of the sequences")[1].split()
    if name.upper() not in SUBSTITUTION_MODELS:
        raise lines.fault(unknown("model", name, SUBSTITUTION_MODELS))
    percent, shape = (_number(lines, text) for text in [*numbers, "0", "0"][:2])
    return name.upper(), percent, shape


def _statistic_names(lines: _Lines, numbered_groups: bool) -> tuple[str, ...]:
    """The names on the column line or, in a header without one, those that the list implies."""
    title = lines.take(
        r"group summary statistics ?\((\d+)\)",
        "'group summary statistics (S)' after as many loci as were announced",
    )
    names = []
    while lines.peek(_GROUP):
        number = lines.take(_GROUP, "")[1]
        while lines.peek(r"(?!group |scenario ).*"):
            family, *tuples = lines.take(r".*", "")[0].split()
            stem = f"{family}_{number}" if numbered_groups else family
            names += [f"{stem}_{samples}" for samples in tuples]
    if len(names) != int(title[1]):
        raise lines.fault(f"{title[1]} statistics are announced, but {len(names)} are listed")
    if not names or not lines.peek(r"scenario .*"):
        return tuple(names)
    columns = lines.take(r".*", "")[0].split()[1:][-len(names) :]
    families = [[name.split("_")[0].upper() for name in each] for each in (columns, names)]
    if sorted(families[0]) != sorted(families[1]) or len(set(columns)) < len(columns):
        raise lines.fault("the column line does not end with the statistics listed above it")
    return tuple(columns)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*", text))


def _number(lines: _Lines, text: str) -> float:
    if not _is_number(text):
        raise lines.fault(f"{text!r} is not a number")
    return float(text)
