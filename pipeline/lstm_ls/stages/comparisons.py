"""Reading a study's finished steps, or one experiment's, into a comparison."""

from collections.abc import Iterator, Mapping
from typing import Any

from lstm_ls.config.settings import Backbone, Study
from lstm_ls.data.tokens import tokenize
from lstm_ls.planning.plan import Plan
from lstm_ls.planning.steps import Step
from lstm_ls.report.comparison import Comparison, System
from lstm_ls.scoring.statistics import ClipScores
from lstm_ls.stages.records import seed_predictions
from lstm_ls.storage.arrays import read_arrays, read_attributes
from lstm_ls.storage.documents import read_document
from lstm_ls.storage.tables import read_table


def read_comparison(plan: Plan, dataset: str, name: str | None) -> Comparison:
    """Of the study `name`, or of the selected experiment."""
    study, rows, layout = plan.study(name), plan.study_steps(dataset, name), plan.dataset(dataset).layout
    scores = {row: read_document(step.outputs()[0], "scores") for row, step in rows.items()}
    systems = {row: _system(row, step, scores[row], study) for row, step in rows.items()}
    control = study.control or next(iter(rows))
    count, split = scores[control]["clips"], scores[control]["split"]
    return Comparison(
        title=f"{name or plan.config.experiment} on {dataset}",
        scored_on=(
            f"{count:,} training and validation clips, by {study.folds}-fold cross-validation"
            if study.folds
            else f"{count:,} {split} clips"
        ),
        systems=list(systems.values()),
        control=systems[control],
        incomparable=_differences_from_the_paper(study, layout, scores[control]),
        notes=[*_caveats(study, rows, scores, control, layout), *scores[control]["notes"]],
    )


def _system(name: str, step: Step, scores: Mapping[str, Any], study: Study) -> System:
    shown, parts = [seed["seed"] for seed in scores["seeds"]].index(scores["best_seed"]), study.folds or 1
    memorised = 0
    for generate in step.all("generate")[shown * parts : (shown + 1) * parts]:
        sentences = read_table(generate.parent("train").parent("vocabulary").outputs()[1], "sentences")
        known, (captions,) = set(map(tuple, sentences["words"])), seed_predictions([generate], 1)
        memorised += sum(tuple(tokenize(caption)) in known for caption in captions.values())
    file = step.outputs()[1]
    return System(
        name=name,
        seed_scores=[seed["scores"] for seed in scores["seeds"]],
        clip_scores=ClipScores(
            read_attributes(file, "clip_scores")["clips"], read_arrays(file, "clip_scores")["parts"]
        ),
        shown_seed=shown,
        captions=seed_predictions(step.all("generate"), parts)[shown],
        memorised=memorised / scores["clips"],
        trainings=[read_document(train.outputs()[1], "training") for train in step.all("train")],
        published=study.published.get(name, {}),
    )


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
