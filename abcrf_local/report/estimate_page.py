"""`report.html` for parameter estimates."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from abcrf_local.inference.estimation.estimates import Estimates, Marginal
from abcrf_local.inference.estimation.samples import WeightedSample
from abcrf_local.inference.versions import versions
from abcrf_local.report.charts import BLUE, GREY, Chart, look, short, write_page
from abcrf_local.report.wording import remark

N_DETAILED = 4
_N_MISFITS, _MAX_PAIRED, _PAIRED_DRAWS = 10, 6, 1000


def write_estimate_report(folder: Path, estimates: Estimates, result: dict[str, Any]) -> None:
    names, first_model = (
        estimates.observations.names[:N_DETAILED],
        next(iter(estimates.model_weights)),
    )
    priors = (estimates.metadata.get("priors") or {}).get(first_model, {})
    logged = {
        name: _is_logarithmic(marginal.prior, priors.get(name, {}).get("log"))
        for name, marginal in estimates.marginals.items()
        if marginal.accuracy
    }
    charts = [
        _density_chart(number, name, marginal, names, logged[name])
        for number, (name, marginal) in enumerate(estimates.marginals.items())
        if name in logged
    ]
    paired = [n for n in logged if n not in estimates.nuisance and not n.endswith("(years)")]
    # Ratios come first, and where there are some the absolute values only repeat the prior.
    paired = [n for n in paired if n not in estimates.set_by_prior][:_MAX_PAIRED]
    pairs = [_pairs_chart(estimates, {n: logged[n] for n in paired})] if len(paired) > 1 else []
    misfits = [
        sorted(rows, key=lambda row: -abs(row[-1] - 0.5))[:_N_MISFITS]
        for rows in estimates.predictive_rows()[:N_DETAILED]
    ]
    write_page(
        folder,
        "estimate.html",
        {"densities": charts, "pairs": pairs},
        result=result,
        n_detailed=N_DETAILED,
        misfits=misfits,
        remarks={name: remark(result, name) for name in estimates.marginals},
        settings={key: str(value) for key, value in vars(estimates.settings).items() if value},
        versions=versions(),
        table=estimates.metadata,
    )


def _is_logarithmic(prior: np.ndarray, stated: bool | None) -> bool:
    """An expression, or a parameter of an imported table, is judged by its values."""
    return bool(
        prior.min() > 0 and (np.median(prior) < 0.15 * prior.max() if stated is None else stated)
    )


def _pairs_chart(estimates: Estimates, logged: dict[str, bool]) -> Chart:
    names = list(logged)
    draws = np.column_stack([estimates.draws[name][0, :_PAIRED_DRAWS] for name in names])
    shown = np.where(list(logged.values()), np.log10(draws.clip(1e-300)), draws)
    labels = [f"log₁₀\n{short(n, 12)}" if logged[n] else short(n, 12) for n in names]

    def draw(axes: Axes) -> None:
        figure, size = axes.figure, len(names) - 1
        axes.remove()
        for row, column in np.transpose(np.tril_indices(size)).tolist():
            cell = figure.add_subplot(size, size, row * size + column + 1)
            points = shown[:, column], shown[:, row + 1]
            cell.plot(
                *points, ls="", marker="o", ms=1.5, mew=0, alpha=0.5, color=BLUE, rasterized=True
            )
            cell.locator_params(nbins=2)
            cell.tick_params(labelsize=7, labelleft=column == 0, labelbottom=row == size - 1)
            cell.set_xlabel(labels[column] * (row == size - 1), size=8)
            cell.set_ylabel(labels[row + 1] * (column == 0), size=8)

    caption = (
        f"Joint draws for {estimates.observations.names[0]}. Along a ridge, the data fix a "
        "combination of two parameters better than either alone."
    )
    return Chart("pairs", "Pairs", caption, names, draws.tolist(), draw, 4.8)


def _density(sample: WeightedSample, grid: np.ndarray) -> np.ndarray:
    """A Gaussian kernel estimate, reflected at the ends of the grid, where the prior ends."""
    distinct = np.bincount(np.unique(sample.values, return_inverse=True)[1], sample.weights)
    bandwidth = max(1.06 * sample.sd * (distinct**2).sum() ** 0.2, grid[1] - grid[0])
    weights, edges = np.histogram(
        sample.values, len(grid), (grid[0], grid[-1]), weights=sample.weights
    )
    centres = (edges[:-1] + edges[1:]) / 2
    images = np.concatenate([centres, 2 * grid[0] - centres, 2 * grid[-1] - centres])
    kernels = np.exp(-(((grid[:, None] - images) / bandwidth) ** 2) / 2)
    return kernels @ np.tile(weights, 3) / (bandwidth * np.sqrt(2 * np.pi))


def _density_chart(
    number: int, name: str, marginal: Marginal, observations: tuple[str, ...], logged: bool
) -> Chart:
    prior = marginal.prior
    scale = np.log10 if logged else np.asarray
    grid = np.linspace(scale(prior.min()), scale(prior.max()), 300)
    samples = [
        WeightedSample.of(prior),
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
