"""`lstm-ls clean`: show, or remove, the work that no configured experiment uses."""

import argparse
import sys

from lstm_ls.cli.project import add_project_arguments, enter_project
from lstm_ls.runtime.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Give this command the same --set and --configfile options as your runs, so that it knows which "
        "files they use. It never touches results/, videos or captions."
    )
    add_project_arguments(parser)
    parser.add_argument(
        "--remove", action="store_true", help="delete the unused files, instead of only listing them"
    )
    parser.add_argument(
        "--cache",
        action="store_true",
        help="also include unused features in cache_dir, although other projects that share it may need them",
    )


def run(arguments: argparse.Namespace) -> int:
    from lstm_ls.config.load import load_config
    from lstm_ls.storage.atomic import remove, size_of
    from lstm_ls.workflow.execution.locks import SNAKEMAKE_LOCKS, TURN, hold, is_busy
    from lstm_ls.workflow.planning.plan import Plan
    from lstm_ls.workflow.planning.steps import WORK
    from lstm_ls.workflow.planning.unused import unused_features, unused_work

    plan = Plan(load_config(enter_project(arguments)))
    if not any(WORK.glob("*/*/*/settings.json")):
        raise UserError("Nothing has been run here. Go to your project, or name it with --directory.")
    if arguments.remove and (not hold(TURN) or is_busy() or any(SNAKEMAKE_LOCKS.glob("*"))):
        raise UserError(
            "A run is in progress in this folder. Wait for it to finish. "
            "If it was killed, clear its lock with `lstm-ls run --unlock`."
        )
    sizes = {
        path: size_of(path)
        for path in [*unused_work(plan), *(unused_features(plan) if arguments.cache else ())]
    }
    for path, size in sizes.items():
        print(f"{size / 1e6:.1f} MB\t{path}")
        if arguments.remove:
            remove(path)
    total = f"{sum(sizes.values()) / 1e6:.1f} MB"
    if not sizes:
        print("There are no unused files.", file=sys.stderr)
    else:
        print(
            f"Removed {total}." if arguments.remove else f"Add --remove to delete these {total}.",
            file=sys.stderr,
        )
    return 0
