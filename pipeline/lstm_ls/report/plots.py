"""The report's plots, as SVG. Each is one panel that a phone shows at full size."""

import io
import math
import warnings
from collections import defaultdict
from functools import partial
from statistics import fmean

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lstm_ls.report.comparison import METRIC_NAMES, Comparison
from lstm_ls.scoring.statistics import METRICS

STYLE = {
    "svg.fonttype": "none",  # the browser's fonts know more scripts
    "svg.hashsalt": "lstm-ls",
    "text.parse_math": False,  # a name with $ in it is text
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
WIDTH = 3.8  # inches, which are 365 pixels
NAME_CHARACTERS = 40
TICKS = 5  # the most gaps between them on an axis
CURVES = {
    "loss": "Training loss",
    "validation_loss": "Validation loss",
    "validation_cider": "Validation CIDEr",
}


def colour(number: int) -> str:
    """Return the colour of a system: ten strong colours come first, then their pale versions."""
    return to_hex(matplotlib.colormaps["tab20"](2 * number % 20 + number // 10 % 2))


def curve_names(comparison: Comparison) -> dict[int, list[str]]:
    """Return the systems' names by the number of their colour. Those that share trainings share curves."""
    trainings = [system.trainings for system in comparison.systems]
    names: dict[int, list[str]] = {}
    for system in comparison.systems:
        if any(training["epochs"] for training in system.trainings):
            names.setdefault(trainings.index(system.trainings), []).append(system.name)
    return names


@matplotlib.rc_context(STYLE)  # type: ignore[arg-type]
def training_curves(comparison: Comparison) -> dict[str, str]:
    """Return the training curves by title: a line for each seed and fold, with a dot at the kept epoch."""
    firsts = [epoch for system in comparison.systems for epoch in system.trainings[0]["epochs"][:1]]
    plots = {}
    for key in (key for key in CURVES if any(key in epoch for epoch in firsts)):
        axes = _panel(CURVES[key], 2.6)
        for number in curve_names(comparison):
            for training in comparison.systems[number].trainings:
                values = [epoch.get(key) for epoch in training["epochs"]]
                kept = [training["best_epoch"] - 1][: len(values)]
                epochs = range(1, len(values) + 1)
                axes.plot(epochs, values, "o-", color=colour(number), markevery=kept, lw=1.3, ms=5)
        axes.set_xlabel("Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(TICKS, integer=True, min_n_ticks=1))
        if key != "validation_cider" and max(map(abs, axes.get_ylim())) > 500:
            # Eq. 11 alone falls without end, and would flatten the rest.
            axes.set_yscale("symlog", linthresh=10)
            axes.autoscale_view()
            axes.yaxis.get_major_locator().set_params(numticks=TICKS)  # type: ignore[call-arg]
            axes.yaxis.set_major_formatter("{x:g}")
        plots[CURVES[key]] = _svg(axes)
    return plots


@matplotlib.rc_context(STYLE)  # type: ignore[arg-type]
def study_plots(comparison: Comparison) -> dict[str, str]:
    """Return plots by title: each difference from the control with its interval, and each seed's score."""
    plots = {}
    for metric in METRICS if comparison.differences else ():
        axes = _rows(title := f"Δ {METRIC_NAMES[metric]}, with its 95% interval", comparison, metric)
        axes.axvline(0, color="lightgrey", lw=1, zorder=0)
        for row, system in enumerate(comparison.systems):
            if found := comparison.differences.get(system.name, {}).get(metric):
                points = [round(one, 2) for one in (found.low, found.value, found.high)]
                axes.plot(points, [row] * 3, "o-", color=colour(row), markevery=[1])
            elif system is comparison.control:
                axes.plot(0, row, "o", color=colour(row))
        plots[title] = _svg(axes)
    for metric in METRICS if plots and any(len(one.seed_scores) > 1 for one in comparison.systems) else ():
        axes = _rows(title := f"{METRIC_NAMES[metric]} of each seed", comparison)
        for row, system in enumerate(comparison.systems):
            points = [round(one, 2) for one in system.by_seed(metric)]
            axes.plot(points, [row] * len(points), "o", color=colour(row), alpha=0.7)
        plots[title] = _svg(axes)
    return plots


@matplotlib.rc_context(STYLE)  # type: ignore[arg-type]
def learning_curve(comparison: Comparison) -> str:
    """Plot CIDEr by training clips. Rows whose names differ only after the last comma make a line."""
    lines = defaultdict(list)
    for system in sorted(comparison.systems, key=lambda system: system.training_clips):
        point = system.training_clips, fmean(system.by_seed("cider"))
        lines[system.name.rpartition(",")[0] if system.training_clips else system.name].append(point)
    axes, drawn = _panel("", 2.8 + 0.22 * len(lines)), []
    for points in lines.values():
        if points[0][0]:
            drawn += axes.plot(*zip(*points, strict=True), "o-", ms=4)
        else:
            drawn.append(axes.axhline(points[0][1], color="grey", ls="--"))
    axes.set(xscale="log", xlabel="Training clips", ylabel="CIDEr", ylim=(0, None))
    left, right = axes.get_xlim()
    counts: list[int] = []
    for count in sorted({system.training_clips for system in comparison.systems} - {0}, reverse=True):
        if not counts or math.log(counts[0] / count) > math.log(right / left) / TICKS:
            counts.insert(0, count)
    axes.set_xticks(counts, [f"{count:,}" for count in counts])
    axes.minorticks_off()
    names = [_short(name or "trained") for name in lines]
    axes.figure.legend(drawn, names, loc="outside lower left", frameon=False)
    return _svg(axes)


def _panel(title: str, height: float) -> Axes:
    axes = Figure((WIDTH, height), layout="constrained").subplots()
    axes.set_title(title, loc="left")
    axes.locator_params(nbins=TICKS - 1)
    return axes


def _rows(title: str, comparison: Comparison, judged: str | None = None) -> Axes:
    """Return a panel with a row for each system, and with its verdict on the metric `judged`, if any.

    The words go above their rows, where they take no width.
    """
    axes = _panel(title, 0.7 + (0.62 if judged else 0.42) * len(comparison.systems))
    axes.set(yticks=[], ylim=(len(comparison.systems) - 0.7, -0.85))
    axes.spines["left"].set_visible(False)
    write = partial(axes.text, 0, transform=axes.get_yaxis_transform(), in_layout=False)
    for row, system in enumerate(comparison.systems):
        write(row - (0.47 if judged else 0.25), _short(system.name))
        if judged:
            words = comparison.verdicts.get(system.name, {judged: "the control"}).get(judged, "no interval")
            write(row - 0.17, words, color="dimgrey")
    return axes


def _short(name: str) -> str:
    half = NAME_CHARACTERS // 2
    return name if len(name) <= NAME_CHARACTERS else f"{name[: half - 1]}…{name[-half:]}"


def _svg(axes: Axes) -> str:
    text, figure = io.StringIO(), axes.get_figure(root=True)
    assert figure
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(text, format="svg", transparent=True, metadata={"Date": None})
    return text.getvalue()
