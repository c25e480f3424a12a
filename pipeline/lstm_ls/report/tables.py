"""A comparison's table: as cells for people, and as Markdown, LaTeX and CSV rows."""

import re
from statistics import fmean, stdev

from lstm_ls.report.comparison import METRIC_NAMES, Comparison
from lstm_ls.scoring.statistics import METRICS, RESAMPLES, Interval

LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
    **{"±": r"$\pm$", "Δ": r"$\Delta$"},
}


def cells(comparison: Comparison) -> list[list[str]]:
    """The header, then a row for each system."""
    columns = {"System": [system.name for system in comparison.systems]}
    columns["Parameters"] = [_count(system.trainings[0]["parameters"]) for system in comparison.systems]
    for metric in comparison.metrics:
        columns[METRIC_NAMES[metric]] = [_spread(system.by_seed(metric)) for system in comparison.systems]
    for metric in METRICS if comparison.differences else ():
        found = (comparison.differences.get(system.name, {}).get(metric) for system in comparison.systems)
        columns[f"Δ {METRIC_NAMES[metric]}"] = [interval_text(one, "+.1f") if one else "" for one in found]
    for metric in _published_metrics(comparison):
        if metric in ("bleu4", "meteor"):
            heading = f"Paper's {METRIC_NAMES[metric]}{'*' if comparison.incomparable else ''}"
            columns[heading] = [str(system.published.get(metric, "")) for system in comparison.systems]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def legend(comparison: Comparison) -> list[str]:
    seeds = len(comparison.control.seed_scores)
    spread = f"The mean ± standard deviation of {seeds} seeds" if seeds > 1 else "One seed"
    lines = [f"{spread}, in percent, on {comparison.scored_on}."]
    lines += [
        f"The number of seeds of {system.name} is {len(system.seed_scores)}."
        for system in comparison.systems
        if len(system.seed_scores) != seeds
    ]
    if comparison.differences:
        lines.append(
            f"Δ is the difference from {comparison.control.name}, with a 95% paired bootstrap interval "
            f"over clips ({RESAMPLES:,} resamples). It covers the choice of clips, not of seeds."
        )
    if comparison.incomparable and _published_metrics(comparison):
        lines.append(f"* Not comparable: {'; '.join(comparison.incomparable)}.")
    return [*lines, *comparison.notes]


def interval_text(interval: Interval, style: str = ".1f") -> str:
    return f"{interval.value:{style}} [{interval.low:{style}}, {interval.high:{style}}]"


def markdown(comparison: Comparison) -> str:
    def text(words: str) -> str:
        return re.sub(r"[\\|`*_<>&$]|\](?=[(\[])", r"\\\g<0>", " ".join(words.split()))

    header, *rows = ([text(cell) for cell in row] for row in cells(comparison))
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---", *["--:"] * (len(header) - 1)], *rows)]
    return "\n".join(lines) + "".join(f"\n\n{text(line)}" for line in legend(comparison)) + "\n"


def latex(comparison: Comparison) -> str:
    def text(words: str) -> str:
        return "".join(LATEX.get(sign, sign) for sign in " ".join(words.split()))

    header, *rows = (" & ".join(map(text, row)) + r" \\" for row in cells(comparison))
    lines = [
        r"\begin{table*}",
        rf"\caption{{{text(' '.join(legend(comparison)))}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(cells(comparison)[0]) - 1)}}}",
        *(r"\hline", header, r"\hline", *rows, r"\hline"),
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def csv_rows(comparison: Comparison) -> list[list[object]]:
    """A number in each cell, for further work."""
    records = []
    for system in comparison.systems:
        record: dict[str, object] = {
            "system": system.name,
            "clips": len(system.captions),
            "seeds": len(system.seed_scores),
            "parameters": system.trainings[0]["parameters"],
        }
        for metric in comparison.metrics:
            values = system.by_seed(metric)
            record |= {metric: fmean(values), f"{metric}_sd": stdev(values) if len(values) > 1 else None}
        for metric in METRICS:
            difference = comparison.differences.get(system.name, {}).get(metric) or (None,) * 3
            names = (f"{metric}_difference{end}" for end in ("", "_low", "_high"))
            record |= zip(names, difference, strict=True)
        for metric in _published_metrics(comparison):
            record[f"paper_{metric}"] = system.published.get(metric)
        if _published_metrics(comparison):
            record["paper_not_comparable"] = "; ".join(comparison.incomparable)
        records.append(record | {"scored_on": comparison.scored_on, "notes": " ".join(comparison.notes)})
    rows = ([round(cell, 4) if isinstance(cell, float) else cell for cell in one.values()] for one in records)
    return [list(records[0]), *rows]


def _count(number: int) -> str:
    return f"{number / 1e6:.1f}M" if number >= 1e5 else f"{number:,}"


def _spread(values: list[float]) -> str:
    return f"{fmean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")


def _published_metrics(comparison: Comparison) -> list[str]:
    return [metric for metric in METRIC_NAMES if any(metric in one.published for one in comparison.systems)]
