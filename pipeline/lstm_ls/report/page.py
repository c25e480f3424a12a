"""The report: one HTML file that loads nothing else."""

import base64
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

import jinja2

from lstm_ls.report import STYLESHEET, plots, settings, tables
from lstm_ls.report.comparison import METRIC_NAMES, Comparison, System
from lstm_ls.report.gallery import extremes, gallery_clips
from lstm_ls.report.list_samples import ListSample

MAIN_METRICS = ("bleu4", "meteor", "cider")  # the others come further down, so that these fit a phone


class Origin(NamedTuple):
    kind: Literal["Run", "Study"]
    name: str  # a run's is as `lstm-ls runs` lists it
    version: str
    commit: str | None


def render(
    comparison: Comparison,
    references: Mapping[str, Sequence[str]],
    filmstrips: Mapping[str, bytes],
    lists: Sequence[ListSample],
    seconds: Mapping[str, float],
    origin: Origin,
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
        extremes=extremes(comparison),
        references=references,
        filmstrips=filmstrips,
        lists=lists,
        seconds=seconds,
        origin=origin,
    )


def _embedded(picture: bytes | str) -> str:
    kind, data = ("svg+xml", picture.encode()) if isinstance(picture, str) else ("jpeg", picture)
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _pair_share(system: System, name: str) -> str:
    shares = [training[name] for training in system.trainings if training.get(name) is not None]
    return f"{fmean(shares):.0%}" if shares else ""
