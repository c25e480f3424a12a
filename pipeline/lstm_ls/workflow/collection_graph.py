"""The steps that caption a data set's videos, index them, and learn from their review."""

from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

from lstm_ls.collection.decisions import Decision
from lstm_ls.config.outside import code_key
from lstm_ls.config.settings import PRETRAINED, Backbone, Config, Experiment, Subset, Vocabulary, WarmUp
from lstm_ls.features.description import tower_place
from lstm_ls.model.folder import guide_of, read_card, require_backbones
from lstm_ls.runtime.errors import UserError
from lstm_ls.workflow.graph import (
    Steps,
    catalog_step,
    extraction,
    probe_step,
    tower_steps,
    training_step,
    weights_step,
)
from lstm_ls.workflow.steps import Step


class Base(NamedTuple):
    """The model that captions until there are reviews, and from which they are learnt."""

    experiment: Experiment  # with its `features`, `pool` and `model`
    extracts: list[Steps]  # for it and for each of its partners
    tower: Steps
    code: dict[str, str]


def clips_step(config: Config, name: str, decisions: Collection[Decision]) -> Step:
    """The data set's scenes, or its clips as they are."""
    clips = probe_step(name, config.datasets[name])
    if decisions:
        clips = Step(name, "match", {}, (clips,))
    return (
        Step(name, "scenes", {"settings": config.scenes}, (clips,)) if config.datasets[name].scenes else clips
    )


def table_needs(config: Config, name: str, decisions: Collection[Decision]) -> Steps:
    """A data set that has captions needs no model for its table, unless it names one or is reviewed."""
    dataset, needs = config.datasets[name], [clips_step(config, name, decisions)]
    if dataset.scenes or dataset.model or learns(config, decisions):
        needs.append(caption_step(config, name, decisions))
    if not dataset.scenes and not dataset.model:
        needs.append(catalog_step(name, dataset))
    if dataset.speech:
        whisper = Step(name, "whisper", {"settings": config.speech})
        needs.append(Step(name, "listen", {}, (whisper, probe_step(name, dataset))))
    return tuple(needs)


def index_needs(config: Config, name: str, decisions: Collection[Decision]) -> Steps:
    clips = clips_step(config, name, decisions)
    extract = extraction(weights_step(name, config.search.features), clips)
    return clips, extract, *tower_steps((extract,), 0)


def offer_step(config: Config, name: str, decisions: Collection[Decision]) -> Step:
    caption = caption_step(config, name, decisions)
    needs = caption.one("probe"), caption, *caption.all("assemble")
    return Step(name, "offer", {"count": config.review.ready}, needs)


def learns(config: Config, decisions: Collection[Decision]) -> bool:
    return config.review.learn and any(decision.caption for decision in decisions)


def caption_step(config: Config, name: str, decisions: Collection[Decision]) -> Step:
    """Captions for every scene or clip."""
    model, clips = config.datasets[name].model, clips_step(config, name, decisions)
    base = _named_base(config, name, clips) if model else _pretrained_base(config, name, clips)
    assembled = []
    if model is None:
        settings = {"untrained": base.experiment.usable_model, "generate": base.experiment.generate}
        assembled = [Step(name, "assemble", settings, (base.extracts[0][0].one("weights"),))]
    if learns(config, decisions):
        assembled = [_learn_step(config, name, clips, base, assembled)]
    needs = (clips, *chain(*base.extracts), *base.tower, *assembled)
    return Step(name, "caption", {"model": model, **base.code}, needs, watch=model)


def _pretrained_base(config: Config, name: str, clips: Step) -> Base:
    experiment = config.experiments[PRETRAINED]
    if experiment.is_trained or not isinstance(backbone := experiment.features[0], Backbone):
        raise UserError(
            f"experiments.{PRETRAINED} needs training here, so it cannot caption '{name}'. "
            f"Rename your experiment, or set datasets.{name}.model."
        )
    return Base(experiment, [(extraction(weights_step(name, backbone), clips),)], (), {})


def _named_base(config: Config, name: str, clips: Step) -> Base:
    model = config.datasets[name].model
    assert model
    members = (card := read_card(model)).members(model)
    described = [require_backbones(one.card, model, config.allow_import) for one in members]
    extracts = [
        tuple(extraction(Step(name, "weights", {"backbone": one, "model": model}), clips) for one in own)
        for own in described
    ]
    guide = members[place := guide_of(members)].card
    tower = tower_steps(extracts[place], tower_place(guide.features) if card.ranker_sha256 else None, model)
    code = "".join(code for one in members for code in code_key(one.card.model.decoder).values())
    features = tuple(Backbone.model_construct(family=one.family, frames=one.frames) for one in described[0])
    own = {"features": features, "pool": card.pool, "model": card.model}
    experiment = config.experiments[PRETRAINED].model_copy(update=own)
    return Base(experiment, extracts, tower, {"code": code} if code else {})


def _learn_step(config: Config, name: str, clips: Step, base: Base, assembled: list[Step]) -> Step:
    """Each round starts from the base again, with all the decisions, so that none is forgotten."""
    dataset, review, model = config.datasets[name], config.review, base.experiment.model
    if base.experiment.is_pretrained and not model.adapter_rank:
        model = model.model_copy(update=review.model_dump(include={"adapter_rank", "adapter_layers"}))
    plain = {"unpaired": None, "vocabulary": Vocabulary(min_count=1), "warm_up": WarmUp(), "subset": Subset()}
    train = review.train.model_copy(update={"init_from": dataset.model})
    experiment = base.experiment.model_copy(update={"model": model, "train": train, **plain})
    captioned = [] if dataset.is_unlabelled else [catalog_step(name, dataset)]
    choices = Step(name, "choices", {}, (clips, *base.extracts[0], *captioned))
    trained = training_step(experiment, choices, choices, base.extracts[0], seed=0)
    settings = {**trained.settings, "base": dataset.model, "generate": review.generate}
    return Step(name, "learn", settings, (*trained.needs, *assembled), dataset.model)
