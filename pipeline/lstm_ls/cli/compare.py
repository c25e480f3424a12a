"""`lstm-ls compare`: paired differences between experiments, earlier runs or prediction files."""

import argparse
import sys
from collections.abc import Iterator, Mapping
from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lstm_ls.cli.printing import add_format_flag, aligned, assignments, print_json, wrapped
from lstm_ls.cli.reading import add_scoring_flags, scoring_options
from lstm_ls.runtime.errors import UserError, listing

if TYPE_CHECKING:
    from lstm_ls.report.history import Run
    from lstm_ls.scoring.paired import Side


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "first", metavar="A", help="an experiment, a run's name or folder, or a file of predictions"
    )
    parser.add_argument("others", nargs="+", metavar="B", help="likewise; each is compared with A")
    parser.add_argument(
        "--references", type=Path, metavar="CAPTIONS", help="what people wrote (default: the first run's)"
    )
    parser.add_argument("--top", type=int, default=5, metavar="N", help="clips to show (default: 5)")
    parser.add_argument("-d", "--directory", type=Path, metavar="DIR", help="the runs' project folder")
    add_format_flag(parser)
    add_scoring_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from lstm_ls.scoring.paired import compare

    if arguments.top < 0:
        raise UserError("--top cannot be negative.")
    names = [arguments.first, *arguments.others]
    notes: list[str] = []
    runs = [_run_named(name, arguments.directory or Path(), notes) for name in names]
    known = [run for run in runs if run]
    if not known and not arguments.references:
        raise UserError("Files of predictions need --references CAPTIONS, or a run beside them.")
    references, warnings = ({}, []) if arguments.references else _references(known, arguments)
    sides = [_side(name, run, references, arguments, notes) for name, run in zip(names, runs, strict=True)]
    meteor = arguments.meteor and all("meteor" in run.metrics["scores"] for run in known)
    result = compare(sides, references, meteor=meteor, top=arguments.top)
    for system, other in zip(result["systems"][1:], runs[1:], strict=True):
        if runs[0] and other:
            system["differs"] = other.changes_from(runs[0])
    warnings += [
        f"{run.name} is of the {split} clips, which flatter it."
        for run in known
        if (split := run.metrics["split"]) != "test" and run.experiment.is_trained
    ]
    result["warnings"] += warnings
    result["notes"] = list(dict.fromkeys([*notes, *result["notes"]]))
    if arguments.format == "json":
        print_json(result)
        return 0
    print(*_lines(result), sep="\n", flush=True)
    for note in result["notes"]:
        print(wrapped(f"Note: {note}"), file=sys.stderr)
    return 0


def _run_named(name: str, project: Path, notes: list[str]) -> "Run | None":
    """Return the run that `name` means, or None for a file. `./` marks a file that has a run's name."""
    from lstm_ls.report.history import METRICS, PREDICTIONS, finished_runs, runs_at, runs_named

    with chdir(project):
        runs, problems = finished_runs()
    if not (found := runs_named(name, runs) or runs_at(Path(name), runs)):
        if Path(name).exists():
            return None
        known = listing([*(f"{run.dataset}/{run.name}" for run in runs), *problems])
        raise UserError(
            f"'{name}' is neither a file nor a finished run. "
            + (f"There are these runs:\n{known}" if known else "Name a project's folder with --directory.")
        )
    if not (run := found[-1]).origin:
        raise UserError(
            f"'{name}' has no folder in the history, which holds a run's captions and references. Name "
            f"{project / run.folder / PREDICTIONS} in its place, with --references CAPTIONS, or make the run "
            f"again with its settings: lstm-ls run {run.folder / METRICS}"
        )
    if len(found) > 1:
        notes.append(f"'{name}' is taken to be {run.name}. `lstm-ls runs` names its other runs.")
    return run


def _references(runs: list["Run"], arguments: argparse.Namespace) -> tuple[dict[str, list[str]], list[str]]:
    """Return the first run's references, and a warning for each run that was scored against others."""
    from lstm_ls.report.history import REFERENCES
    from lstm_ls.storage.documents import read_document

    files = (Path(arguments.directory or "", run.folder, REFERENCES) for run in runs)
    first, *others = (read_document(file, "references")["references"] for file in files)
    return first, [
        f"{run.name} had other references for {count:,} of the clips. Those of {runs[0].name} are used."
        for run, own in zip(runs[1:], others, strict=True)
        if (count := sum(sorted(own[clip]) != sorted(first[clip]) for clip in own.keys() & first.keys()))
    ]


def _side(
    name: str,
    run: "Run | None",
    references: dict[str, list[str]],
    arguments: argparse.Namespace,
    notes: list[str],
) -> "Side":
    """Read a run's or a file's captions. A --references file names the clips, and fills `references`."""
    from lstm_ls.report.history import PREDICTIONS, seed_folder
    from lstm_ls.scoring.matching import pair_files, pair_with
    from lstm_ls.scoring.paired import Side
    from lstm_ls.workflow.jobs.files import read_predictions

    of_predictions, of_references = scoring_options(arguments)
    checked = arguments.check_language

    def captions(file: Path) -> dict[str, str]:
        if arguments.references:
            options = None if run else of_predictions
            paired = pair_files(
                file, arguments.references, arguments.mapping, options, of_references, check_language=checked
            )
            if references and references != paired.references:
                raise UserError(
                    f"{name} is in another language than the first side, and fits other captions of "
                    f"{arguments.references}. Compare sides in one language."
                )
            references.update(paired.references)
        elif run:
            return {one["image_id"]: one["caption"] for one in read_predictions(file)}
        else:
            paired = pair_with(file, references, arguments.mapping, of_predictions, check_language=checked)
        notes.extend(f"{name}: {note}" for note in paired.notes)
        return paired.predictions

    if run is None:
        return Side(name, [captions(Path(name))])
    seeds, folder = (
        [seed["seed"] for seed in run.metrics["seeds"]],
        Path(arguments.directory or "", run.folder),
    )
    found = [captions(seed_folder(folder, seed) / PREDICTIONS) for seed in seeds]
    return Side(run.name, found, seeds.index(run.metrics["best_seed"]), run.experiment.is_trained)


def _lines(result: Mapping[str, Any]) -> Iterator[str]:
    first, *others = result["systems"]
    for other in others:
        for letter, system in zip("AB", (first, other), strict=True):
            seeds = f" (the mean of {system['seeds']} seeds)" if system["seeds"] > 1 else ""
            yield wrapped(f"{letter}: {system['name']}{seeds}")
        if "differs" in other:
            yield assignments("as A", other["differs"], indent=3)
        over = "clips" + " and seeds" * other["covers_seeds"]
        rows = [
            [
                metric,
                f"{first['scores'][metric]:.1f}",
                f"{other['scores'][metric]:.1f}",
                *_difference(**found),
            ]
            for metric, found in other["differences"].items()
        ]
        yield ""
        yield from aligned([[f"{result['clips']:,} clips", "A", "B", "B - A", f"95% over {over}"], *rows])
        yield from ("", "The clips that differ most, with their CIDEr:") if other["clips"] else ()
        for one in other["clips"]:
            yield wrapped(one["clip"], 2)
            for letter, caption, cider in zip("AB", one["captions"], one["cider"], strict=True):
                yield wrapped(f"{letter} ({cider:.0f}): {caption}", 4)
            yield wrapped(f"reference: {one['reference']}", 4)
        yield ""
    yield from (wrapped(f"Warning: {warning}") for warning in result["warnings"])


def _difference(value: float, low: float | None = None, high: float = 0.0) -> tuple[str, str]:
    return f"{value:+z.1f}", "" if low is None else f"[{low:+z.1f}, {high:+z.1f}]"
