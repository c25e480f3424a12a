"""The steps that read videos and captions, and extract features."""

from pathlib import Path

from lstm_ls.config.datasets import Dataset
from lstm_ls.config.experiment import Experiment
from lstm_ls.config.outside import code_key
from lstm_ls.config.settings import MOTION, TEXT_ENCODER_FAMILY, Backbone, ImportedFeatures, Model, Pool
from lstm_ls.features.spec import MOTION_SPEC, BackboneSpec
from lstm_ls.runtime.errors import UserError
from lstm_ls.workflow.planning.steps import ModelPlan, Step, Steps

CUT_SETTINGS = {"captions", "mapping", "encoding", "columns", "times", "text_files", "subtitles"}
CATALOG_SETTINGS = {*CUT_SETTINGS, "layout", "root", "videos", "split", "source_pattern"}


def fetch_step(name: str, dataset: Dataset, part: str) -> Step:
    # The demo's videos and captions are rendered together.
    return Step(name, "fetch", {"root": dataset.root, "part": "videos" if dataset.layout == "demo" else part})


def probe_step(name: str, dataset: Dataset) -> Step:
    if dataset.video_folder is None:
        raise UserError(
            f"datasets.{name}: set `videos`. "
            "Only an experiment that imports all its features can run without videos."
        )
    return Step(name, "probe", {}, (Step(name, "inventory", {"folder": dataset.video_folder}),))


def catalog_step(name: str, dataset: Dataset) -> Step:
    return Step(name, "catalog", dataset.model_dump(include=CATALOG_SETTINGS))


def extract_step(decode: Step) -> Step:
    return Step(decode.dataset, "extract", {}, (*decode.needs, decode))


def extraction_step(
    clips: Step,
    backbone: Backbone | BackboneSpec,
    *,
    flow: bool = False,
    views: int = 1,
    model: Path | None = None,
    check: Step | None = None,
    sample: Steps = (),
) -> Step:
    """Return the `extract` step of a backbone in the settings, or of one that the folder `model` pins."""
    if backbone.family == MOTION:  # one step serves the features, the probe and a collection's `camera`
        backbone, views, model = MOTION_SPEC.model_copy(update={"frames": backbone.frames}), 1, None
    settings = {
        "backbone": backbone,
        "flow": flow,
        "views": views,
        "model": model,
        **code_key(backbone.family),
    }
    weights = Step(clips.dataset, "weights", settings, watch=None if model else backbone.weights)
    return extract_step(Step(clips.dataset, "decode", {}, (weights, clips, *sample), after=check))


def source_steps(name: str, dataset: Dataset, experiment: Experiment, check: Step | None) -> Steps:
    """Return a step for each source of the experiment's features."""

    def step(source: Backbone | ImportedFeatures, flow: bool) -> Step:
        if isinstance(source, ImportedFeatures):
            return Step(name, "import_features", {"file": source.file}, watch=source.file)
        return extraction_step(
            probe_step(name, dataset), source, flow=flow, views=experiment.views, check=check
        )

    return tuple(
        step(source, index == len(experiment.features)) for index, source in enumerate(experiment.sources)
    )


def text_encoder_steps(sources: Steps, model: Path | None = None) -> Steps:
    """Return the step that loads the text encoder of the first backbone that has one, or no step."""
    for weights in (step for source in sources for step in source.all("weights")):
        if weights.settings["backbone"].family == TEXT_ENCODER_FAMILY and not weights.settings["flow"]:
            return (Step(weights.dataset, "text_encoder", {"model": model}, (weights,)),)
    return ()


def model_plan(name: str, model: Model, pool: Pool, sources: Steps, folder: Path | None = None) -> ModelPlan:
    """Return the plan of a model that has no training step so far."""
    base_model = None
    if model.backend.downloads:
        base_model = Step(name, "base_model", {"model": model}, watch=model.local_folder)
    return ModelPlan(model, pool, sources, folder=folder, base_model=base_model)
