"""One check, before any job starts, of all that the jobs need: weights, data, Java, a GPU and disk space.

It asks the network only for what is still to be downloaded.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from lstm_ls.collection import speech
from lstm_ls.config.settings import VLM, Backbone, expand_home
from lstm_ls.data.download import msvd
from lstm_ls.features.availability import pending_download, sources_to_check
from lstm_ls.features.sources import COMPANIONS, own_copy_advice
from lstm_ls.features.spec import Source
from lstm_ls.features.weights import MissingWeights, download_cache
from lstm_ls.runtime import gpus
from lstm_ls.runtime.errors import UserError
from lstm_ls.scoring.java import find_java
from lstm_ls.workflow.planning.plan import Plan
from lstm_ls.workflow.planning.steps import Step
from lstm_ls.workflow.preflight.disk_space import Space, extraction_space, shortages
from lstm_ls.workflow.preflight.hints import Problem, message

Findings = Iterator[Problem | Space]

PAPER_FAMILIES = ("vgg19", "c3d")


def require_readiness(plan: Plan, steps: Sequence[Step], *, own_java: bool, own_torch: bool) -> None:
    """`steps` are those that will run. Their Java and their torch are checked if they are this process's."""
    checks: list[Callable[[], Findings]] = []
    for step in {one.key: one for one in steps if one.stage in ("weights", "whisper")}.values():
        checks.append(partial(_weights if step.stage == "weights" else _whisper, plan, step))
    fetches = [one for one in steps if one.stage == "fetch" and plan.dataset(one.dataset).layout == "msvd"]
    checks += [partial(_msvd, plan, one) for one in sorted(fetches, key=lambda one: one.settings["part"])]
    if own_java and plan.config.score.meteor and any(step.stage == "score" for step in steps):
        checks.append(_java)
    if own_torch and plan.config.device != "cpu" and any(step.uses_gpu for step in steps):
        checks.append(partial(_gpu, plan.config.device))

    with ThreadPoolExecutor(len(checks) or 1) as threads:
        findings = [one for some in threads.map(lambda check: list(check()), checks) for one in some]
    problems = [one for one in findings if isinstance(one, Problem)]
    for repeated in [one for one in problems if one.part == "MSVD"][1:]:  # the first covers both parts
        problems.remove(repeated)
    spaces = [one for one in findings if isinstance(one, Space)]
    later = [*(one for one in spaces if not one.is_archive), *extraction_space(plan, steps)]
    problems += map(Problem, list(shortages(later)) or shortages(spaces))
    if problems:
        raise UserError(message(problems))


def gpu_fault() -> str:
    """Empty if torch can use one. It is asked in another process, since this one must not load it."""
    command = [sys.executable, "-P", "-m", "lstm_ls.runtime.devices"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        last = done.stderr.strip().rpartition("\n")[2]
        return f"torch does not start ({last or f'exit status {done.returncode}'}). Install it again."
    return done.stdout


def _weights(plan: Plan, step: Step) -> Findings:
    backbone = step.settings["backbone"]
    if isinstance(backbone, Backbone):
        sources, advice = partial(sources_to_check, backbone), own_copy_advice(backbone.backbone)
    elif (copy := step.settings["model"] / "backbones" / backbone.label).exists():
        return
    else:
        sources, advice = partial(list, [backbone]), f"Put your copy at {copy}."
    try:
        yield from _spaces(
            pending_download(sources(), COMPANIONS.get(backbone.family, ())), backbone.backbone
        )
    except MissingWeights as error:
        is_selected = backbone in plan.config.experiments[plan.config.experiment].sources
        if is_selected and backbone.family in PAPER_FAMILIES:
            yield Problem(f"{error}\n{advice}", backbone.family.upper(), {"experiment": "siglip2"})
        else:
            yield Problem(f"{error}\n{advice}")
    except UserError as error:
        yield Problem(str(error))


def _whisper(plan: Plan, step: Step) -> Findings:
    model = plan.config.speech.model
    local = folder if (folder := expand_home(Path(model))).is_dir() else None
    hub = None if local else model
    source = Source(backbone="Whisper", family=VLM, weights=local, hub=hub, revision=None, url=None)
    try:
        yield from _spaces(pending_download([source], speech.COMPANIONS), "Whisper")
    except MissingWeights as error:
        without = {f"datasets.{step.dataset}.speech": "false"}
        yield Problem(f"{error}\nSet speech.model to the folder with your copy.", "speech", without)


def _spaces(downloads: dict[Path, int], backbone: str) -> Iterator[Space]:
    for folder, size in downloads.items():
        variable = "XDG_CACHE_HOME" if folder == download_cache() else "HF_HOME"
        yield Space(folder, size, f"{backbone}'s weights", f"set {variable}")


def _msvd(plan: Plan, step: Step) -> Findings:
    root, part = step.settings["root"], step.settings["part"]
    try:
        size = msvd.download_size(root, plan.dataset(step.dataset).sources, part)
    except UserError as error:
        yield Problem(str(error), "MSVD", {"experiment": "demo"})
    else:
        yield (space := Space(root, size, f"MSVD's {part}", f"set datasets.{step.dataset}.root"))
        yield space._replace(purpose=f"the download of {space.purpose}", is_archive=True)


def _java() -> Findings:
    try:
        find_java()
    except UserError as error:
        yield Problem(str(error), "METEOR", {"score.meteor": "false"})


def _gpu(device: str) -> Findings:
    if (device == "cuda" or gpus.is_offered()) and (fault := gpu_fault()):
        if device == "cuda":
            yield Problem(f"The device is set to cuda, but {fault}", "a GPU", {"device": "cpu"})
        else:
            print(f"Warning: jobs will run on the CPU, because {fault}", file=sys.stderr)
