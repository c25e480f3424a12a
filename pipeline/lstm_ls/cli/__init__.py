"""The `lstm-ls` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from lstm_ls.cli import caption, check, init, run, score
from lstm_ls.errors import UserError

COMMANDS = {
    "init": (init, "make a project folder for your own videos and captions"),
    "run": (run, "run the workflow in the current folder"),
    "check": (check, "show what a caption file holds, and what is wrong with it"),
    "caption": (caption, "caption videos with a trained model"),
    "score": (score, "score predictions against reference captions"),
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="lstm-ls", description="Train, score and use a video captioner.")
    parser.add_argument("--version", action="version", version=f"lstm-ls {version('lstm-ls')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module, summary) in COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=summary, description=summary, allow_abbrev=False))
    arguments, rest = parser.parse_known_args(argv)
    if rest and arguments.command != "run":
        hint = " (write a file whose name begins with a dash as ./-name)" if rest[0].startswith("-") else ""
        parser.error(f"unrecognized arguments: {' '.join(rest)}{hint}")
    arguments.snakemake = rest

    if isinstance(sys.stdout, io.TextIOWrapper):
        # Results are UTF-8 under any locale, and a file name keeps its bytes.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        status: int = COMMANDS[arguments.command][0].run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would report that again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status
