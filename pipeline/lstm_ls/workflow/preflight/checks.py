"""The preflight: one table of checks, for a run, a dry run and `lstm-ls doctor`.

A check yields `Problem`s, or raises one as a `UserError`. The checks of settings look at the results that are
asked for. Those of the machine look at the steps that will run, so with none they do nothing.
"""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lstm_ls.captioning.card import read_card
from lstm_ls.collection.speech import require_extra
from lstm_ls.config.experiment import Experiment
from lstm_ls.config.servers import API_KEY, is_loopback
from lstm_ls.config.settings import Backbone
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.runtime import gpus
from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.scoring.java import find_java
from lstm_ls.training.curves import require_tensorboard
from lstm_ls.workflow.planning.plan import COLLECTION_RESULTS, Plan
from lstm_ls.workflow.planning.steps import Step, is_a_result, results_folder
from lstm_ls.workflow.preflight.problems import Problem, message


class PlannedRun(NamedTuple):
    plan: Plan
    results: Sequence[Step]  # that its targets lead to
    steps: Sequence[Step] = ()  # whose jobs it will start: none, in a dry run
    publishes_model: bool = False
    own_java: bool = True  # whether jobs use the Java that this process finds
    own_torch: bool = True  # likewise torch, and the GPUs
    is_on_cluster: bool = False

    @property
    def collections(self) -> list[Step]:
        """The results that are a collection's."""
        return [result for result in self.results if result.stage in COLLECTION_RESULTS]

    def experiments(self) -> Iterator[tuple[Step, Experiment]]:
        """Yield each other result with each of its experiments, including the members of an ensemble."""
        for result in (one for one in self.results if one.stage not in COLLECTION_RESULTS):
            study = self.plan.study(result.settings.get("study"), result.settings.get("experiment"))
            yield from ((result, member) for row in study.rows.values() for member in row.members)


def preflight(run: PlannedRun) -> None:
    """Make every check, and raise one `UserError` that lists all the problems."""
    problems: list[Problem] = []
    for check in CHECKS:
        try:
            problems += check(run)
        except UserError as error:
            problems.append(Problem(str(error)))
    if problems:
        raise UserError(message(list({problem.text: problem for problem in problems}.values())))


def _missing_extras(run: PlannedRun) -> Iterator[Problem]:
    speech = any(result.all("transcribe") for result in run.collections)
    for is_needed, require in ((run.plan.config.tensorboard, require_tensorboard), (speech, require_extra)):
        try:
            if is_needed:
                require()
        except UserError as error:
            yield Problem(str(error))


def _missing_data(run: PlannedRun) -> Iterator[Problem]:
    for result, experiment in run.experiments():
        dataset, name = run.plan.dataset(result.dataset), f"datasets.{result.dataset}"
        if dataset.layout not in ("custom", "msvd", "demo") and dataset.root and not dataset.root.is_dir():
            yield Problem(
                f"{name}.root: there is no folder {dataset.root}. Put your copy there, or set `root`."
            )
        if experiment.reads_videos and dataset.videos and not dataset.videos.is_dir():
            yield Problem(f"{name}.videos: there is no folder {dataset.videos}.")
        if experiment.unpaired and not experiment.unpaired.exists():
            yield Problem(f"unpaired: {experiment.unpaired} does not exist.")


def _empty_collections(run: PlannedRun) -> Iterator[Problem]:
    """Refuse a collection with no videos, or an unmounted disk would empty its table of captions."""
    for inventory in (result.upstream("inventory") for result in run.collections):
        if not any(run.plan.inventory(inventory.dataset).values()) and not run.plan.pending_fetch(inventory):
            yield Problem(f"There are no video files in {inventory.settings['folder']} or below it.")


def _replaced_models(run: PlannedRun) -> Iterator[Problem]:
    """Refuse to read a model from a folder that the same run writes."""
    for result in run.collections:
        name, model = result.dataset, run.plan.dataset(result.dataset).model
        if model and model.resolve().is_relative_to((results_folder(name) / "reviewed").resolve()):
            yield Problem(
                f"datasets.{name}.model: a run would replace {model}. Remove the setting, "
                "since a run already captions with the model that was trained on your reviews. "
                "Or copy that folder elsewhere, and name the copy."
            )
        elif run.publishes_model and result.all("caption") and is_a_result(model):
            yield Problem(
                "This run could replace the model that it captions with. "
                "Train the model first, and then ask for captions.csv in a separate run."
            )


def _unsuitable_initial_models(run: PlannedRun) -> Iterator[Problem]:
    for result, experiment in run.experiments():
        if not (folder := experiment.train.init_from):
            continue
        if folder.resolve() == (result.folder / "model").resolve():
            cause = f"this run would replace {folder}. Copy it elsewhere, and start from the copy."
            yield Problem(f"train.init_from: {cause}")
        elif differences := _differences(folder, experiment):
            cause = (
                f"{folder} does not fit this experiment. Give the experiment the model's settings:\n"
                f"{listing(differences)}"
            )
            yield Problem(f"train.init_from: {cause}")


def _differences(model: Path, experiment: Experiment) -> list[str]:
    """Return a line for each setting that keeps the experiment from starting with the model's weights."""
    card = read_card(model)
    theirs, ours = (
        [
            (one.backbone, one.frames, one.precision)
            if isinstance(one, Backbone | BackboneSpec)
            else "imported"
            for one in of
        ]
        for of in (card.features, experiment.sources)
    )
    return [
        f"{setting}: the model has {found}, and the experiment {wanted}"
        for setting, found, wanted in [
            ("features (backbone, frames, precision)", theirs, ours),
            ("pool.normalise", card.pool.normalise, experiment.pool.normalise),
            ("model.decoder", card.model.decoder, experiment.model.decoder),
            ("a flow stream", card.flow_size > 0, experiment.flow is not None),
            ("model.hidden_size", card.model.hidden_size, experiment.model.hidden_size),
        ]
        if found != wanted
    ]


def _unsafe_servers(run: PlannedRun) -> Iterator[Problem]:
    """Refuse to send frames, or the key, to a server that they were not meant for."""
    urls = sorted({step.server for step in run.steps if step.server})
    for url in filter(is_loopback, urls) if run.is_on_cluster else ():
        yield Problem(
            f"On a cluster, the server {url} would refer to the node that each job runs on. "
            "Put the server's host name in the URL, or run without the cluster profile."
        )
    if len(urls) > 1 and os.environ.get(API_KEY):
        yield Problem(
            f"The key in {API_KEY} would be sent to each of these servers:\n{listing(urls)}\n"
            "Run their experiments one at a time, as results/<dataset>/runs/<experiment>/metrics.json."
        )


def _downloads_and_disk_space(run: PlannedRun) -> Iterator[Problem]:
    if run.steps:
        # Imported here, so that a dry run does not wait for the hub's client.
        from lstm_ls.workflow.preflight.disk_space import disk_problems
        from lstm_ls.workflow.preflight.downloads import pending_downloads

        unavailable, downloads = pending_downloads(run.plan, run.steps)
        yield from unavailable
        yield from disk_problems(run.plan, run.steps, downloads)


def _missing_java(run: PlannedRun) -> Iterator[Problem]:
    if run.own_java and run.plan.config.score.meteor and any(step.stage == "score" for step in run.steps):
        try:
            find_java()
        except UserError as error:
            yield Problem(str(error), "METEOR", {"score.meteor": "false"})


def _unusable_gpu(run: PlannedRun) -> Iterator[Problem]:
    device = run.plan.config.device
    if not run.own_torch or device == "cpu" or not any(step.uses_gpu for step in run.steps):
        return
    if device == "cuda" and (fault := gpu_fault()):
        yield Problem(f"The device is set to cuda, but {fault}", "a GPU", {"device": "cpu"})
    elif device != "cuda" and gpus.is_offered() and (fault := gpu_fault()):
        print(f"Warning: jobs will run on the CPU, because {fault}", file=sys.stderr)


def gpu_fault() -> str:
    """Return why torch cannot use a GPU, or "". Another process asks, since this one must not load torch."""
    command = [sys.executable, "-P", "-m", "lstm_ls.runtime.devices"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        last = done.stderr.strip().rpartition("\n")[2]
        return f"torch does not start ({last or f'exit status {done.returncode}'}). Install it again."
    return done.stdout


# In the order in which their problems are listed.
CHECKS = (
    _missing_extras,
    _missing_data,
    _empty_collections,
    _replaced_models,
    _unsuitable_initial_models,
    _unsafe_servers,
    _downloads_and_disk_space,
    _missing_java,
    _unusable_gpu,
)
