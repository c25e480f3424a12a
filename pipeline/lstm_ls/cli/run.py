"""`lstm-ls run`: the packaged workflow, with the current folder's config.yaml."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from lstm_ls.cli.init import PROJECT_CONFIG
from lstm_ls.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--set KEY=VALUE] [TARGETS] [SNAKEMAKE ARGUMENTS]"
    parser.epilog = "Anything else goes to Snakemake: targets, -n for a dry run, --cores N (default: all)."
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a setting, as in experiment=paper",
    )
    parser.add_argument(
        "--configfile", "--configfiles", action="extend", nargs="+", type=Path, default=[], metavar="FILE",
        help=f"settings to merge over {PROJECT_CONFIG}",
    )  # fmt: skip
    parser.add_argument("-d", "--directory", type=Path, metavar="DIR", help="the project folder")
    parser.add_argument(
        "--defaults", action="store_true", help="print every setting with its default, and stop"
    )


def run(arguments: argparse.Namespace) -> int:
    import yaml

    from lstm_ls.config.files import read_yaml, workflow_folder
    from lstm_ls.config.sections import merge
    from lstm_ls.planning.steps import WORK
    from lstm_ls.storage.atomic import write_text
    from lstm_ls.storage.digests import digest

    defaults = workflow_folder() / "config.yaml"
    if arguments.defaults:
        print(defaults.read_text(encoding="utf-8"), end="")
        return 0
    files = [file.absolute() for file in arguments.configfile]
    os.chdir(arguments.directory or ".")
    if Path(PROJECT_CONFIG).exists():
        files.insert(0, Path(PROJECT_CONFIG))
    settings: dict[str, Any] = {}
    for changes in [*map(read_yaml, files), *map(_setting, arguments.set)]:
        settings = merge(settings, changes)
    # With no data set, the workflow would start to download MSVD.
    if not (
        settings.get("datasets")
        or any("results/" in word or "datasets=" in word for word in arguments.snakemake)
    ):
        raise UserError(
            f"No {PROJECT_CONFIG} in {Path.cwd()} names a data set. Go to your project, or make one: "
            "lstm-ls init DIR --videos V --captions C"
        )
    text = yaml.safe_dump(settings, sort_keys=False)
    merged = (WORK / "_launches" / f"{digest(text)}.yaml").absolute()
    write_text(merged, text)

    # The user's words come last, so that they win. Before them stands an option that takes a single value.
    ours = [
        "--configfile",
        str(merged),
        "--cores",
        "all",
        "--snakefile",
        str(workflow_folder() / "Snakefile"),
    ]
    return os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *ours, *arguments.snakemake])


def _setting(assignment: str) -> dict[str, Any]:
    import yaml

    key, equals, text = assignment.partition("=")
    if not equals or not all(key.split(".")):
        raise UserError(f"--set {assignment}: write KEY=VALUE, as in experiments.siglip2.train.epochs=5.")
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise UserError(
            f"--set {assignment}: the value is not valid YAML. Put quotation marks around text."
        ) from error
    for name in reversed(key.split(".")):
        value = {name: value}
    return dict(value)
