"""Run one job. The rules call this; it is not for users."""

import argparse
import faulthandler
import importlib
import logging
import os
import sys
import time
import traceback
from pathlib import Path

from lstm_ls.config.settings import Config
from lstm_ls.errors import UserError
from lstm_ls.planning.changes import record_signature
from lstm_ls.planning.launch import failures_file
from lstm_ls.planning.plan import Plan
from lstm_ls.planning.steps import seconds_path
from lstm_ls.processors import usable_cores
from lstm_ls.stages.job import Job
from lstm_ls.storage.atomic import remove_drafts, write_text
from lstm_ls.storage.documents import write_document

logger = logging.getLogger("lstm_ls")

OUT_OF_MEMORY = "Use fewer --cores, fewer `frames` or a smaller train.batch_size, or set device to cpu."


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("config", type=Path)
    parser.add_argument("stage")
    parser.add_argument("--dataset", required=True)
    parser.add_argument("--key")
    parser.add_argument("--shard")
    parser.add_argument("--experiment")
    parser.add_argument("--study")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--log", type=Path, required=True)
    arguments = parser.parse_args()

    _log_to(arguments.log)
    try:
        _run(arguments)
    except KeyboardInterrupt:
        return 130
    except UserError as error:
        cause = f"Error: {error}"
    except OSError as error:
        cause = f"Error in {arguments.stage}: {error}"
    except Exception as error:
        # By name, because most jobs never load torch.
        if type(error).__name__ in ("MemoryError", "OutOfMemoryError"):
            cause = f"Error: {arguments.stage} ran out of memory. {OUT_OF_MEMORY}\n{error}"
        else:
            cause = f"{traceback.format_exc()}This is a fault in lstm-ls. The job's log is {arguments.log}."
    else:
        return 0
    logger.error(cause)
    with failures_file(arguments.config).open("a", encoding="utf-8", errors="backslashreplace") as file:
        file.write(f"{cause}\0")
    return 1


def _run(arguments: argparse.Namespace) -> None:
    plan = Plan(Config.model_validate_json(arguments.config.read_bytes()))
    threads = min(arguments.threads, usable_cores())
    # Before a library that reads these is imported.
    os.environ.update(
        dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads))
    )
    # Threads that spin while they wait make torch ten times slower when another program takes a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    run = importlib.import_module(f"lstm_ls.stages.{arguments.stage}").run
    if arguments.key is None:
        # A rule whose output is under results/ has no step of its own.
        names = {name: value for name in ("experiment", "study") if (value := getattr(arguments, name))}
        run(plan, arguments.dataset, threads=threads, **names)
        return
    step = plan.step(arguments.dataset, arguments.key)
    job = Job(plan, step, arguments.shard, threads)
    # Taken first, so that a file which is edited meanwhile counts as changed.
    signature = plan.signature(step, job.shard)
    write_document(step.folder / "settings.json", "settings", step.record)
    for output in job.outputs:
        remove_drafts(output)
    started = time.monotonic()
    run(job, **step.settings, **step.needs)
    write_text(seconds_path(job.outputs[0]), f"{time.monotonic() - started:.2f}")
    if signature is not None:
        record_signature(job.outputs[0], signature)


def _log_to(path: Path) -> None:
    """Messages go to the terminal and to the log. Details, and a crash's stack, go to the log alone."""
    file = path.open("w", encoding="utf-8", errors="backslashreplace")
    faulthandler.enable(file)
    terminal = logging.StreamHandler(sys.stderr)
    terminal.setLevel(logging.INFO)
    logger.handlers = [terminal, logging.StreamHandler(file)]
    logger.setLevel(logging.DEBUG)
    logger.propagate = False


if __name__ == "__main__":
    sys.exit(main())
