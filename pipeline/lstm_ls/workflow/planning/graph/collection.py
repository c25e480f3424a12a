"""The steps behind a collection's captions and index, and the learning from its reviews."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

from lstm_ls.captioning.card import read_card
from lstm_ls.captioning.folder import require_backbones, retrieval_member
from lstm_ls.collection.decisions import Decision
from lstm_ls.config.experiment import Experiment
from lstm_ls.config.outside import code_key
from lstm_ls.config.project import Config
from lstm_ls.config.settings import PRETRAINED, SELF_TAUGHT, Backbone, Effort, Lists, Vocabulary
from lstm_ls.features.spec import MOTION_SPEC, BackboneSpec
from lstm_ls.runtime.errors import UserError
from lstm_ls.workflow.planning.graph.captioners import captioner_plan, self_teaching_step, untrained_captioner
from lstm_ls.workflow.planning.graph.features import (
    catalog_step,
    extraction_step,
    model_plan,
    probe_step,
    text_encoder_steps,
)
from lstm_ls.workflow.planning.graph.training import Recipe, training_step
from lstm_ls.workflow.planning.steps import CaptionerPlan, Step, Steps

# Only `source` matters: a list is as long as what the reviewer was shown.
REVIEW_LISTS = Lists(source="reviews", k=2, include_self=True, same_clip=True, order="binary", seed=0)


def table_needs(config: Config, name: str, decisions: Collection[Decision]) -> Steps:
    """Return the steps behind captions.csv. Captioned clips need a model only if one is named or learnt."""
    dataset, needs = config.datasets[name], [*_reviewed_clips(config, name, decisions)]
    needs.append(extraction_step(needs[0], MOTION_SPEC))
    if dataset.search:  # its features also show which scenes are copies
        needs.append(extraction_step(needs[0], config.search.features))
    if dataset.scenes or dataset.model or learns(config, name, decisions):
        needs.append(caption_step(config, name, decisions))
    if not dataset.scenes and not dataset.model:
        needs.append(catalog_step(name, dataset))
    return *needs, *_transcription(config, name)


def index_needs(config: Config, name: str, decisions: Collection[Decision]) -> Steps:
    clips = _reviewed_clips(config, name, decisions)[0]
    extract = extraction_step(clips, config.search.features)
    return clips, extract, *text_encoder_steps((extract,))


def caption_step(config: Config, name: str, decisions: Collection[Decision]) -> Step:
    """Return the step that captions every scene or clip."""
    clips, dataset = _reviewed_clips(config, name, decisions), config.datasets[name]
    code: list[dict[str, str]] = []
    if dataset.model:
        captioner, needs, code = _named_model(config, dataset.model, dataset.effort, clips[0])
    elif dataset.self_taught:
        captioner, needs = _self_taught_model(config, clips[0])
    else:
        captioner, needs = untrained_captioner(_pretrained(config, name), clips[0])
    if learns(config, name, decisions):
        needs += (_finetune_step(config, clips, captioner),)
    if training := captioner.ensemble[0].training:
        needs += (training.upstream("caption"),)  # whose careful captions the sample keeps
    return Step(name, "caption", {"captioner": captioner, "code": code}, (clips[0], *needs), dataset.model)


def learns(config: Config, name: str, decisions: Collection[Decision]) -> bool:
    """Return whether a run trains on the data set's reviews."""
    if not (config.review.learn and any(decision.caption for decision in decisions)):
        return False
    folder = config.datasets[name].model
    return (read_card(folder) if folder else config.experiments[PRETRAINED]).model.backend.training != "none"


def _reviewed_clips(config: Config, name: str, decisions: Collection[Decision]) -> Steps:
    """Return the step with the scenes, or else the one with the clips and any that finds their decisions."""
    probe = probe_step(name, config.datasets[name])
    match = (Step(name, "match", {}, (probe,)),) if decisions else ()
    if config.datasets[name].scenes:
        return (
            Step(name, "scenes", {"settings": config.scenes}, (probe, *match, *_transcription(config, name))),
        )
    return probe, *match


def _transcription(config: Config, name: str) -> Steps:
    """Return the step that transcribes the data set's speech, if it asks for that."""
    dataset, whisper = config.datasets[name], Step(name, "whisper", {"settings": config.speech})
    return (Step(name, "transcribe", {}, (whisper, probe_step(name, dataset))),) if dataset.speech else ()


def _pretrained(config: Config, name: str) -> Experiment:
    """Return the experiment that captions a collection which names no model, with the collection's effort."""
    experiment = config.experiments[PRETRAINED]
    if experiment.is_trained or not all(isinstance(source, Backbone) for source in experiment.sources):
        raise UserError(
            f"experiments.{PRETRAINED} is set up to need training, so it cannot caption '{name}'. "
            f"Rename your experiment, or set datasets.{name}.model."
        )
    return experiment.with_effort(config.datasets[name].effort)


def _self_taught_model(config: Config, scenes: Step) -> tuple[CaptionerPlan, Steps]:
    """Return the plan of `pretrained`'s model after the training of `self_taught`, and the steps it needs."""
    name, recipe = scenes.dataset, config.experiments[SELF_TAUGHT]
    base = _pretrained(config, name).with_effort("careful")
    if not (base.has_reranker and recipe.is_self_taught):
        raise UserError(
            f"datasets.{name}.self_taught learns from a reranker's choices. "
            f"So experiments.{PRETRAINED} needs rank.weights and must have no server or prompt, "
            f"and experiments.{SELF_TAUGHT} needs lists.source `judge`."
        )
    adapter = recipe.model.model_dump(include={"adapter_rank", "adapter_layers"})
    training = {part: getattr(recipe, part) for part in ("lists", "warm_up", "train")}
    experiment = base.model_copy(update={"model": base.model.model_copy(update=adapter), **training})
    experiment = experiment.with_effort(config.datasets[name].effort or recipe.generate.effort)
    model = untrained_captioner(experiment, scenes)[0].ensemble[0]
    model = replace(model, training=self_teaching_step(experiment, scenes, scenes, recipe.seeds[0]))
    return captioner_plan(experiment, [model], scenes)


def _named_model(
    config: Config, folder: Path, effort: Effort | None, clips: Step
) -> tuple[CaptionerPlan, Steps, list[dict[str, str]]]:
    """Return a model folder's plan, the steps that its whole ensemble needs, and the keys of outside code."""
    card = read_card(folder).with_effort(effort)
    is_careful = bool(card.generate and card.generate.effort == "careful")
    is_reranked = is_careful and bool(card.rank or card.ranker_sha256)
    cards = (card, *card.partners) if is_reranked else (card,)

    def extractions(specs: Iterable[BackboneSpec]) -> Steps:
        return tuple(
            extraction_step(clips, one, flow=one.flow, views=one.views, model=folder) for one in specs
        )

    sources = [extractions(require_backbones(one, folder, config.allow_import)) for one in cards]
    judge = extractions([card.judge] if card.judge and is_reranked else [])
    reads_motion = card.model.states_camera or (is_careful and card.probe_sha256)
    motion = extractions([MOTION_SPEC] if reads_motion else [])
    text_encoder = (
        text_encoder_steps(judge or sources[retrieval_member(cards)], folder) if is_reranked else ()
    )
    model = card.model.model_copy(update={"revision": card.pinned.get("revision")})
    plan = model_plan(clips.dataset, model, card.pool, sources[0], folder)
    return (
        CaptionerPlan((plan,), effort=effort),
        (*chain(*sources), *judge, *motion, *filter(None, [plan.base_model]), *text_encoder),
        [code_key(one.model.decoder) for one in cards],
    )


def _finetune_step(config: Config, clips: Steps, captioner: CaptionerPlan) -> Step:
    """Return the step that trains on the reviews. It starts from the base each time, so none is forgotten."""
    name, review, base = clips[0].dataset, config.review, captioner.ensemble[0]
    dataset, model = config.datasets[name], base.model
    if not model.is_trained:
        model = model.model_copy(update=review.model_dump(include={"adapter_rank", "adapter_layers"}))
    catalog = () if dataset.is_unlabelled else (catalog_step(name, dataset),)
    reviews = Step(name, "reviews", {}, (*clips, *base.sources, *catalog))
    split = Step(name, "split", {"selections": ()}, (reviews,))
    train = review.train.model_copy(update={"init_from": base.folder})
    recipe = Recipe(train, Vocabulary(min_count=1), REVIEW_LISTS)
    training = training_step(replace(base, model=model, folder=None), recipe, split, seed=0)
    settings = {**training.settings, "captioner": captioner, "changes": review.generate}
    return Step(name, "finetune", settings, (*training.needs, *filter(None, [captioner.judge])), base.folder)
