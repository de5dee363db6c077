"""The figures of parameter estimates."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from abcrf_local.inference.estimation.estimates import Estimates, Marginal
from abcrf_local.inference.estimation.samples import WeightedSample
from abcrf_local.report.charts import BLUE, GREY, Chart, Legend, look, short
from abcrf_local.report.wording import number

_PAIRED_DRAWS = 1000


def pairs_chart(estimates: Estimates, logged: dict[str, bool]) -> Chart:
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
            cell.ticklabel_format(scilimits=(-3, 6), useOffset=False)
            cell.set_xlabel(labels[column] * (row == size - 1), size=8)
            cell.set_ylabel(labels[row + 1] * (column == 0), size=8)

    caption = (
        f"Joint draws for {estimates.observations.names[0]}. Along a ridge, the data fix a "
        "combination of two parameters better than either alone."
    )
    return Chart("posterior-pairs", "Pairs", caption, names, draws.tolist(), draw, 4.8)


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


def density_chart(
    name: str, unit: str, marginal: Marginal, observations: tuple[str, ...], logged: bool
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
    legend = Legend(["prior", *(observations if len(observations) > 1 else ["posterior"])])

    def draw(axes: Axes) -> None:
        handles: list = [axes.fill_between(values, densities[0], color=GREY, alpha=0.35, lw=0)]
        step = 0.05 * max(map(np.max, densities))
        for i, (density, sample) in enumerate(zip(densities[1:], samples[1:], strict=True)):
            colour, y = look(i)["color"], -step * (i + 1)
            handles += axes.plot(values, density, color=colour, ls=["-", "--", "-.", ":"][i])
            ends = sample.quantiles(np.array([0.05, 0.5, 0.95]))
            axes.plot(ends, [y] * 3, color=colour, lw=2, marker="o", ms=5, markevery=[1])
        has_unit = unit and not name.endswith(f"({unit})")
        label = short(name, 30) + f" ({unit})" * bool(has_unit)
        axes.set(xlabel=label, ylabel="density", yticks=[], ylim=(-step * len(samples), None))
        axes.set_xscale("log" if logged else "linear")
        decades = grid[-1] - grid[0] if logged else 0
        subs = (1,) if decades > 2 else (1, 3)
        ticks = LogLocator(subs=subs, numticks=6) if decades > 1 else MaxNLocator(4)
        axes.xaxis.set(major_locator=ticks, minor_locator=NullLocator())
        axes.xaxis.set_major_formatter(lambda x, _: f"{x:,.6g}" if abs(x) < 1e6 else number(x))
        legend.draw(axes, handles)

    per = "per unit of log10" if logged else "per unit"
    rows = np.column_stack([values, *densities]).tolist()
    header = [name, f"prior ({per})", *observations]
    return Chart(f"posterior-{name}", name, "", header, rows, draw, 2.3 + legend.height, 4.2)
