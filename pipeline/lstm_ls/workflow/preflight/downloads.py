"""Whether a run's weights and data can be had. The network is asked only for what is not here yet."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lstm_ls.collection import speech
from lstm_ls.config.settings import MOTION, VLM, Backbone, expand_home
from lstm_ls.data.download import msvd
from lstm_ls.features.availability import pending_download, sources_to_check
from lstm_ls.features.sources import COMPANIONS, own_copy_advice
from lstm_ls.features.spec import Source
from lstm_ls.features.weights import MissingWeights, download_cache
from lstm_ls.runtime.errors import UserError
from lstm_ls.workflow.planning.plan import Plan
from lstm_ls.workflow.planning.steps import Step
from lstm_ls.workflow.preflight.disk_space import Space
from lstm_ls.workflow.preflight.problems import Problem

PAPER_FAMILIES = ("vgg19", "c3d")


def pending_downloads(plan: Plan, steps: Sequence[Step]) -> tuple[list[Problem], list[Space]]:
    """Return a problem for each download that would fail, and the space that the others take."""
    probes = {"weights": _weights, "base_model": _base_model, "whisper": _whisper, "fetch": _msvd}
    # Data sets share their weights.
    models = {step.key: step for step in steps if step.stage in ("weights", "whisper")}
    bases = (one for one in steps if one.stage == "base_model")
    models |= {f"{one.settings['model'].name}@{one.settings['model'].revision}": one for one in bases}
    fetches = [one for one in steps if one.stage == "fetch" and plan.dataset(one.dataset).layout == "msvd"]
    downloads = [*models.values(), *sorted(fetches, key=lambda step: step.settings["part"])]
    with ThreadPoolExecutor(len(downloads) or 1) as threads:
        by_step = threads.map(lambda step: list(probes[step.stage](plan, step)), downloads)
        found = [one for some in by_step for one in some]
    problems = [one for one in found if isinstance(one, Problem)]
    for repeated in [one for one in problems if one.part == "MSVD"][1:]:  # the first covers both parts
        problems.remove(repeated)
    return problems, [one for one in found if isinstance(one, Space)]


def _weights(plan: Plan, step: Step) -> Iterator[Problem | Space]:
    backbone = step.settings["backbone"]
    if backbone.family == MOTION:
        return
    if isinstance(backbone, Backbone):
        advice = own_copy_advice(backbone.backbone)
    elif (copy := step.settings["model"] / "backbones" / backbone.label).exists():
        return
    else:
        advice = f"Put your copy at {copy}."
    try:
        sources = sources_to_check(backbone) if isinstance(backbone, Backbone) else [backbone]
        yield from _spaces(sources, COMPANIONS.get(backbone.family, ()))
    except MissingWeights as error:
        is_selected = backbone in plan.config.experiments[plan.config.experiment].sources
        if is_selected and backbone.family in PAPER_FAMILIES:
            yield Problem(f"{error}\n{advice}", backbone.family.upper(), {"experiment": "siglip2"})
        else:
            yield Problem(f"{error}\n{advice}")
    except UserError as error:
        yield Problem(str(error))


def _base_model(plan: Plan, step: Step) -> Iterator[Problem | Space]:
    model = step.settings["model"]
    local = model.local_folder
    hub = None if local else model.name
    source = Source(
        backbone=model.name, family=VLM, weights=local, hub=hub, revision=model.revision, url=None
    )
    try:
        yield from _spaces([source], COMPANIONS[VLM])
    except MissingWeights as error:
        yield Problem(
            f"{error}\nmodel.name must be a transformers folder, or the hub id of a model with safetensors "
            "weights. For a gated or private one, accept its terms, and run `hf auth login` or set HF_TOKEN."
        )


def _whisper(plan: Plan, step: Step) -> Iterator[Problem | Space]:
    model = plan.config.speech.model
    local = folder if (folder := expand_home(Path(model))).is_dir() else None
    hub = None if local else model
    source = Source(backbone="Whisper", family=VLM, weights=local, hub=hub, revision=None, url=None)
    try:
        yield from _spaces([source], speech.COMPANIONS)
    except MissingWeights as error:
        without = {f"datasets.{step.dataset}.speech": "false"}
        yield Problem(f"{error}\nSet speech.model to the folder with your copy.", "speech", without)


def _spaces(sources: Sequence[Source], companions: Sequence[str]) -> Iterator[Space]:
    for folder, size in pending_download(sources, companions).items():
        variable = "XDG_CACHE_HOME" if folder == download_cache() else "HF_HOME"
        yield Space(folder, size, f"{sources[0].backbone}'s weights", f"set {variable}")


def _msvd(plan: Plan, step: Step) -> Iterator[Problem | Space]:
    root, part = step.settings["root"], step.settings["part"]
    try:
        size = msvd.download_size(root, plan.dataset(step.dataset).sources, part)
    except UserError as error:
        yield Problem(str(error), "MSVD", {"experiment": "demo"})
    else:
        yield (space := Space(root, size, f"MSVD's {part}", f"set datasets.{step.dataset}.root"))
        yield space._replace(purpose=f"the download of {space.purpose}", is_archive=True)
