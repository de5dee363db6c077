"""The figures of a model choice."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from abcrf_local.inference.choice.explanation import View
from abcrf_local.inference.choice.fitting import HeldOut
from abcrf_local.report.charts import BLUE, GREY, ORANGE, Chart, look, short

_TOP = 20
_MAX_STARS = 100  # more observations would hide the simulations


def view_chart(
    kind: str, view: View, names: Sequence[str], observation_names: Sequence[str]
) -> Chart:
    is_line, few = view.simulations.shape[1] == 1, len(observation_names) <= 5
    legend_columns = int(np.clip(44 // (max(len(short(name)) for name in names) + 5), 1, 5))

    def draw(axes: Axes) -> None:
        handles = []
        edges = np.histogram_bin_edges(view.simulations[:, 0], 35)
        for number in range(len(names)):
            points, style = view.simulations[view.groups == number].T, look(number)
            if is_line:
                axes.stairs(
                    np.histogram(points[0], edges)[0],
                    edges,
                    color=style["color"],
                    fill=True,
                    alpha=0.45,
                )
            else:
                axes.plot(*points, ls="", ms=3, mew=0, alpha=0.55, rasterized=True, **style)
            handles += axes.plot([], [], ls="", **style)
        heights = (
            np.full(len(observation_names), axes.get_ylim()[1] / 20)
            if is_line
            else view.observations[:, 1]
        )
        star: dict = {
            "marker": "*",
            "ms": 16 if few else 6,
            "mec": "white",
            "mew": 0.8 if few else 0.2,
        }
        handles += axes.plot(
            view.observations[:_MAX_STARS, 0], heights[:_MAX_STARS], ls="", color="black", **star
        )
        if few and len(observation_names) > 1:
            for name, x, y in zip(observation_names, view.observations[:, 0], heights, strict=True):
                box = {"fc": "white", "ec": "none", "alpha": 0.7, "pad": 1}
                axes.annotate(short(name), (x, y), (7, 7), textcoords="offset points", bbox=box)
        axes.set(xlabel=f"{kind} axis 1", ylabel="simulations" if is_line else f"{kind} axis 2")
        labels = [
            *map(short, names),
            "observed" + f" (first {_MAX_STARS})" * (len(heights) > _MAX_STARS),
        ]
        axes.figure.legend(
            handles,
            labels,
            loc="outside lower center",
            ncols=legend_columns,
            columnspacing=1,
            handletextpad=0.1,
        )

    captions = {
        "LDA": (
            "The directions that best separate the models by straight lines. Models that overlap "
            "here may still differ in other ways."
        ),
        "PCA": (
            "The directions in which the statistics vary most. The observation should lie within "
            "the cloud."
        ),
    }
    rows = [
        *(
            ["simulation", names[a], *point]
            for a, point in zip(view.groups, view.simulations.tolist(), strict=True)
        ),
        *(
            ["observation", name, *point]
            for name, point in zip(observation_names, view.observations.tolist(), strict=True)
        ),
    ]
    header = ["kind", "name", *(f"axis_{i + 1}" for i in range(view.simulations.shape[1]))]
    height = 3.4 + 0.22 * -(-(len(names) + 1) // legend_columns)
    return Chart(
        kind.lower(), f"Among the simulations: {kind}", captions[kind], header, rows, draw, height
    )


def confusion_chart(confusion: np.ndarray, names: Sequence[str]) -> Chart:
    shares = confusion / confusion.sum(axis=1, keepdims=True)

    def draw(axes: Axes) -> None:
        ticks, labels = range(len(names)), [short(name, 16) for name in names]
        axes.pcolormesh(ticks, ticks, shares, cmap="Blues", vmin=0, vmax=1)
        size = min(10, 130 / len(names))
        for (true, chosen), share in np.ndenumerate(shares) if len(names) <= 25 else ():
            if share >= 0.005 or len(names) <= 8:
                colour = "white" if share > 0.55 else "black"
                axes.text(
                    chosen,
                    true,
                    f"{100 * share:.0f}",
                    ha="center",
                    va="center",
                    color=colour,
                    size=size,
                    in_layout=False,
                )
        upright = sum(map(len, labels)) + len(labels) > 36
        axes.set_xticks(ticks, labels, rotation=90 * upright, size=size + 1)
        axes.set_yticks(ticks, labels, size=size + 1)
        axes.set(xlabel="chosen", ylabel="true", ylim=(len(names) - 0.5, -0.5))

    rows = ([name, *counts] for name, counts in zip(names, confusion.tolist(), strict=True))
    caption = (
        "Of the held-out simulations of each true model, the percentage assigned to each model."
    )
    return Chart(
        "confusion",
        "Confusion matrix",
        caption,
        ["true", *names],
        rows,
        draw,
        3.4 + 0.06 * min(len(names), 25),
    )


def calibration_chart(held_out: HeldOut) -> Chart:
    weight, claimed, right = held_out.scores.calibration.T
    noise = 2 * np.sqrt(claimed * (1 - claimed) / (weight * held_out.scores.n_rows))

    def draw(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], color=GREY, ls="--", lw=1)
        axes.errorbar(claimed, right, noise, color=BLUE, marker="o", ms=4, ls="")
        axes.set(
            xlabel="probability given to the chosen model",
            ylabel="share of right choices",
            xlim=(0, 1.02),
            ylim=(0, 1.02),
        )

    caption = (
        "Probabilities can be taken at face value where the points lie on the diagonal (bars: "
        "two standard errors). "
        f"The mean gap is {held_out.scores.calibration_error:.3f}."
    )
    return Chart(
        "calibration",
        "Calibration",
        caption,
        ["weight", "probability", "share_right"],
        held_out.scores.calibration.tolist(),
        draw,
    )


def _error_axes(axes: Axes, counts: Sequence[int], label: str) -> None:
    axes.set(xscale="log", xlabel=label, ylabel="error, %")
    axes.set_ylim(0, max(1.15 * axes.get_ylim()[1], 1))
    axes.set_xticks(counts, [f"{count:,}" for count in counts])
    axes.xaxis.set_minor_locator(NullLocator())


def trees_chart(held_out: HeldOut) -> Chart:
    curves = {"posterior": held_out.errors} | (
        {"votes": held_out.vote_errors} if held_out.vote_errors else {}
    )

    def draw(axes: Axes) -> None:
        for number, (name, errors) in enumerate(curves.items()):
            axes.plot(held_out.tree_counts, 100 * np.array(errors), label=name, **look(number))
        _error_axes(axes, held_out.tree_counts, "trees")
        axes.legend(loc="lower left")

    rows = zip(held_out.tree_counts, *curves.values(), strict=True)
    caption = "If the curve is still falling at its right end, fit with a larger --n-trees."
    return Chart("trees", "Error against trees", caption, ["n_trees", *curves], rows, draw)


def table_size_chart(curve: list[tuple[int, float, float]]) -> Chart:
    sizes, errors, spreads = map(np.array, zip(*curve, strict=True))

    def draw(axes: Axes) -> None:
        axes.errorbar(sizes, 100 * errors, 200 * spreads, **look(0))
        _error_axes(axes, sizes.tolist(), "simulations")

    caption = "The table is too small to fit parts of it; simulate more."
    if len(curve) > 1:
        gain = errors[-2] - errors[-1]
        outlook = (
            "would probably help"
            if gain > np.hypot(*spreads[-2:])
            else "would probably change little"
        )
        caption = (
            f"From {sizes[-2]:,} to {sizes[-1]:,} rows the error went from {errors[-2]:.1%} to "
            f"{errors[-1]:.1%}, "
            f"so more simulations {outlook}. Bars: two standard errors."
        )
    return Chart(
        "table-size",
        "Error against table size",
        caption,
        ["rows", "prior_error", "standard_error"],
        curve,
        draw,
    )


def importance_chart(
    name: str, title: str, caption: str, real: np.ndarray, noise: np.ndarray, names: Sequence[str]
) -> Chart:
    order = np.argsort(-real, kind="stable")
    shown = order[:_TOP]

    def draw(axes: Axes) -> None:
        axes.barh(range(len(shown)), 100 * real[shown], color=BLUE)
        axes.set_yticks(range(len(shown)), [short(names[j]) for j in shown], size=9)
        axes.set(xlabel="share of the fall in impurity, %", ylim=(len(shown) - 0.4, -0.6))
        if len(noise):
            axes.axvline(100 * noise.max(), color=ORANGE, ls="--")

    if len(noise):
        caption += (
            f" The dashed line is the best of {len(noise)} added noise statistics; "
            f"{(real > noise.max()).sum():,} of {len(real):,} pass it."
        )
    rows = [
        *([names[j], float(real[j])] for j in order),
        *(["(added noise)", share] for share in noise.tolist()),
    ]
    return Chart(
        name, title, caption, ["statistic", "importance"], rows, draw, 0.9 + 0.19 * len(shown)
    )
