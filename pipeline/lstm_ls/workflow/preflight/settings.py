"""Mistakes that planning can see, reported before any job starts."""

from pathlib import Path

from lstm_ls.captioning.card import read_card
from lstm_ls.collection.speech import require_extra
from lstm_ls.config.settings import Backbone, Experiment
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.training.curves import require_tensorboard
from lstm_ls.workflow.planning.plan import COLLECTION_RESULTS, Plan
from lstm_ls.workflow.planning.steps import Step


def check_result(plan: Plan, result: Step) -> None:
    if plan.config.tensorboard:
        require_tensorboard()
    if result.stage in COLLECTION_RESULTS:
        _check_videos(plan, result.upstream("inventory"))
        _check_own_model(plan, result.dataset)
        if result.all("transcribe"):
            require_extra()
    elif name := result.settings.get("experiment"):
        _check_experiment(plan, result.dataset, plan.config.experiments[name], result.folder)
    else:
        for experiment in plan.study(result.settings.get("study")).rows.values():
            _check_experiment(plan, result.dataset, experiment, result.folder)


def _check_experiment(plan: Plan, dataset_name: str, experiment: Experiment, target: Path) -> None:
    """`target` is the folder that the experiment is published in."""
    dataset = plan.dataset(dataset_name)
    place = f"datasets.{dataset_name}"
    if dataset.layout not in ("custom", "msvd", "demo") and dataset.root and not dataset.root.is_dir():
        raise UserError(
            f"{place}.root: there is no folder {dataset.root}. Put your copy there, or set `root`."
        )
    if experiment.reads_videos and dataset.videos and not dataset.videos.is_dir():
        raise UserError(f"{place}.videos: there is no folder {dataset.videos}.")
    if experiment.unpaired and not experiment.unpaired.exists():
        raise UserError(f"unpaired: there is no {experiment.unpaired}.")
    if parent := experiment.train.init_from:
        _check_parent(parent, target, experiment)
    for partner in experiment.members[1:]:
        _check_experiment(plan, dataset_name, partner, target)


def _check_videos(plan: Plan, inventory: Step) -> None:
    """An unmounted disk must not replace a table of captions with an empty one."""
    if not any(plan.inventory(inventory.dataset).values()) and not plan.pending_fetch(inventory):
        raise UserError(f"There are no video files in {inventory.settings['folder']} or below it.")


def _check_own_model(plan: Plan, name: str) -> None:
    model = plan.dataset(name).model
    if model and model.resolve().is_relative_to(Path("results", name, "reviewed").resolve()):
        raise UserError(
            f"datasets.{name}.model: a run would replace {model}. Remove the setting, since a run captions "
            "with what the reviews taught anyway. Or copy that folder elsewhere, and name the copy."
        )


def is_a_result(model: Path | None) -> bool:
    """Whether the workflow itself may replace this model folder."""
    return model is not None and model.resolve().is_relative_to(Path("results").resolve())


def _check_parent(parent: Path, target: Path, experiment: Experiment) -> None:
    place = "train.init_from"
    if parent.resolve() == (target / "model").resolve():
        raise UserError(
            f"{place}: this run would replace {parent}. Copy it elsewhere, and start from the copy."
        )
    card = read_card(parent)
    theirs = [
        (source.backbone, source.frames) if isinstance(source, BackboneSpec) else "imported"
        for source in card.features
    ]
    ours = [
        (source.backbone, source.frames) if isinstance(source, Backbone) else "imported"
        for source in experiment.sources
    ]
    differences = [
        f"{setting}: the model has {found}, and the experiment {wanted}"
        for setting, found, wanted in [
            ("features (backbone, frames)", theirs, ours),
            ("pool.normalise", card.pool.normalise, experiment.pool.normalise),
            ("model.decoder", card.model.decoder, experiment.model.decoder),
            ("a flow stream", card.flow_size > 0, experiment.flow is not None),
            ("model.hidden_size", card.model.hidden_size, experiment.model.hidden_size),
        ]
        if found != wanted
    ]
    if differences:
        raise UserError(
            f"{place}: {parent} does not fit. Give the experiment its settings:\n{listing(differences)}"
        )
