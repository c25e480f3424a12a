"""The `lstm-ls` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from lstm_ls.cli import (
    caption,
    check,
    clean,
    compare,
    doctor,
    export,
    import_,
    init,
    revert,
    review,
    run,
    runs,
    score,
    search,
)
from lstm_ls.runtime.errors import UserError, explain

COMMANDS = {
    "init": (init, "make a project folder for your own videos, with captions or without"),
    "run": (run, "run the workflow in the current folder"),
    "search": (search, "find the moments that match a text or a picture"),
    "review": (review, "choose and correct captions in a browser; the next run learns from that"),
    "import": (import_, "turn the captions that you edited in a spreadsheet into a reviewer's decisions"),
    "revert": (revert, "go back from the model that reviews last taught to the one before it"),
    "export": (export, "write subtitles, a table, clips for a video trainer, or an editor's timeline"),
    "clean": (clean, "show, or remove, the work that no configured experiment uses"),
    "check": (check, "show what a caption file holds, and what is wrong with it"),
    "caption": (caption, "caption videos, with a pretrained model or your own"),
    "score": (score, "score predictions against reference captions"),
    "runs": (runs, "list every finished run, with its scores and the settings in which it differs"),
    "compare": (compare, "compare experiments, earlier runs or prediction files, clip by clip"),
    "doctor": (doctor, "show the versions and devices, and all that a run here would lack"),
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="lstm-ls", description="Train, score and use a video captioner.")
    parser.add_argument("--version", action="version", version=f"lstm-ls {version('lstm-ls')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module, summary) in COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=summary, description=summary, allow_abbrev=False))
    arguments, rest = parser.parse_known_args(_with_dashed_files(sys.argv[1:] if argv is None else argv))
    if arguments.command == "caption" and not any(word.startswith("-") for word in rest):
        arguments.videos, rest = arguments.videos + rest, []
    if arguments.command == "compare" and not any(word.startswith("-") for word in rest):
        arguments.others, rest = arguments.others + rest, []
    if rest and arguments.command != "run":
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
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
        print(f"Error: {explain(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status


def _with_dashed_files(words: Sequence[str]) -> list[str]:
    """Put ./ before files whose names begin with a dash, as YouTube's may, so they are not options."""
    if "--" in words:
        return list(words)
    return [
        f"./{word}" if word.startswith("-") and "." in word and os.access(word, os.F_OK) else word
        for word in words
    ]
