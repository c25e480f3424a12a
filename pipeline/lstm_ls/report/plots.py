"""The report's plots, as SVG."""

import io
import warnings
from collections import defaultdict
from statistics import fmean

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from lstm_ls.report.comparison import METRIC_NAMES, Comparison
from lstm_ls.scoring.statistics import METRICS

STYLE = {
    "svg.fonttype": "none",  # the browser's fonts know more scripts
    "svg.hashsalt": "lstm-ls",
    "text.parse_math": False,  # a name with $ in it is text
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
CURVES = {
    "loss": "Training loss",
    "validation_loss": "Validation loss",
    "validation_cider": "Validation CIDEr",
}


@matplotlib.rc_context(STYLE)  # type: ignore[arg-type]
def training_curves(comparison: Comparison) -> str:
    """A line for each seed and fold, with a dot at the epoch that was kept."""
    firsts = [epoch for system in comparison.systems for epoch in system.trainings[0]["epochs"][:1]]
    if not (curves := [key for key in CURVES if any(key in epoch for epoch in firsts)]):
        return ""
    figure = Figure((11, 2.8), layout="constrained")
    for key, axes in zip(curves, figure.subplots(1, len(curves), squeeze=False)[0], strict=True):
        for number, system in enumerate(comparison.systems):
            for training in system.trainings:
                values = [epoch.get(key) for epoch in training["epochs"]]
                kept = [training["best_epoch"] - 1][: len(values)]
                axes.plot(range(1, len(values) + 1), values, f"C{number % 10}o-", markevery=kept, lw=1, ms=4)
        axes.set(title=CURVES[key], xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if key != "validation_cider" and max(map(abs, axes.get_ylim())) > 500:
            axes.set_yscale("symlog")  # Eq. 11 alone falls without end, and would flatten the rest
            axes.yaxis.set_major_formatter("{x:g}")
            axes.autoscale_view()
    if len(comparison.systems) > 1:
        lines = [Line2D([], [], color=f"C{number % 10}") for number in range(len(comparison.systems))]
        figure.legend(
            lines, [one.name for one in comparison.systems], loc="outside right center", frameon=False
        )
    return _svg(figure)


@matplotlib.rc_context(STYLE)  # type: ignore[arg-type]
def study_plot(comparison: Comparison) -> str:
    """Each seed's score, and each difference from the control with its interval."""
    systems = comparison.systems
    figure = Figure((11, 0.9 + 0.3 * len(systems)), layout="constrained")
    panels = figure.subplots(1, 2 * len(METRICS), sharey=True)
    for column, metric in enumerate(METRICS):
        panels[column].set_title(METRIC_NAMES[metric])
        for row, system in enumerate(systems):
            values = system.by_seed(metric)
            panels[column].plot(values, [row] * len(values), f"C{row % 10}o", alpha=0.7)
        axes = panels[len(METRICS) + column]
        axes.set_title(f"Δ {METRIC_NAMES[metric]}, 95% interval")
        axes.axvline(0, color="grey", lw=0.8)
        for row, system in enumerate(systems):
            if found := comparison.differences.get(system.name, {}).get(metric):
                axes.plot([found.low, found.value, found.high], [row] * 3, f"C{row % 10}o-", markevery=[1])
    panels[0].set_yticks(range(len(systems)), [system.name for system in systems])
    panels[0].set_ylim(len(systems) - 0.5, -0.5)
    return _svg(figure)


@matplotlib.rc_context(STYLE)  # type: ignore[arg-type]
def learning_curve(comparison: Comparison) -> str:
    """CIDEr by training clips. Rows whose names differ only after the last comma make a line."""
    figure, lines = Figure((7, 3.2), layout="constrained"), defaultdict(list)
    axes = figure.subplots()
    for system in sorted(comparison.systems, key=lambda system: system.training_clips):
        point = system.training_clips, fmean(system.by_seed("cider"))
        lines[system.name.rpartition(",")[0] if system.training_clips else system.name].append(point)
    for name, points in lines.items():
        if points[0][0]:
            axes.plot(*zip(*points, strict=True), "o-", ms=4, label=name or "trained")
        else:
            axes.axhline(points[0][1], color="grey", ls="--", label=name)
    axes.set(xscale="log", xlabel="Training clips", ylabel="CIDEr", ylim=(0, None))
    counts = sorted({system.training_clips for system in comparison.systems} - {0})
    axes.set_xticks(counts, [f"{count:,}" for count in counts])
    axes.minorticks_off()
    figure.legend(loc="outside right center", frameon=False)
    return _svg(figure)


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()
