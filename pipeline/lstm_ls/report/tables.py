"""A comparison's table: as cells for people, and as Markdown and CSV rows."""

import re
from statistics import fmean, stdev

from lstm_ls.report.comparison import METRIC_NAMES, Comparison
from lstm_ls.report.verdicts import meanings
from lstm_ls.scoring.statistics import METRICS, Interval, covers_seeds

BASELINES = {"constant": "Constant caption", "human": "One person"}


def cells(comparison: Comparison) -> list[list[str]]:
    """Return the table's text: the header, a row for each system, then a row for each baseline."""
    columns = {"System": [system.name for system in comparison.systems]}
    columns["Parameters"] = [count_text(system.trainings[0]["parameters"]) for system in comparison.systems]
    for metric in comparison.metrics:
        columns[METRIC_NAMES[metric]] = [spread_text(system.by_seed(metric)) for system in comparison.systems]
    for metric in METRICS if comparison.differences else ():
        found = (comparison.differences.get(system.name, {}).get(metric) for system in comparison.systems)
        columns[f"Δ {METRIC_NAMES[metric]}"] = [interval_text(one, "+.1f") if one else "" for one in found]
    for metric in _published_metrics(comparison):
        if metric in ("bleu4", "meteor"):
            heading = f"Paper's {METRIC_NAMES[metric]}{'*' if comparison.incomparable else ''}"
            columns[heading] = [str(system.published.get(metric, "")) for system in comparison.systems]
    rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
    for key, baseline in comparison.baselines.items():
        known = {METRIC_NAMES[metric]: f"{value:.1f}" for metric, value in baseline["scores"].items()}
        rows.append([BASELINES[key], *(known.get(heading, "") for heading in rows[0][1:])])
    return rows


def legend(comparison: Comparison) -> list[str]:
    """Return the sentences that say how to read the table. The first is its caption."""
    seeds = len(comparison.control.seed_scores)
    spread = f"The mean ± standard deviation of {seeds} seeds" if seeds > 1 else "One seed"
    lines = [f"{spread}, in percent, on {comparison.scored_on}."]
    lines += [
        f"The number of seeds of {system.name} is {len(system.seed_scores)}."
        for system in comparison.systems
        if len(system.seed_scores) != seeds
    ]
    lines += _about_differences(comparison)
    if constant := comparison.baselines.get("constant"):
        lines.append(
            f"The constant caption gives every clip “{constant['caption']}” (the best by CIDEr on the "
            f"{constant['chosen_on']} clips)."
        )
    if human := comparison.baselines.get("human"):
        lines.append(
            f"To estimate one person's score, one reference caption from each of {human['clips']:,} clips is "
            "scored against that clip's other references."
        )
    if comparison.incomparable and _published_metrics(comparison):
        lines.append(f"* Not comparable: {'; '.join(comparison.incomparable)}.")
    return lines


def about_bold(comparison: Comparison) -> list[str]:
    """Return the sentence on what bold type means, if any score is bold."""
    if not comparison.winners:
        return []
    count = len(comparison.differences)
    return [
        "A BLEU@4 or CIDEr is bold if its gain over every other system is real: the paired 95% interval over "
        f"clips and seeds{f', widened for {count} comparisons,' * (count > 1)} lies above zero."
    ]


def about_verdicts(comparison: Comparison) -> list[str]:
    """Return what the words beside the differences mean."""
    said = (words for own in comparison.verdicts.values() for words in own.values())
    return meanings(said, len(comparison.differences))


def _about_differences(comparison: Comparison) -> list[str]:
    control = comparison.control
    others = [system for system in comparison.systems if system is not control]
    if not others:
        return []
    start = f"Δ is the difference from {control.name}, with a paired 95% interval over clips"
    limit = "the interval does not show how much another training run would differ."
    unseeded = [one.name for one in others if not covers_seeds(one.clip_scores, control.clip_scores)]
    if len(unseeded) == len(others):
        return [f"{start}. Each system has only one seed, so {limit}"]
    lines = [f"{start} and seeds."]
    if unseeded:
        lines.append(f"For {'; '.join(unseeded)}, both systems compared have only one seed, so {limit}")
    return lines


def notes(comparison: Comparison) -> list[str]:
    """Return the comparison's notes, except those that are warnings too."""
    warned = {text for system in comparison.systems for text in system.warnings}
    return [note for note in comparison.notes if note not in warned]


def footnotes(comparison: Comparison) -> list[str]:
    """Return all the text that goes below a table in a file."""
    caption, *rest = legend(comparison)
    warnings = [f"Warning: {text}" for text in comparison.warnings]
    return [caption, *warnings, *comparison.caveats, *rest, *notes(comparison)]


def interval_text(interval: Interval, style: str = ".1f") -> str:
    """Format an interval as "value [low, high]". A number that rounds to zero has no sign."""
    texts = (f"{number:{style}}" for number in interval)
    value, low, high = (text if float(text) else text.lstrip("+-") for text in texts)
    return f"{value} [{low}, {high}]"


def markdown(comparison: Comparison) -> str:
    def text(words: str) -> str:
        # Inside a word, as in a setting's name, an underscore is no markup.
        return re.sub(
            r"[\\|`*<>&$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[])", r"\\\g<0>", " ".join(words.split())
        )

    header, *rows = ([text(cell) for cell in row] for row in cells(comparison))
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---", *["--:"] * (len(header) - 1)], *rows)]
    return "\n".join(lines) + "".join(f"\n\n{text(line)}" for line in footnotes(comparison)) + "\n"


def csv_rows(comparison: Comparison) -> list[list[object]]:
    """Return the table for a CSV file: a header, and a row for each system with one number in a cell."""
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
        record["scored_on"] = comparison.scored_on
        record["notes"] = " ".join([*comparison.caveats, *comparison.notes])
        record["warnings"] = " ".join(system.warnings)
        for key, baseline in comparison.baselines.items():
            record |= {f"{key}_{metric}": value for metric, value in baseline["scores"].items()}
        records.append(record)
    # Adding 0 makes 0.0 of -0.0.
    rows = (
        [round(cell, 4) + 0 if isinstance(cell, float) else cell for cell in one.values()] for one in records
    )
    return [list(records[0]), *rows]


def count_text(number: int) -> str:
    return f"{number / 1e6:.1f}M" if number >= 1e5 else f"{number:,}"


def spread_text(values: list[float]) -> str:
    return f"{fmean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")


def _published_metrics(comparison: Comparison) -> list[str]:
    return [metric for metric in METRIC_NAMES if any(metric in one.published for one in comparison.systems)]
