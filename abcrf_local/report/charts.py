"""A figure with the numbers behind it, and the page that holds figures."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from abcrf_local.report import files, wording
from abcrf_local.tables.atomic import write_text
from abcrf_local.tables.text.delimited import write_tsv

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#8A8F98"
_COLOURS = (BLUE, "#E69F00", "#009E73", "#CC79A7", "#56B4E9", ORANGE, "#8C8220")
_MARKERS = "o^sDvP"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "abclocal",
    "text.parse_math": False,  # a dollar sign in a name is text
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    caption: str
    header: Sequence[str]
    rows: Iterable[Iterable[object]]
    draw: Callable[[Axes], object]
    height: float = 3.4  # inches


def look(number: int) -> dict[str, Any]:
    """A colour and a marker of its own for each of the first 42 models."""
    return {"color": _COLOURS[number % len(_COLOURS)], "marker": _MARKERS[number % len(_MARKERS)]}


def short(name: str, most: int = 22) -> str:
    """Shorten in the middle, since long names often differ at the end."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[-((most - 1) // 2) :]}"


def _save(folder: Path, chart: Chart) -> dict[str, str]:
    """Write the SVG and the TSV; return what the page needs."""
    text = io.StringIO()
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(4.8, chart.height), layout="constrained")
        chart.draw(figure.subplots())
        figure.savefig(text, format="svg", dpi=170, metadata={"Date": None})
    stem = folder / files.FIGURES / f"{files.FIGURE_PREFIX}{chart.name}"
    write_text(stem.with_suffix(".svg"), text.getvalue())
    write_tsv(stem.with_suffix(".tsv"), chart.header, chart.rows)
    source = "data:image/svg+xml;base64," + base64.b64encode(text.getvalue().encode()).decode()
    return {"title": chart.title, "caption": chart.caption, "source": source}


def write_page(folder: Path, template: str, charts: dict[str, list[Chart]], **content: Any) -> None:
    """Fill a template. Each list of charts reaches it, saved, as `figures[key]`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("abcrf_local.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "probability": wording.probability,
        "interval": wording.interval,
        "bayes_factor": wording.bayes_factor,
        "number": wording.number,
        "percent": wording.percent,
        "verdict": wording.verdict_sentence,
        "count": "{:,}".format,
    }
    figures = {key: [_save(folder, chart) for chart in group] for key, group in charts.items()}
    write_text(
        folder / files.REPORT, environment.get_template(template).render(figures=figures, **content)
    )
