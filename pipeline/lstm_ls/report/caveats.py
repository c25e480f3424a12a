"""What a reader must know of a run's settings or a study's design before trusting its scores."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lstm_ls.config.experiment import Experiment
from lstm_ls.config.project import Study
from lstm_ls.config.settings import Backbone

Scores = Mapping[str, Any]  # a scores.json


def run_notes(settings: Experiment, reranker_folds: Sequence[Mapping[str, bool]]) -> Iterator[str]:
    """Yield where a run fell short of its settings. `reranker_folds` are the split.json of those folds."""
    wants_text = settings.has_reranker and "text" in settings.rank.evidence and not settings.judge
    if settings.members[settings.retrieval_member].text_encoder is None and (
        settings.model.concepts or wants_text
    ):
        yield "No backbone has a text encoder, so there are no concept scores and no `text` for the reranker."
    if settings.rank.is_used and settings.usable_rank.needs_captions:
        yield "With `similar` or `retrieved` under `rank`, the model folder holds your training captions."
    if reranker_folds and settings.train.init_from:
        yield (
            "If the model in train.init_from was trained on these clips, the reranker gives that model's "
            "scores too much weight."
        )
    if any(fold.get("folds_share_sources") for fold in reranker_folds):
        yield "Most clips are cut from a few videos, so the reranker may do worse on new videos."


def study_caveats(
    study: Study, scores: Mapping[str, Scores], keys: Mapping[str, str], control: str, layout: str
) -> Iterator[str]:
    """Yield why a study's rows may not compare. Rows whose effective settings are equal have equal `keys`."""
    if layout == "demo":
        yield "The demo is synthetic: its scores say nothing about real video."
    if left_out := scores[control]["left_out"]:
        yield f"{len(left_out):,} captioned clips were left out: their videos are missing or unreadable."
    if scores[control].get("folds_share_sources"):
        yield (
            "Most clips are cut from a few videos, so the cross-validation folds share videos and the scores "
            "are too optimistic."
        )
    yield from (text for _, text in row_caveats(study, scores, keys, control))


def row_caveats(
    study: Study, scores: Mapping[str, Scores], keys: Mapping[str, str], control: str
) -> Iterator[tuple[str, str]]:
    """Yield those of a study's caveats that are about one row, each after that row's name."""
    firsts: dict[str, str] = {}
    for row, settings in study.rows.items():
        if scores[row]["left_out"].keys() != scores[control]["left_out"].keys():
            cause = f"{row} and {control} left out different clips, so their scores cannot be compared."
            yield row, f"{cause} {row} was scored on {scores[row]['clips']:,} clips."
        if (first := firsts.setdefault(keys[row], row)) != row:
            yield row, f"{row} has the same settings as {first}."
        if study.folds and settings.train.init_from:
            risk = "If that model was trained on these clips, the scores are too optimistic."
            yield row, f"{row} starts from a trained model. {risk}"


def differences_from_the_paper(study: Study, scores: Scores, layout: str) -> list[str]:
    """Return why the paper's figures do not compare with a study's, given its control's `scores`."""
    sources = [source for row in study.rows.values() for source in row.features]
    families = {source.family if isinstance(source, Backbone) else None for source in sources}
    reasons = {
        f"the paper's scores are on {study.published_on}": study.published_on not in (None, layout),
        f"{len(scores['left_out']):,} clips are missing": layout == study.published_on and scores["left_out"],
        "these are not the test clips": study.folds or scores["split"] != "test",
        "the features differ": families != {"vgg19", "c3d"},
    }
    return [reason for reason, holds in reasons.items() if holds]
