"""What a finished run ends with: the scores, some captions, and where its results are."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from lstm_ls.collection.table import TABLE, open_table, printable, reviewed
from lstm_ls.scoring.reversal import reversal_note
from lstm_ls.storage.documents import read_document
from lstm_ls.workflow.planning.changes import recorded
from lstm_ls.workflow.planning.steps import Step
from lstm_ls.workflow.snakefile.launch import Launch

SAMPLES = 3
WIDTH, LABEL_WIDTH = 79, 18
LINES = {"model": "this model", "constant": "constant caption", "human": "one person"}
FILES = {
    "publish": ("metrics.json", "predictions.json", "clips.csv", "config.yaml", "model", "history"),
    "report": ("report.html",),
    "tabulate": ("table.md", "table.csv", "table.tex"),
    "publish_captions": ("captions.csv",),
    "index": ("index",),
    "publish_review": ("reviewed/verdict.json", "reviewed/model"),
}


def summary(launch: Launch) -> Iterator[str]:
    """Yield the lines on each target that is up to date."""
    paths: list[Path] = []
    last: list[str] = []
    for result in launch.wanted:
        files = [result.folder / name for name in FILES[result.stage]]
        # Under --until, a target may still be another experiment's.
        if files[0].exists() and recorded(result, None) == launch.plan.signature(result, None):
            yield from _shown(launch, result, files[0])
            paths += filter(Path.exists, files)
            if result.stage == "publish_review":
                last += "", textwrap.fill(read_document(files[0], "verdict")["verdict"], _width())
            elif result.stage == "index":
                last[:0] = "", 'Next: lstm-ls search "WHAT TO FIND", lstm-ls review or lstm-ls export'
    yield from ("", "Results:", *(f"  {path}" for path in paths)) if paths else ()
    yield from last


def _shown(launch: Launch, result: Step, file: Path) -> Iterator[str]:
    if result.stage == "publish":
        metrics = read_document(file, "metrics")
        synthetic = "synthetic " if launch.plan.dataset(result.dataset).layout == "demo" else ""
        yield f"\n{launch.name_of(result)}, on {metrics['clips']:,} {synthetic}{metrics['split']} clips:"
        yield from _scores(metrics)
        if (predictions := file.with_name("predictions.json")).exists():
            found = json.loads(predictions.read_bytes())
            spread = found[:: max(1, len(found) // SAMPLES)]
            yield from _samples((one["image_id"], one["caption"]) for one in spread)
        yield from ["\n" + reversal_note(metrics["reversed"])] if "reversed" in metrics else ()
        for text in (f"Warning: {one}" for one in metrics["score_warnings"]):
            yield "\n" + textwrap.fill(text, _width(), subsequent_indent="  ", break_on_hyphens=False)
    elif result.stage == "publish_captions":
        decisions = launch.plan.decisions(result.dataset)
        with open_table(file.with_name(TABLE)) as table:
            scenes, unmatched = (
                reviewed(table.first(SAMPLES + len(decisions)), decisions),
                table.unmatched(decisions),
            )
        yield from _samples(
            (printable(one.video) + ("" if one.start is None else f" at {one.start:.1f} s"), str(one.caption))
            for one in scenes
        )
        yield from [f"\nWarning: {unmatched}"] if unmatched else ()
    elif result.stage == "tabulate":
        yield "\n" + file.read_text(encoding="utf-8").rstrip()


def _width() -> int:
    return min(WIDTH, shutil.get_terminal_size().columns - 1) if sys.stdout.isatty() else WIDTH


def _scores(metrics: Mapping[str, Any]) -> Iterator[str]:
    """Yield a table of the scores, in several parts if the terminal is narrow."""
    names, fitting = list(metrics["scores"]), max(1, (_width() - LABEL_WIDTH) // 8)
    for part in (names[start : start + fitting] for start in range(0, len(names), fitting)):
        yield " " * LABEL_WIDTH + "".join(f"{name:>8}" for name in part)
        for key, line in {"model": metrics, **metrics.get("reference", {})}.items():
            scores = (f"{line['scores'][name]:8.1f}" for name in part if name in line["scores"])
            yield f"  {LINES[key]}".ljust(LABEL_WIDTH) + "".join(scores)


def _samples(captions: Iterable[tuple[str, str]]) -> Iterator[str]:
    yield ""
    for clip, caption in islice(captions, SAMPLES):
        yield textwrap.fill(f"{clip}: {caption}", _width(), initial_indent="  ", subsequent_indent="    ")
