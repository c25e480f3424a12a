"""Reading a study's finished steps, or one experiment's, into a comparison."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from lstm_ls.config.settings import Backbone, Dataset, Study
from lstm_ls.data.tokens import tokenize
from lstm_ls.report.comparison import Comparison, System
from lstm_ls.scoring.statistics import ClipScores
from lstm_ls.storage.arrays import read_arrays, read_attributes
from lstm_ls.storage.documents import read_document
from lstm_ls.storage.tables import read_table
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.files import read_predictions, seed_captions, training_record
from lstm_ls.workflow.planning.steps import Step


def read_comparison(
    job: Job,
    name: str | None,
    scores: Files,
    clip_scores: Files,
    predictions: Files,
    details: Files,
    histories: Files = NO_FILES,
    sentences: Files = NO_FILES,
    experiment: str | None = None,
) -> Comparison:
    """Of the study `name`, or of the selected experiment."""
    study, layout = job.plan.study(name, experiment), job.dataset.layout
    rows = dict(zip(study.rows, job.step.needs, strict=True))
    scored = {row: read_document(scores.of(step), "scores") for row, step in rows.items()}

    def system(row: str, step: Step) -> System:
        best, by_seed, memorised = scored[row]["best_seed"], seed_captions(step, predictions), 0
        trained = [one for one in step.all("generate") if one.all("train/vocabulary")]
        for generate in (one for one in trained if one.settings["seed"] == best):
            table = read_table(sentences.of(generate.one("train/vocabulary")), "sentences")
            known, written = set(map(tuple, table["words"])), read_predictions(predictions.of(generate))
            memorised += sum(tuple(tokenize(one["caption"])) in known for one in written)
        file = clip_scores.of(step)
        return System(
            name=row,
            seed_scores=[seed["scores"] for seed in scored[row]["seeds"]],
            clip_scores=ClipScores(
                read_attributes(file, "clip_scores")["clips"],
                read_arrays(file, "clip_scores")["parts"],
                study.rows[row].is_trained,
            ),
            shown_seed=list(by_seed).index(best),
            captions=by_seed[best],
            memorised=memorised / scored[row]["clips"],
            trainings=[training_record(one, histories, details) for one in step.all("generate")],
            published=study.published.get(row, {}),
            training_clips=scored[row]["training_clips"] if trained else 0,
            warnings=scored[row]["score_warnings"],
            settings=study.rows[row],
        )

    systems = {row: system(row, step) for row, step in rows.items()}
    control = study.control or next(iter(rows))
    count, split = scored[control]["clips"], scored[control]["split"]
    return Comparison(
        title=f"{name or experiment or job.config.experiment} on {job.step.dataset}",
        scored_on=(
            f"{count:,} training and validation clips, by {study.folds}-fold cross-validation"
            if study.folds
            else f"{count:,} {split} clips"
        ),
        systems=list(systems.values()),
        control=systems[control],
        incomparable=_differences_from_the_paper(study, layout, scored[control]),
        notes=scored[control]["notes"],
        varies_clips=len({row.subset.clips for row in study.rows.values()}) > 1,
        caveats=list(_caveats(study, rows, scored, control, layout)),
        reference=scored[control].get("reference", {}),
        data=_data(job.dataset, study, scored[control]),
        finished=datetime.fromtimestamp(max(file.stat().st_mtime for file in scores)).astimezone(),
    )


def _data(dataset: Dataset, study: Study, scores: Mapping[str, Any]) -> str:
    source = dataset.captions.name if dataset.captions else dataset.layout
    if study.folds:
        return f"{source}: {scores['clips']:,} clips in {study.folds} folds"
    sizes = {"training": scores["training_clips"], "validation": scores["validation_clips"]}
    sizes |= {"test": scores["clips"]} if scores["split"] == "test" else {}
    return f"{source}: {', '.join(f'{size:,} {split}' for split, size in sizes.items())} clips"


def _caveats(
    study: Study, rows: Mapping[str, Step], scores: Mapping[str, Mapping[str, Any]], control: str, layout: str
) -> Iterator[str]:
    if layout == "demo":
        yield "The demo is synthetic: its scores say nothing of real video."
    if left_out := scores[control]["left_out"]:
        yield f"{len(left_out):,} captioned clips were left out, as missing or undecodable."
    if scores[control].get("folds_share_sources"):
        yield "Most clips are cut from a few videos, which the folds share, so the scores are too high."
    firsts: dict[str, str] = {}
    for row, step in rows.items():
        if scores[row]["left_out"].keys() != left_out.keys():
            yield (
                f"{row} lacks other clips than {control} does, and was scored on {scores[row]['clips']:,}: "
                "the two do not compare."
            )
        if (first := firsts.setdefault(step.key, row)) != row:
            yield f"{row} has the same settings as {first}."
        if study.folds and study.rows[row].train.init_from:
            yield f"{row} starts from a trained model. If that saw these clips, its scores are too high."


def _differences_from_the_paper(study: Study, layout: str, scores: Mapping[str, Any]) -> list[str]:
    sources = [source for row in study.rows.values() for source in row.features]
    families = {source.family if isinstance(source, Backbone) else None for source in sources}
    reasons = {
        f"the paper's are on {study.published_on}": study.published_on not in (None, layout),
        f"{len(scores['left_out']):,} clips are missing": layout == study.published_on and scores["left_out"],
        "these are not the test clips": study.folds or scores["split"] != "test",
        "the features differ": families != {"vgg19", "c3d"},
    }
    return [reason for reason, holds in reasons.items() if holds]
