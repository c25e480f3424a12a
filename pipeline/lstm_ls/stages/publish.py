"""Copy an experiment's scores, and its best seed's predictions and model, to results/."""

import logging
import shutil
from collections.abc import Iterator

from lstm_ls.config.settings import Experiment
from lstm_ls.model.folder import RANKER, WEIGHTS, read_card, write_card
from lstm_ls.planning.plan import Plan
from lstm_ls.planning.steps import Step, results_folder
from lstm_ls.storage.atomic import atomic, remove_drafts
from lstm_ls.storage.digests import file_digest
from lstm_ls.storage.documents import read_document, write_document

logger = logging.getLogger(__name__)


def run(plan: Plan, dataset: str, experiment: str | None = None, **_: object) -> None:
    folder = results_folder(dataset, experiment)
    name = experiment or plan.config.experiment
    settings, score = plan.config.experiments[name], plan.score_step(dataset, name)
    scores = read_document(score.outputs()[0], "scores")
    best = settings.seeds.index(scores["best_seed"])
    train, generate = score.all("train")[best], score.all("generate")[best]
    remove_drafts(folder / "model")
    with atomic(folder / "model") as draft:
        trained = train.outputs()[0]
        card = read_card(trained)
        # The folder is used from anywhere, so it names local weights in full.
        features = tuple(
            one.model_copy(update={"weights": one.weights.absolute()}) if one and one.weights else one
            for one in card.features
        )
        rankers = [step.outputs()[0] for step in generate.all("rank")]
        added = {"generate": settings.generate, "ranker_sha256": file_digest(rankers[0]) if rankers else None}
        write_card(draft, card.model_copy(update={**added, "features": features}))
        for ranker in rankers:
            shutil.copyfile(ranker, draft / RANKER)
        shutil.copyfile(trained / WEIGHTS, draft / WEIGHTS)
    with atomic(folder / "predictions.json") as draft:
        shutil.copyfile(generate.outputs()[0], draft)
    for note in _notes(settings, generate):
        logger.warning("Note: %s", note)
        scores["notes"].append(note)
    metrics = {"dataset": dataset, "experiment": name, **scores, "settings": plan.settings_of(dataset, name)}
    write_document(folder / "metrics.json", "metrics", metrics)
    figures = ", ".join(f"{metric} {value:.1f}" for metric, value in scores["scores"].items())
    logger.info("%s: %d %s clips: %s", folder / "metrics.json", scores["clips"], scores["split"], figures)


def _notes(settings: Experiment, generate: Step) -> Iterator[str]:
    """Where the run fell short of what its settings ask for."""
    wants_text = settings.rank.folds and "text" in settings.rank.evidence
    if settings.tower is None and (settings.model.concepts or wants_text):
        yield "No backbone has a text tower, so there are no concept scores and no text evidence."
    for rank in generate.all("rank"):
        if settings.train.init_from:
            yield "If the model in train.init_from saw these clips, the ranker trusts the network too much."
        if read_document(rank.parent("train").parent("fold").outputs()[1], "left_out").get(
            "folds_share_sources"
        ):
            yield "Most clips are cut from a few videos, so the ranker may choose worse on new ones."
