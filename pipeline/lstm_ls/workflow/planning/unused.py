"""The artifacts that no experiment or study of a configuration uses."""

import re
from collections.abc import Iterator
from pathlib import Path

from lstm_ls.collection.decisions import reviews_file
from lstm_ls.collection.table import TABLE, open_table
from lstm_ls.features.spec import label_of, store_names
from lstm_ls.workflow.jobs.files import read_spec
from lstm_ls.workflow.planning.plan import Plan
from lstm_ls.workflow.planning.steps import WORK, Step

HASH = "[0-9a-f]{12}"


def unused_work(plan: Plan) -> Iterator[Path]:
    """Yield the folders of unused steps and of stages that no longer exist, and frames of other shards."""
    used = {step.folder: step for step in _steps(plan)}
    # Such as a seed's model that another experiment starts from.
    read = {folder for step in used.values() if step.watch for folder in step.watch.resolve().parents}
    read |= {model.resolve().parent for model in _reviewed_with()}
    for folder in sorted(WORK.glob("*/*/*")):
        if folder.parent.name == "selected" or not re.fullmatch(HASH, folder.name):
            continue
        if (step := used.get(folder)) is None:
            if folder.resolve() not in read:
                yield folder
        elif step.stage == "decode":
            current = plan.shards(step)
            for path in sorted(folder.iterdir()):
                if (frames := re.search(r"(\d+-of-\d+)\.frames", path.name)) and frames[1] not in current:
                    yield path


def unused_features(plan: Plan) -> Iterator[Path]:
    """Yield the feature stores that no backbone of the configuration uses.

    A store is named by a hash of the weights, so a backbone that has not been loaded here keeps all its own.
    """
    files = {step: step.folder / "backbone.json" for step in _steps(plan) if step.stage == "weights"}
    names = {name for file in files.values() if file.exists() for name in store_names(read_spec(file))}
    loaded = {step.key for step, file in files.items() if file.exists()}
    unknown = {label_of(step.settings["backbone"].backbone) for step in files if step.key not in loaded}
    for store in sorted(plan.config.feature_stores.glob("*")):
        named = re.fullmatch(f"(.*)-{HASH}", store.name)
        if named and store.name not in names and named[1] not in unknown:
            yield store


def _reviewed_with() -> Iterator[Path]:
    """Yield the model folders that write the review page's candidates, until the next run."""
    for file in Path("results").glob(f"*/{TABLE}"):
        with open_table(file) as table:
            yield from map(Path, filter(None, [table.facts["model"]]))


def _steps(plan: Plan) -> Iterator[Step]:
    for name, dataset in plan.config.datasets.items():
        if (WORK / name).is_dir() and (dataset.model or reviews_file(name).exists()):
            # A model folder or reviews that cannot be read must not make their work seem unused.
            plan.result("publish_captions", name)
        yield from plan.every_step(name)
