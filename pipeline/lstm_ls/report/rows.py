"""From the scored rows of a study to the `Comparison` that its tables and its page show."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from lstm_ls.config.datasets import Dataset
from lstm_ls.config.project import Study
from lstm_ls.config.settings import Score
from lstm_ls.report.caveats import Scores, differences_from_the_paper, row_caveats, study_caveats
from lstm_ls.report.comparison import Comparison, System
from lstm_ls.report.settings import shared
from lstm_ls.scoring.statistics import ClipScores


class ScoredRow(NamedTuple):
    key: str  # equal for rows whose effective settings are equal
    scores: Scores
    captions: Mapping[int, Mapping[str, str]]  # by seed and clip
    statistics: np.ndarray  # (seeds, clips, columns), in the order of `captions`
    trainings: Sequence[Mapping[str, Any]]  # training.json of each seed and fold
    memorised: int  # how many of the best seed's captions are training captions, word for word


def compare_rows(
    title: str,
    study: Study,
    dataset: Dataset,
    score: Score,
    rows: Mapping[str, ScoredRow],
    finished: datetime,
) -> Comparison:
    control = study.control or next(iter(rows))
    scores = {name: row.scores for name, row in rows.items()}
    keys, first = {name: row.key for name, row in rows.items()}, scores[control]
    caveats = list(row_caveats(study, scores, keys, control))
    systems = {
        name: _system(name, row, study, [text for whose, text in caveats if whose == name])
        for name, row in rows.items()
    }
    return Comparison(
        title=title,
        scored_on=(
            f"{first['clips']:,} training and validation clips, by {study.folds}-fold cross-validation"
            if study.folds
            else f"{first['clips']:,} {first['split']} clips"
        ),
        systems=list(systems.values()),
        control=systems[control],
        incomparable=differences_from_the_paper(study, first, dataset.layout),
        notes=first["notes"],
        varies_clips=len({row.subset.clips for row in study.rows.values()}) > 1,
        caveats=list(study_caveats(study, scores, keys, control, dataset.layout)),
        baselines=first["reference"],
        data=_data_summary(dataset, study, first),
        finished=finished,
        settings=shared(dataset, score, study.folds),
    )


def _system(name: str, row: ScoredRow, study: Study, caveats: Sequence[str]) -> System:
    settings, best = study.rows[name], row.scores["best_seed"]
    return System(
        name=name,
        seed_scores=[seed["scores"] for seed in row.scores["seeds"]],
        clip_scores=ClipScores(list(row.captions[best]), row.statistics, settings.is_trained),
        shown_seed=list(row.captions).index(best),
        captions=row.captions[best],
        memorised=row.memorised / row.scores["clips"],
        trainings=row.trainings,
        published=study.published.get(name, {}),
        training_clips=row.scores["training_clips"] if settings.is_trained else 0,
        warnings=row.scores["score_warnings"],
        settings=settings,
        caveats=caveats,
        best_seed=best,
    )


def _data_summary(dataset: Dataset, study: Study, scores: Scores) -> str:
    source = dataset.captions.name if dataset.captions else dataset.layout
    if study.folds:
        return f"{source}: {scores['clips']:,} clips in {study.folds} folds"
    sizes = {"training": scores["training_clips"], "validation": scores["validation_clips"]}
    sizes |= {"test": scores["clips"]} if scores["split"] == "test" else {}
    return f"{source}: {', '.join(f'{size:,} {split}' for split, size in sizes.items())} clips"
