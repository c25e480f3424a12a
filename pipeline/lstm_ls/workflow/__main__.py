"""Run one job: call its function with the files that its rule names. The rules call this, not users."""

import gc
import importlib
import json
import logging
import os
import sys
import threading
import time
import traceback
import uuid
from collections import defaultdict
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import psutil

from lstm_ls.runtime import gpus
from lstm_ls.runtime.cores import collect_garbage_seldom, peak_megabytes, usable_cores, wait_briefly
from lstm_ls.runtime.errors import LostFeatures, UserError, explain, listing
from lstm_ls.runtime.progress import report_to
from lstm_ls.storage.atomic import remove_drafts, write_text
from lstm_ls.storage.documents import write_document
from lstm_ls.workflow.execution import locks, logs
from lstm_ls.workflow.jobs import Files, Job
from lstm_ls.workflow.planning import changes, retries
from lstm_ls.workflow.planning.plan import Plan
from lstm_ls.workflow.planning.steps import STAGES, Step

logger = logging.getLogger("lstm_ls")

THREAD_LIMITS = (
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"),
    *("OPENCV_FOR_THREADS_NUM", "RAYON_NUM_THREADS"),
)
SLOTS = "NSLOTS"  # Grid Engine says here how many cores a job has, and does not hold it to them
OUT_OF_MEMORY = "Use fewer --cores, fewer `frames` or a smaller train.batch_size, or set device to cpu."


def main(function: str, frozen: str, threads: str, log: str, *words: str) -> int:
    """Run a job, and return its exit status. The arguments are those that `Execution.call` writes."""
    try:
        logs.write_to(Path(log))
        report_to(logs.progress_file(Path(log)))
        _end_with_snakemake()
        locks.be_present()
        slots = os.environ.get(SLOTS, threads) if locks.ON_NODE in os.environ else threads
        _run(function, Plan.thaw(frozen), min(int(threads), int(slots), usable_cores()), words)
    except KeyboardInterrupt:
        return 130
    except (UserError, OSError) as error:
        cause = explain(error)
    except Exception as error:
        # By name, because most jobs never load torch.
        if type(error).__name__ in ("MemoryError", "OutOfMemoryError"):
            cause = f"the job ran out of memory. {OUT_OF_MEMORY}\n{error}"
        else:
            cause = f"this is a fault in lstm-ls.\n{traceback.format_exc().strip()}"
    else:
        return 0
    finally:
        logs.progress_file(Path(log)).unlink(missing_ok=True)
    logger.error("%s%s", logs.CAUSE, cause)
    return 1


def _run(function: str, plan: Plan, threads: int, words: tuple[str, ...]) -> None:
    wildcards, inputs, outputs = _parse(words)
    module, stage = function.split(".")
    shard = wildcards.pop("shard", None)
    step = plan.step(**wildcards) if stage in STAGES else plan.result(stage, **wildcards)
    # Before a library that reads these is imported.
    os.environ.update(dict.fromkeys(THREAD_LIMITS, str(threads)))
    wait_briefly()
    collect_garbage_seldom()
    if step.uses_gpu and plan.config.device != "cpu":
        gpus.keep_to_granted_gpus()
        locks.claim_gpu()
    elif locks.ON_NODE in os.environ:
        os.environ[gpus.VISIBLE] = ""  # it asked for none, so those that it sees are other jobs'
    if stage in STAGES:
        write_document(step.folder / "settings.json", "settings", step.record)
        source = changes.source_digests(stage)
    run = getattr(importlib.import_module(f"lstm_ls.workflow.jobs.{module}"), stage)
    # Taken first, so that a file which is edited meanwhile counts as changed.
    if signature := plan.signature(step, shard):
        # Should a kill come between the outputs and their signature, this matches nothing.
        changes.record(step, shard, uuid.uuid4().hex)
    for output in outputs.values():
        remove_drafts(output)
    # The digest of a user's own code serves only the key.
    settings = {name: value for name, value in step.settings.items() if name != "code"}
    job, started = Job(plan, step, shard, threads), time.monotonic()
    with _replacing(step, outputs.values()):
        try:
            run(job, **settings | inputs | outputs)
        except LostFeatures as error:
            for file in inputs["features"]:
                changes.redo(file)
            raise UserError(f"{error} Run the same command again to extract them again.") from error
    seconds, megabytes = time.monotonic() - started, peak_megabytes()
    logger.debug("Done in %.2f s on %d threads. The largest process took %d MB.", seconds, threads, megabytes)
    if shard:
        retries.record(step, shard, job.transient_failures)
    if failed := [f"{path}: {reason}" for path, reason in job.transient_failures.items()]:
        logger.warning("%d videos could not be read this time:\n%s", len(failed), listing(failed, 5))
    if stage in STAGES:
        write_text(changes.mark(step, shard, "seconds"), f"{seconds:.2f}")
        changes.mark(step, shard, "redo").unlink(missing_ok=True)
        if source:
            write_text(changes.mark(step, shard, "code"), json.dumps(source))
    # A report that lacks pictures is left unsigned, so that the next run makes it again.
    if signature and (shard or not job.transient_failures):
        changes.record(step, shard, signature)


def _replacing(step: Step, outputs: Collection[Path]) -> AbstractContextManager[object]:
    """Return what guards a person's work in the outputs, if they lie under results/."""
    if step.stage in STAGES:
        return nullcontext()
    from lstm_ls.workflow.planning.published import replacing  # its imports would double a small job's time

    return replacing(step, outputs)


def _parse(words: tuple[str, ...]) -> tuple[dict[str, str], dict[str, Any], dict[str, Path]]:
    """Return the wildcards, inputs and outputs in the words that `named_files` wrote."""
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for word in words:
        kind, _, assignment = word.partition(":")
        name, _, value = assignment.partition("=")
        found[kind][name].append(value)
    return (
        {name: value for name, (value,) in found["wildcard"].items()},
        {name: Path(file) for name, (file,) in found["input"].items()}
        | {name: Files(map(Path, files)) for name, files in found["inputs"].items()},
        {name: Path(file) for name, (file,) in found["output"].items()},
    )


def _end_with_snakemake() -> None:
    """Kill this job when Snakemake is killed, or it would hold up the next run or race with it."""

    def is_alive() -> bool:
        return locks.PARENT in os.environ and psutil.pid_exists(int(os.environ[locks.PARENT]))

    def watch() -> None:
        while is_alive():
            time.sleep(0.2)
        psutil.Process().kill()

    if is_alive():  # in a container, it may not be visible
        threading.Thread(target=watch, daemon=True).start()


if __name__ == "__main__":
    status = main(*sys.argv[1:])
    gc.freeze()  # or Python spends a second on torch's objects on the way out
    sys.exit(status)
