"""A drawing of a demographic scenario."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes

from abcrf_local.config.expressions import parse_expression
from abcrf_local.report.charts import BLUE, GREY, ORANGE, Chart, short

_ORIGINS = ("split", "admixture")


def _evaluate(time: str, model: str, medians: Mapping[str, float]) -> float:
    """A parameter's name, such as `t-split`, need not be one that an expression can hold."""
    for name in sorted(medians, key=len, reverse=True):
        if not name.isidentifier():
            time = time.replace(name, f"({medians[name]!r})")
    return float(parse_expression(time, model)(medians))


def scenario_chart(
    number: int, model: str, scenario: Mapping[str, Any], medians: Mapping[str, float]
) -> Chart:
    """Events are evenly spaced, in the order that the parameters' medians give."""
    populations, events = scenario["populations"], scenario["events"]
    when = {text: _evaluate(text, model, medians) for text in {str(e["time"]) for e in events}}
    times = [
        "0",
        *sorted((text for text in when if when[text] > 0), key=lambda text: (when[text], text)),
    ]
    column = {population["name"]: x for x, population in enumerate(populations)}

    def level(event: Mapping[str, Any]) -> int:
        return times.index(str(event["time"])) if str(event["time"]) in times else 0

    def draw(axes: Axes) -> None:
        for name, x in column.items():
            born = [level(e) for e in events if e["kind"] in _ORIGINS and e["population"] == name]
            gives = [level(e) for e in events if name in e["sources"]]
            sampled = populations[x]["sampled"]
            bottom = 0 if sampled else min(gives, default=0)
            axes.plot(
                [x, x],
                [bottom, max(born, default=len(times) - 0.4)],
                lw=7,
                color=BLUE if sampled else GREY,
                solid_capstyle="butt",
            )
        for event in events:
            x, y, label = column[event["population"]], level(event), short(event.get("label") or "")
            colour = {"split": "black", "admixture": ORANGE}.get(event["kind"], GREY)
            flows = event["kind"] == "migration"
            arrow = {"arrowstyle": "->", "color": colour, "ls": "--" if flows else "-", "lw": 1.4}
            for rank, source in enumerate(event["sources"]):
                # Arrows that would overlap start at different heights, each from a dot.
                start = column[source]
                height = y + flows * (0.3 if start < x else 0.6)
                tail = height + (rank - (len(event["sources"]) - 1) / 2) * 0.5
                axes.annotate("", (x, height), (start, tail), arrowprops=arrow)
                axes.plot(start, tail, marker="o", ms=9, color=colour, mec="white")
                if rank == 0:
                    beside, side = (start + 0.15, "left") if start < x else (start - 0.15, "right")
                    axes.text(beside, tail + 0.05, label, ha=side, va="bottom", size=10)
            if not event["sources"]:
                axes.plot(x, y, marker="_", ms=16, mew=2, color="black")
                axes.annotate(label, (x, y), (7, 3), textcoords="offset points", size=9)
        crowded = sum(len(short(name, 14)) + 2 for name in column) > 44
        axes.set_xticks(
            range(len(column)), [short(name, 14) for name in column], rotation=60 * crowded
        )
        axes.set_yticks(range(len(times)), map(short, times))
        axes.set(
            xlim=(-0.5, len(column) - 0.3), ylim=(0, len(times) - 0.3), ylabel="generations ago"
        )

    rows = (
        [e["kind"], str(e["time"]), e["population"], ",".join(e["sources"]), e.get("label") or ""]
        for e in events
    )
    header = ["kind", "time", "population", "sources", "label"]
    return Chart(
        f"scenario-{number + 1}",
        f"Model {model}",
        "",
        header,
        rows,
        draw,
        min(2.2 + 0.25 * len(times), 7),
    )
