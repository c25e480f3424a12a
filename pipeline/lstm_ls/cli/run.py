"""`lstm-ls run`: run the packaged workflow, with the current folder's config.yaml."""

import argparse
import io
import os
import re
import shlex
import sys
from collections.abc import Mapping
from contextlib import redirect_stderr, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lstm_ls.api.collection import PROJECT_CONFIG
from lstm_ls.cli.project import add_project_arguments, enter_project
from lstm_ls.runtime.errors import UserError, visible

SLURM_PLUGIN = "snakemake_executor_plugin_slurm"
PROFILE = re.compile(r"(--profile=)?(workflow/profiles/(?:slurm|generic))/?")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--set KEY=VALUE] [TARGETS] [SNAKEMAKE ARGUMENTS]"
    parser.epilog = (
        "A target is a file to make, such as results/custom/metrics.json. Without one, the run makes the "
        "results of every data set in the project. All other arguments are passed to Snakemake, such as "
        "-n for a dry run, or --cores N (default: all cores)."
    )
    add_project_arguments(parser)
    parser.add_argument(
        "--defaults", action="store_true", help="print every setting with its default, and run nothing"
    )
    parser.add_argument(
        "--verbose",
        action="count",
        default=0,
        help="show Snakemake's log; give this option twice for more detail",
    )


def run(arguments: argparse.Namespace) -> int:
    import yaml

    from lstm_ls.config.files import workflow_folder
    from lstm_ls.storage.atomic import write_text
    from lstm_ls.storage.digests import digest
    from lstm_ls.workflow.planning.plan import COMMAND
    from lstm_ls.workflow.planning.steps import LAUNCHES

    defaults = workflow_folder() / "config.yaml"
    if arguments.defaults:
        print(defaults.read_text(encoding="utf-8"), end="")
        return 0
    settings = enter_project(arguments)
    # With no data set, the workflow would start to download MSVD.
    if not (
        settings.get("datasets")
        or any("results/" in word or "datasets=" in word for word in arguments.snakemake)
    ):
        raise UserError(
            f"No {PROJECT_CONFIG} in {Path.cwd()} names a data set. Go to your project, or make one: "
            "lstm-ls init DIR --videos V [--captions C]"
        )
    text = yaml.safe_dump(settings, sort_keys=False)
    merged = (LAUNCHES / f"{digest(text)}.yaml").absolute()
    write_text(merged, text)

    if any("workflow/profiles/slurm" in word for word in arguments.snakemake) and not find_spec(SLURM_PLUGIN):
        raise UserError(f"The Slurm profile needs Snakemake's plugin: pip install {SLURM_PLUGIN}")
    _note_left_out_files(settings)
    os.environ[COMMAND] = shlex.join(as_typed(arguments))
    words = [_bundled_profile(word, workflow_folder()) for word in arguments.snakemake]
    # On a cluster, `cores` is the most for one job, and has nothing to do with this machine's.
    cores = [] if any(PROFILE.fullmatch(word) for word in arguments.snakemake) else ["--cores", "all"]
    # The user's words come last, so that they win. Before them stands an option that takes a single value.
    ours = ["--configfile", str(merged), *cores, *_required_options(workflow_folder())]
    ours += ["--snakefile", str(workflow_folder() / "Snakefile")]
    return _snakemake([*ours, *words, *["--verbose"] * (arguments.verbose > 1)], arguments.verbose > 0)


def as_typed(arguments: argparse.Namespace) -> list[str]:
    """Return the words of the `lstm-ls run` command that has these arguments."""
    options = {
        "--directory": [arguments.directory],
        "--configfile": arguments.configfile,
        "--set": arguments.set,
    }
    given = (word for flag, values in options.items() for one in values if one for word in (flag, str(one)))
    return ["lstm-ls", "run", *arguments.snakemake, *given]


def _note_left_out_files(settings: Mapping[str, Any]) -> None:
    """Count the files in the project's video folders that are not taken for videos."""
    from lstm_ls.config.load import load_config
    from lstm_ls.video.files import left_out_note

    with suppress(UserError):  # the workflow reports it, unless Snakemake's own arguments mend it
        folders = {dataset.videos for dataset in load_config(settings).datasets.values() if dataset.videos}
        for note in filter(None, map(left_out_note, sorted(folders))):
            print(f"Note: {visible(note)}", file=sys.stderr)


def _snakemake(words: list[str], is_verbose: bool) -> int:
    from snakemake.cli import args_to_api, parse_args
    from snakemake.exceptions import print_exception
    from snakemake.logging import logger

    from lstm_ls.workflow.display import monitor

    os.environ[monitor.BRIEF] = "" if is_verbose else "1"
    # These two come before the Snakefile is read, which then takes over the screen.
    logger.addFilter(lambda record: is_verbose or "shared filesystem usage" not in str(record.msg))
    options = None
    try:
        with redirect_stderr(sys.stderr if is_verbose else (said := io.StringIO())):
            parser, options = parse_args(words)
        is_done = args_to_api(options, parser)
    except SystemExit as end:
        if end.code and options is None and not is_verbose:
            # Without the hundred lines of its usage.
            print(re.sub(r"(?s)usage: .*\n(?=\S+: error)", "", said.getvalue()), end="", file=sys.stderr)
        return int(end.code or 0)
    except KeyboardInterrupt:
        if not monitor.interrupted.is_set():
            print(monitor.INTERRUPTED, file=sys.stderr)
        return 130
    except Exception as error:  # as Snakemake's own `main` does
        print_exception(error)
        return 1
    return 0 if is_done else 130 if monitor.interrupted.is_set() else 1


def _required_options(bundle: Path) -> list[str]:
    """Return our workflow profile as arguments. Snakemake reads only one, and prefers the project's own."""
    from lstm_ls.config.files import read_yaml

    words: list[str] = []
    for name, value in read_yaml(bundle / "profiles/default/config.yaml").items():
        values = value if isinstance(value, list) else [] if value is True else [value]
        words += [f"--{name}", *map(str, values)]
    return words


def _bundled_profile(word: str, bundle: Path) -> str:
    """Point a `workflow/profiles/NAME` argument at the packaged profile, unless the project has its own."""
    found = PROFILE.fullmatch(word)
    return f"{found[1] or ''}{bundle / found[2]}" if found and not Path(found[2]).exists() else word
