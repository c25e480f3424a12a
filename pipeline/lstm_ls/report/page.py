"""The report: one HTML file that loads nothing else."""

import base64
from collections.abc import Mapping, Sequence
from statistics import fmean

import jinja2

from lstm_ls.report import STYLESHEET, plots, settings, tables
from lstm_ls.report.comparison import METRIC_NAMES, Comparison, System
from lstm_ls.report.list_samples import ListSample

GALLERY_CLIPS = 1000
MAIN_METRICS = ("bleu4", "meteor", "cider")  # the others come further down, so that these fit a phone


def gallery_clips(comparison: Comparison) -> dict[str, float]:
    """Return each clip's mean CIDEr over the systems, worst first. Too many are thinned out evenly."""
    clips = {clip for system in comparison.systems for clip in system.ciders}
    means = {
        clip: fmean(system.ciders[clip] for system in comparison.systems if clip in system.ciders)
        for clip in clips
    }
    order = sorted(clips, key=lambda clip: (means[clip], clip))
    count = min(len(order), GALLERY_CLIPS)
    return {clip: means[clip] for clip in (order[place * len(order) // count] for place in range(count))}


def render(
    comparison: Comparison,
    references: Mapping[str, Sequence[str]],
    filmstrips: Mapping[str, bytes],
    lists: Sequence[ListSample],
    seconds: Mapping[str, float],
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lstm_ls.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "embedded": _embedded,
        "interval": tables.interval_text,
        "pair_share": _pair_share,
        "share": "{:.0%}".format,
    }
    return environment.get_template("page.html").render(
        comparison=comparison,
        metric_names=METRIC_NAMES,
        main_metrics=[metric for metric in MAIN_METRICS if metric in comparison.metrics],
        look=STYLESHEET.read_text(encoding="utf-8"),
        plots=plots,
        settings=settings,
        tables=tables,
        gallery=gallery_clips(comparison),
        references=references,
        filmstrips=filmstrips,
        lists=lists,
        seconds=seconds,
    )


def _embedded(picture: bytes | str) -> str:
    kind, data = ("svg+xml", picture.encode()) if isinstance(picture, str) else ("jpeg", picture)
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _pair_share(system: System, name: str) -> str:
    shares = [training[name] for training in system.trainings if training.get(name) is not None]
    return f"{fmean(shares):.0%}" if shares else ""
