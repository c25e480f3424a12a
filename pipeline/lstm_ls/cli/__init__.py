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
from lstm_ls.runtime.cores import collect_garbage_seldom
from lstm_ls.runtime.errors import UserError, explain

COMMANDS = {
    "init": (init, "make a project folder for captioning your videos, or for training on them"),
    "run": (run, "do a project's outstanding work: caption its videos, or train and score a model"),
    "search": (search, "find the scenes in a project that match a text or a picture"),
    "review": (review, "pick or correct captions in a browser, so that later runs can learn from them"),
    "import": (import_, "save the captions that you corrected in a spreadsheet as review decisions"),
    "revert": (revert, "undo the latest training on your reviews, and return to the previous model"),
    "export": (export, "write a project's scenes as subtitles, a table, training clips or a timeline"),
    "clean": (clean, "list or delete the working files that a project's settings no longer use"),
    "check": (check, "show what a caption file holds, and what is wrong with it"),
    "caption": (caption, "caption videos, with a pretrained model or your own"),
    "score": (score, "score a model's captions against the captions that people wrote"),
    "runs": (runs, "list a project's finished runs, with their scores and how their settings differ"),
    "compare": (compare, "compare experiments, earlier runs or prediction files, clip by clip"),
    "doctor": (doctor, "show the installed versions and devices, and check that a run could start"),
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
    collect_garbage_seldom()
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
