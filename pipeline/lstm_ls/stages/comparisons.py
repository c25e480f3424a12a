"""Reading a study's finished steps, or one experiment's, into a comparison."""

import json
from collections.abc import Mapping, Sequence

import numpy as np

from lstm_ls.config.settings import Backbone, Study
from lstm_ls.planning.plan import Plan
from lstm_ls.planning.steps import Step
from lstm_ls.report.comparison import Comparison, System
from lstm_ls.scoring.statistics import ClipScores, corpus_scores
from lstm_ls.storage.arrays import read_arrays, read_attributes
from lstm_ls.storage.documents import read_document
from lstm_ls.storage.tables import read_table
from lstm_ls.text.tokens import tokenize


def read_comparison(plan: Plan, dataset: str, name: str | None) -> Comparison:
    """Of the study `name`, or of the selected experiment."""
    study, rows = plan.study(name), plan.study_steps(dataset, name)
    systems = {row: _system(row, folds, study.published.get(row, {})) for row, folds in rows.items()}
    first = read_document(next(iter(rows.values()))[0].outputs()[0], "scores")
    counts = sorted({len(system.captions) for system in systems.values()})
    clips = " to ".join(f"{count:,}" for count in dict.fromkeys([counts[0], counts[-1]]))
    notes = list(first["notes"])
    if first["left_out"]:
        notes.insert(
            0, f"{len(first['left_out']):,} captioned clips were left out, as missing or undecodable."
        )
    if plan.dataset(dataset).layout == "demo":
        notes.insert(0, "The demo is synthetic: its scores say nothing of real video.")
    return Comparison(
        title=f"{name or plan.config.experiment} on {dataset}",
        scored_on=(
            f"{clips} training and validation clips, by {study.folds}-fold cross-validation"
            if study.folds
            else f"{clips} {first['split']} clips"
        ),
        systems=list(systems.values()),
        control=systems.get(study.control or ""),
        incomparable=_differences_from_the_paper(study, plan.dataset(dataset).layout, len(first["left_out"])),
        notes=notes,
    )


def _system(name: str, folds: Sequence[Step], published: Mapping[str, float]) -> System:
    """Folds hold different clips, so their results are joined."""
    scores = [read_document(fold.outputs()[0], "scores") for fold in folds]
    seeds = [seed["seed"] for seed in scores[0]["seeds"]]
    shown = seeds.index(scores[0]["best_seed"])
    clip_scores = ClipScores(
        [clip for fold in folds for clip in read_attributes(fold.outputs()[1], "clip_scores")["clips"]],
        np.concatenate([read_arrays(fold.outputs()[1], "clip_scores")["parts"] for fold in folds], axis=1),
    )
    joined = corpus_scores(clip_scores.parts, np.ones((1, len(clip_scores.clips))))
    sizes = [fold["clips"] for fold in scores]
    seed_scores = [
        {
            metric: float(
                np.average([fold["seeds"][seed]["scores"][metric] for fold in scores], weights=sizes)
            )
            for metric in scores[0]["scores"]
        }
        | {metric: float(values[seed, 0]) for metric, values in joined.items()}
        for seed in range(len(seeds))
    ]
    captions: dict[str, str] = {}
    memorised = 0
    for fold in folds:
        results = json.loads(fold.all("generate")[shown].outputs()[0].read_bytes())
        captions |= {result["image_id"]: result["caption"] for result in results}
        sentences = read_table(fold.parent("train").parent("vocabulary").outputs()[1], "sentences")
        known = set(map(tuple, sentences["words"]))
        memorised += sum(tuple(tokenize(result["caption"])) in known for result in results)
    trainings = [read_document(step.outputs()[1], "training") for fold in folds for step in fold.all("train")]
    return System(
        name, seed_scores, clip_scores, shown, captions, memorised / len(captions), trainings, published
    )


def _differences_from_the_paper(study: Study, layout: str, left_out: int) -> list[str]:
    sources = [source for row in study.rows.values() for source in row.features]
    has_its_features = all(isinstance(one, Backbone) and one.family in ("vgg19", "c3d") for one in sources)
    reasons = {
        f"the paper's are on {study.published_on}": layout != study.published_on,
        f"{left_out:,} clips are missing": layout == study.published_on and left_out > 0,
        "these are not the test clips": study.folds is not None,
        "the features differ": not has_its_features,
    }
    return [reason for reason, holds in reasons.items() if holds]
