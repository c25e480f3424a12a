"""Run one job. The rules call this; it is not for users."""

import argparse
import faulthandler
import gc
import importlib
import logging
import os
import signal
import sys
import threading
import time
import traceback
import uuid
from pathlib import Path

from lstm_ls.planning.changes import record_signature
from lstm_ls.planning.frozen import read_frozen
from lstm_ls.planning.gpus import claim_gpu
from lstm_ls.planning.locks import PARENT, RUNNING, hold
from lstm_ls.planning.logs import CAUSE
from lstm_ls.planning.plan import Plan
from lstm_ls.planning.steps import STAGES, seconds_path
from lstm_ls.runtime.cores import peak_megabytes, usable_cores
from lstm_ls.runtime.errors import UserError, explain
from lstm_ls.stages.job import Job
from lstm_ls.storage.atomic import remove_drafts, write_text
from lstm_ls.storage.documents import write_document

logger = logging.getLogger("lstm_ls")

THREAD_LIMITS = (
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"),
    *("OPENCV_FOR_THREADS_NUM", "RAYON_NUM_THREADS"),
)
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

    try:
        _log_to(arguments.log)
        _end_with_snakemake()
        hold(RUNNING, shared=True)
        _run(arguments)
    except KeyboardInterrupt:
        return 130
    except (UserError, OSError) as error:
        cause = explain(error)
    except Exception as error:
        # By name, because most jobs never load torch.
        if type(error).__name__ in ("MemoryError", "OutOfMemoryError"):
            cause = f"{arguments.stage} ran out of memory. {OUT_OF_MEMORY}\n{error}"
        else:
            cause = f"this is a fault in lstm-ls.\n{traceback.format_exc().strip()}"
    else:
        return 0
    logger.error("%s%s", CAUSE, cause)
    return 1


def _run(arguments: argparse.Namespace) -> None:
    plan = Plan(read_frozen(arguments.config))
    threads = min(arguments.threads, usable_cores())
    # Before a library that reads these is imported.
    os.environ.update(dict.fromkeys(THREAD_LIMITS, str(threads)))
    # Threads that spin while they wait make torch ten times slower when another program takes a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    wants_gpu = arguments.stage in STAGES and STAGES[arguments.stage].gpu and plan.config.device != "cpu"
    if wants_gpu and (gpu := claim_gpu()):
        logger.debug("This job has GPU %s.", gpu)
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
    if signature is not None:
        # Should a kill come between the outputs and their signature, this matches no files.
        record_signature(job.outputs[0], uuid.uuid4().hex)
    write_document(step.folder / "settings.json", "settings", step.record)
    for output in job.outputs:
        remove_drafts(output)
    started = time.monotonic()
    run(job, **step.settings, **step.needs)
    seconds = time.monotonic() - started
    write_text(seconds_path(job.outputs[0]), f"{seconds:.2f}")
    megabytes = peak_megabytes()
    logger.debug("Done in %.2f s on %d threads. The largest process took %d MB.", seconds, threads, megabytes)
    if signature is not None:
        record_signature(job.outputs[0], signature)


def _end_with_snakemake() -> None:
    """Left running after Snakemake is killed, a job would hold up the next run, or race with it."""

    def is_alive() -> bool:
        try:
            os.kill(int(os.environ[PARENT]), 0)
        except (OSError, KeyError):
            return False
        return True

    def watch() -> None:
        while is_alive():
            time.sleep(0.2)
        signal.raise_signal(signal.SIGKILL)

    if is_alive():  # in a container, it may not be visible
        threading.Thread(target=watch, daemon=True).start()


def _log_to(path: Path) -> None:
    """Messages go to the terminal and to the log. Details, and a crash's stack, go to the log alone."""
    terminal = logging.StreamHandler(sys.stderr)
    terminal.setLevel(logging.INFO)
    logger.handlers = [terminal]
    logger.setLevel(logging.DEBUG)
    logger.propagate = False
    logging.raiseExceptions = False  # the disk may be full
    file = path.open("w", encoding="utf-8", errors="backslashreplace")
    faulthandler.enable(file)
    logger.addHandler(logging.StreamHandler(file))


if __name__ == "__main__":
    status = main()
    gc.freeze()  # or Python spends a second on torch's objects on the way out
    sys.exit(status)
