"""`lstm-ls compare`: paired differences between runs, the rows of a study, or prediction files."""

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
    parser.epilog = (
        "Put DATASET/ before a name to choose a data set. If a file has the same name as an experiment, "
        "write it as ./NAME. A run's score is its mean over seeds, and the captions shown are from its best "
        "seed. A file of predictions is treated as one seed. In the JSON, `verdict` says whether a "
        "difference is real, `comparisons` is the number that Bonferroni's correction used, and "
        "`covers_seeds` says whether the variation between seeds was measured."
    )
    parser.add_argument(
        "first",
        metavar="A",
        help="the captions to compare the others with: an experiment's name, a run's name or folder, a "
        "study's row as STUDY/ROW, or a file of predictions",
    )
    parser.add_argument(
        "others", nargs="+", metavar="B", help="the captions to compare with A, named in any of the same ways"
    )
    parser.add_argument(
        "--references",
        type=Path,
        metavar="CAPTIONS",
        help="the captions that people wrote, to score against (default: those of the first run)",
    )
    parser.add_argument(
        "--top",
        type=int,
        default=5,
        metavar="N",
        help="how many of the clips whose captions differ most to show (default: 5)",
    )
    parser.add_argument(
        "-d",
        "--directory",
        type=Path,
        metavar="DIR",
        help="the project folder that holds the runs (default: the current folder)",
    )
    add_format_flag(parser)
    add_scoring_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from lstm_ls.report.history import finished_runs
    from lstm_ls.report.study_rows import comparisons_in_study, finished_rows
    from lstm_ls.scoring.paired import compare

    if arguments.top < 0:
        raise UserError("--top cannot be negative.")
    names = [arguments.first, *arguments.others]
    notes: list[str] = []
    with chdir(project := arguments.directory or Path()):
        (finished, problems), (rows, row_problems) = finished_runs(), finished_rows()
    runs = [_run_named(name, project, finished, rows, problems + row_problems, notes) for name in names]
    known = [run for run in runs if run]
    if not known and not arguments.references:
        raise UserError(
            "There are no references to score these files against. "
            "Add --references CAPTIONS, or also name a finished run, whose references are then used."
        )
    references, warnings = ({}, []) if arguments.references else _references(known, arguments)
    sides = [_side(name, run, references, arguments, notes) for name, run in zip(names, runs, strict=True)]
    meteor = arguments.meteor and all("meteor" in run.metrics["scores"] for run in known)
    # A row that is picked from a study is still one of many.
    comparisons = max([len(sides) - 1, *(comparisons_in_study(run, rows) for run in known if run.study)])
    result = compare(sides, references, meteor=meteor, top=arguments.top, comparisons=comparisons)
    _add_verdicts(result)
    for system, other in zip(result["systems"][1:], runs[1:], strict=True):
        if runs[0] and other:
            system["differs"] = other.changes_from(runs[0])
    warnings += [
        f"{run.name} was scored on the {split} clips, so its scores are too optimistic."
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


def _run_named(
    name: str, project: Path, runs: list["Run"], rows: list["Run"], problems: list[str], notes: list[str]
) -> "Run | None":
    """Return the run or row that `name` means, or None for a file. `./` marks a file with such a name."""
    from lstm_ls.report.history import METRICS, PREDICTIONS, runs_at, runs_named
    from lstm_ls.report.study_rows import rows_named

    if not (found := runs_named(name, runs) or rows_named(name, rows) or runs_at(Path(name), runs + rows)):
        if Path(name).exists() and not any(Path(name).glob(f"seed-*/{PREDICTIONS}")):
            return None
        known = [f"{run.dataset}/{run.name}" for run in runs + rows]
        known.sort(key=lambda text: not set(text.split("/")) & set(name.split("/")))  # the list may be cut
        advice = f"There are:\n{listing(known)}" if known else "Name a project's folder with --directory."
        unread = f"\nThese cannot be read:\n{listing(problems)}" if problems else ""
        raise UserError(f"'{name}' is not a file, a finished run or a row of a study. {advice}{unread}")
    if not ((run := found[-1]).origin or run.study):
        raise UserError(
            f"'{name}' has no folder in the history, which holds a run's captions and references. Either "
            f"compare the file {project / run.folder / PREDICTIONS} instead, with --references CAPTIONS, "
            f"or repeat the run with its original settings: lstm-ls run {run.folder / METRICS}"
        )
    if len(found) > 1:
        notes.append(f"'{name}' is taken to be {run.name}. `lstm-ls runs` lists the other runs of that name.")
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
                    f"{name} is in another language than the first run or file, so it matches different "
                    f"captions in {arguments.references}. Compare only predictions in the same language."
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


def _add_verdicts(result: dict[str, Any]) -> None:
    """Give each difference that has an interval its `verdict`, in place of the widened interval."""
    from lstm_ls.report.verdicts import verdict
    from lstm_ls.scoring.statistics import Interval

    for system in result["systems"][1:]:
        for metric, widened in system.pop("widened").items():
            found = system["differences"][metric]
            found["verdict"] = verdict(Interval(**found), widened, system["covers_seeds"])


def _lines(result: Mapping[str, Any]) -> Iterator[str]:
    from lstm_ls.report.verdicts import meanings

    first, *others = result["systems"]
    said = []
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
                *_difference(found),
            ]
            for metric, found in other["differences"].items()
        ]
        yield ""
        table = aligned([[f"{result['clips']:,} clips", "A", "B", "B - A", f"95% over {over}"], *rows])
        verdicts = [found.get("verdict", "") for found in other["differences"].values()]
        yield from (f"{line}  {words}".rstrip() for line, words in zip(table, ["", *verdicts], strict=True))
        said += verdicts
        yield from ("", "The clips that differ most, with their CIDEr:") if other["clips"] else ()
        for one in other["clips"]:
            yield wrapped(one["clip"], 2)
            for letter, caption, cider in zip("AB", one["captions"], one["cider"], strict=True):
                yield wrapped(f"{letter} ({cider:.0f}): {caption}", 4)
            yield wrapped(f"reference: {one['reference']}", 4)
        yield ""
    yield from map(wrapped, meanings(said, result["comparisons"]))
    yield from (wrapped(f"Warning: {warning}") for warning in result["warnings"])


def _difference(found: Mapping[str, Any]) -> tuple[str, str]:
    bounds = f"[{found['low']:+z.1f}, {found['high']:+z.1f}]" if "low" in found else ""
    return f"{found['value']:+z.1f}", bounds
