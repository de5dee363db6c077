"""What users ask, and true histories that are none of their scenarios.

`TUNING` set the background's constants; the figures of the manual come from `HELD_OUT`.
"""

from itertools import permutations
from typing import NamedTuple

import msprime

from tests.truth.histories import bottleneck, flow, grow, history, islands, pulse, resize, unsampled

SIZES, DATES = {"log_uniform": [1000, 100_000]}, {"log_uniform": [500, 50_000]}


def split(time, names, source):
    return {"time": time, "split": list(names), "from": source}


def study(samples, populations, models, priors, events=(), conditions=()):
    sizes = {name: f"N_{name}" for name in populations}
    return {
        "options": {
            "samples": dict.fromkeys(samples, 10),
            "populations": sizes,
            "events": [*events],
        },
        "priors": dict.fromkeys(sizes.values(), SIZES) | {"t": DATES} | priors,
        "conditions": list(conditions),
        "models": {name: {"options": options} for name, options in models.items()},
    }


def tree(first, second, third):
    inner = [split("t * x * y", [first, second], "v"), split("t * x", ["v", third], "u")]
    return {"events": [*inner, split("t", ["u", "d"], "root")]}


def founding(**keys):
    return {"events": [{"time": "t * x", **keys}, split("t", "ab", "root")]}


_RATE, _SHARE = {"log_uniform": [1e-5, 3e-4]}, {"uniform": [0.1, 0.9]}
STUDIES = {
    "pair": study(
        "ab",
        ["a", "b", "root"],
        {
            "isolation": {},
            "migration": {"migration": [{"between": ["a", "b"], "rate": "m"}]},
            "contact": {"migration": [{"between": ["a", "b"], "rate": "3 * m", "since": "x * t"}]},
        },
        {"m": _RATE, "x": {"uniform": [0.02, 0.3]}},
        [split("t", "ab", "root")],
    ),
    "size": study(
        "a",
        ["a"],
        {
            "constant": {},
            "decline": {"events": [{"time": "t / 3", "resize": "a", "size": "N_a * f"}]},
            "growth": {"events": [{"time": "t / 3", "resize": "a", "size": "N_a / f"}]},
        },
        {"f": {"log_uniform": [3, 30]}},
    ),
    "origin": study(
        "abc",
        ["a", "b", "c", "root"],
        {
            "from_a": founding(split="c", **{"from": "a"}),
            "from_b": founding(split="c", **{"from": "b"}),
            "admixed": founding(admixture="c", rate="r", **{"from": ["a", "b"]}),
        },
        {"x": {"uniform": [0.02, 0.8]}, "r": {"uniform": [0.15, 0.85]}},
    ),
    "tree": study(
        "abcd",
        ["a", "b", "c", "d", "u", "v", "root"],
        {"ab": tree("a", "b", "c"), "bc": tree("b", "c", "a")},
        {"x": _SHARE, "y": _SHARE},
    ),
}
#: The study, and those of its models that are compared.
QUESTIONS = {
    "flow": ("pair", ["isolation", "migration"]),
    "contact": ("pair", ["migration", "contact"]),
    "size": ("size", None),
    "origin": ("origin", None),
    "tree": ("tree", None),
}


class Case(NamedTuple):
    question: str
    model: str | None  # the right answer; None if the tree is not listed
    date: float | None  # the true `t`
    demography: msprime.Demography
    is_plain: bool = False  # just as the scenario is written
    closer: str = ""  # the two samples that an unlisted pulse joins


def pair(question, model, t, *changes, root=10_000, **sizes):
    """With `changes`, besides the flow that the model has."""
    is_plain = len(changes) == (model != "isolation")
    return Case(
        question, model, t, history("ab", [(t, "b", "a", root)], *changes, **sizes), is_plain
    )


def one(model, *changes, is_plain=False, a=10_000):
    return Case("size", model, None, history("a", (), *changes, a=a), is_plain)


def three(model, t, founded, share, *changes, closer="", **sizes):
    """`share` of c comes from a, and the rest from b."""
    splits = [(founded, "c", "b", sizes.get("b", 10_000)), (t, "b", "a", 10_000)]
    demography = history("abc", splits, pulse("c", "a", founded, share), *changes, **sizes)
    return Case("origin", model, t, demography, not changes, closer)


def four(model, joins, times, *changes, closer="", **sizes):
    """`joins` names the population that ends, and the one that it joins, at each of the `times`."""
    splits = [(t, *names, 10_000) for t, names in zip(times, joins.split(), strict=True)]
    demography = history("abcd", splits, *changes, **sizes)
    date = times[-1] if model else None
    return Case("tree", model, date, demography, bool(model) and not changes, closer)


def subdivided(t, count, migrants, apart):
    """Isolation, after an ancestor of several demes. If `apart`, b comes from another than a."""
    splits = [(t, "b", "a1" if apart else "a", 10_000 / count)]
    changes = [resize("a", t, 10_000 / count), islands("a", count, migrants, until=t)]
    return Case("flow", "isolation", t, history("ab", splits, *changes))


AB, BC = "ba ca da", "cb ba da"
TUNING = {
    "isolation": pair("flow", "isolation", 8000),
    "migration": pair("flow", "migration", 15_000, flow("ab", 5e-5, 15_000)),
    "contact": pair("contact", "contact", 25_000, flow("ab", 1.5e-4, 2500)),
    "ancestor grew": pair("flow", "isolation", 8000, resize("a", 12_000, 2000)),
    "ancestor shrank": pair("flow", "isolation", 8000, resize("a", 14_000, 50_000)),
    "donor": pair("flow", "isolation", 8000, unsampled("b", 40_000, 1500, 0.2)),
    "subdivided ancestor": subdivided(8000, 4, 1, apart=True),
    "both grew": pair(
        "contact",
        "migration",
        20_000,
        flow("ab", 5e-5, 20_000),
        resize("a", 2000, 6000),
        resize("b", 2000, 6000),
        a=50_000,
        b=50_000,
    ),
    "founders": pair(
        "contact", "migration", 15_000, flow("ab", 4e-5, 15_000), bottleneck("b", 14_999, 200, 100)
    ),
    "constant": one("constant", is_plain=True),
    "decline": one("decline", resize("a", 1500, 30_000), is_plain=True, a=3000),
    "ten islands": one("constant", islands("a", 10, 2), a=1500),
    "admixed": three("admixed", 10_000, 1000, 0.4),
    "from a": three("from_a", 10_000, 3000, 1),
    "from a, founders": three("from_a", 10_000, 3000, 1, bottleneck("c", 2999, 50, 50)),
    "listed tree": four("ab", AB, (2000, 5000, 10_000)),
    "listed tree, donor": four("ab", AB, (2000, 5000, 10_000), unsampled("b", 30_000, 500, 0.15)),
    "outgroup is a sister": four(None, "db ba ca", (2000, 5000, 10_000)),
    "third tree": four(None, "ca ba da", (2000, 5000, 10_000)),
    "d into b": four("ab", AB, (2000, 5000, 10_000), pulse("b", "d", 600, 1 / 3), closer="bd"),
    "c into a": four("ab", AB, (2000, 6000, 10_000), pulse("a", "c", 600, 1 / 3), closer="ac"),
    "two pairs": four(None, "ba dc ca", (3000, 4000, 11_000)),
    "a with c": four(None, "ca ba da", (1500, 4500, 12_000), c=5000),
    "a with d": four(None, "da ba ca", (4000, 8000, 15_000)),
    "d inside": four(None, "cb db ba", (2000, 6000, 13_000), b=15_000),
    "d into c": four("bc", BC, (3000, 7000, 15_000), pulse("c", "d", 1000, 1 / 3), closer="cd"),
    "a into d": four("ab", AB, (3000, 6000, 12_000), pulse("d", "a", 800, 1 / 3), closer="ad"),
    "a into b": four("bc", BC, (2500, 8000, 14_000), pulse("b", "a", 400, 1 / 3), closer="ab"),
    "b into c": four("ab", AB, (4000, 9000, 16_000), pulse("c", "b", 1200, 1 / 3), closer="bc"),
}
HELD_OUT = {
    "isolation, recent": pair("flow", "isolation", 3000, a=6000, b=20_000),
    "isolation, old": pair("flow", "isolation", 25_000, a=15_000, root=20_000),
    "migration": pair("flow", "migration", 20_000, flow("ab", 3e-5, 20_000), b=6000),
    "contact": pair("contact", "contact", 35_000, flow("ab", 1e-4, 2000), a=8000),
    "ancestor grew sixfold": pair("flow", "isolation", 5000, resize("a", 7000, 3000), root=18_000),
    "ancestor shrank fourfold": pair(
        "flow", "isolation", 12_000, resize("a", 20_000, 24_000), root=6000
    ),
    "ancestor's bottleneck": pair("flow", "isolation", 6000, bottleneck("a", 10_000, 1000, 800)),
    "ancestor grew, one daughter's bottleneck": pair(
        "flow", "isolation", 4000, resize("a", 6500, 4000), resize("b", 3000, 800), root=25_000
    ),
    "one grew gradually": pair("flow", "isolation", 7000, grow("b", 6999, 1000), b=40_000),
    "both grew gradually": pair(
        "flow",
        "isolation",
        10_000,
        grow("a", 5000, 5000),
        grow("b", 4000, 3000),
        a=60_000,
        b=45_000,
    ),
    "both declined": pair(
        "flow",
        "isolation",
        9000,
        resize("a", 400, 20_000),
        resize("b", 600, 15_000),
        a=2000,
        b=2500,
    ),
    "distant donor": pair("flow", "isolation", 6000, unsampled("a", 60_000, 800, 0.1)),
    "lasting flow from a donor": pair(
        "flow", "isolation", 10_000, unsampled("b", 30_000, 6000, 0.3, True)
    ),
    "both are islands": pair(
        "flow",
        "isolation",
        12_000,
        islands("a", 5, 4, 12_000),
        islands("b", 5, 4, 12_000),
        a=2000,
        b=2000,
    ),
    "subdivided ancestor, one deme": subdivided(7000, 5, 2, apart=False),
    "subdivided ancestor, two demes": subdivided(12_000, 2, 2, apart=True),
    "migration, ancestor grew": pair(
        "flow", "migration", 18_000, flow("ab", 2.5e-5, 18_000), resize("a", 24_000, 3000)
    ),
    "migration, both grew gradually": pair(
        "contact",
        "migration",
        25_000,
        flow("ab", 4e-5, 25_000),
        grow("a", 6000, 7000),
        grow("b", 6000, 5000),
        a=70_000,
        b=50_000,
    ),
    "migration, one grew from few": pair(
        "contact", "migration", 12_000, flow("ab", 3e-5, 12_000), grow("b", 11_999, 700), b=25_000
    ),
    "migration, recent bottleneck": pair(
        "contact", "migration", 20_000, flow("ab", 3e-5, 20_000), bottleneck("a", 1200, 300, 500)
    ),
    "contact, both grew": pair(
        "contact",
        "contact",
        30_000,
        flow("ab", 1e-4, 2500),
        resize("a", 8000, 5000),
        resize("b", 8000, 5000),
        a=20_000,
        b=20_000,
    ),
    "growth": one("growth", resize("a", 4000, 4000), is_plain=True, a=40_000),
    "gradual growth": one("growth", grow("a", 6000, 3000), a=50_000),
    "twenty islands": one("constant", islands("a", 20, 5), a=800),
    "stepping stones": one("constant", islands("a", 7, 4, chain=True), a=2000),
    "constant, donor": one("constant", unsampled("a", 35_000, 2000, 0.15)),
    "admixed": three("admixed", 14_000, 1500, 0.65, c=6000),
    "from b": three("from_b", 8000, 2000, 0, a=20_000),
    "admixed, then grew": three("admixed", 9000, 1200, 0.3, grow("c", 1199, 1500), c=30_000),
    "from b, donor": three("from_b", 12_000, 3000, 0, unsampled("c", 35_000, 1000, 0.12)),
    "from a, ancestor shrank": three("from_a", 6000, 1500, 1, resize("a", 11_000, 40_000)),
    "c is the outgroup": Case(
        "origin", None, None, history("abc", [(3000, "b", "a", 10_000), (9000, "c", "a", 10_000)])
    ),
    "listed tree": four("bc", BC, (3000, 7000, 16_000), b=5000, d=20_000),
    "listed tree, shallow": four("ab", AB, (900, 2200, 5000), a=6000),
    "listed tree, all grew": four(
        "bc",
        BC,
        (2500, 6000, 12_000),
        *(grow(name, 2000, 5000) for name in "abcd"),
        **dict.fromkeys("abcd", 40_000),
    ),
    "listed tree, founders and a donor": four(
        "ab",
        AB,
        (3000, 8000, 14_000),
        bottleneck("b", 2999, 100, 150),
        unsampled("d", 45_000, 3000, 0.2),
    ),
}
# Every tree of four samples that is not listed, and every pulse between two that are not sisters.
HELD_OUT |= {
    f"tree {joins}": four(None, joins, (3500, 7500, 15_000), a=12_000, d=8000)
    for joins in (
        *(f"{b}{a} {c}{a} {d}{a}" for a, b, c, d in permutations("abcd") if a < b),
        *("ba dc ca", "ca db ba", "da cb ba"),
    )
    if joins not in (AB, "cb ab db")
} | {
    f"pulse from {donor} into {name}": four(
        "ab",
        AB,
        (3500, 7500, 15_000),
        pulse(name, donor, 900, 1 / 3),
        closer="".join(sorted(name + donor)),
        a=12_000,
        d=8000,
    )
    for name, donor in permutations("abcd", 2)
    if {name, donor} != {"a", "b"}
}
