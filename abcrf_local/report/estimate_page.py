"""`report.html` for parameter estimates."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from abcrf_local.inference.estimation.estimates import Estimates
from abcrf_local.inference.estimation.forests import Marginal
from abcrf_local.inference.estimation.samples import WeightedSample
from abcrf_local.inference.versions import versions
from abcrf_local.report.charts import GREY, Chart, look, short, write_page

N_DETAILED = 4
_N_MISFITS = 10


def write_estimate_report(folder: Path, estimates: Estimates) -> None:
    priors = (estimates.metadata.get("priors") or {}).get(estimates.model, {})
    names = estimates.observations.names[:N_DETAILED]
    charts = [
        _density_chart(number, name, marginal, names, priors.get(name, {}).get("log"))
        for number, (name, marginal) in enumerate(estimates.marginals.items())
        if marginal.accuracy
    ]
    misfits = [
        sorted(rows, key=lambda row: -abs(row[-1] - 0.5))[:_N_MISFITS]
        for rows in estimates.predictive_rows()[:N_DETAILED]
    ]
    write_page(
        folder,
        "estimate.html",
        {"densities": charts},
        result=estimates.to_json(),
        n_detailed=N_DETAILED,
        misfits=misfits,
        settings={key: str(value) for key, value in vars(estimates.settings).items() if value},
        versions=versions(),
        table=estimates.metadata,
    )


def _density(sample: WeightedSample, grid: np.ndarray) -> np.ndarray:
    """A Gaussian kernel estimate, reflected at the ends of the grid, where the prior ends."""
    bandwidth = max(1.06 * sample.sd * (sample.weights**2).sum() ** 0.2, grid[1] - grid[0])
    weights, edges = np.histogram(
        sample.values, len(grid), (grid[0], grid[-1]), weights=sample.weights
    )
    centres = (edges[:-1] + edges[1:]) / 2
    images = np.concatenate([centres, 2 * grid[0] - centres, 2 * grid[-1] - centres])
    kernels = np.exp(-(((grid[:, None] - images) / bandwidth) ** 2) / 2)
    return kernels @ np.tile(weights, 3) / (bandwidth * np.sqrt(2 * np.pi))


def _density_chart(
    number: int, name: str, marginal: Marginal, observations: tuple[str, ...], logged: bool | None
) -> Chart:
    prior = marginal.prior
    if logged is None:  # an expression, or an imported table: judge by the values
        logged = prior.min() > 0 and np.median(prior) < 0.15 * prior.max()
    logged = logged and prior.min() > 0  # rounding can give zeros
    scale = np.log10 if logged else np.asarray
    grid = np.linspace(scale(prior.min()), scale(prior.max()), 300)
    samples = [
        WeightedSample.of(prior, np.ones(len(prior))),
        *marginal.posteriors[: len(observations)],
    ]
    densities = [
        _density(WeightedSample(scale(sample.values), sample.weights), grid) for sample in samples
    ]
    values = 10**grid if logged else grid

    def draw(axes: Axes) -> None:
        handles: list = [axes.fill_between(values, densities[0], color=GREY, alpha=0.35, lw=0)]
        for i, density in enumerate(densities[1:]):
            handles += axes.plot(
                values, density, color=look(i)["color"], ls=["-", "--", "-.", ":"][i]
            )
        axes.set(xlabel=short(name, 40), ylabel="density", yticks=[], ylim=(0, None))
        if logged:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
        axes.legend(handles, ["prior", *map(short, observations)], fontsize=9)

    unit = "per unit of log10" if logged else "per unit"
    rows = np.column_stack([values, *densities]).tolist()
    return Chart(
        f"density-{number + 1}", name, "", [name, f"prior ({unit})", *observations], rows, draw, 2.6
    )
