"""The graph: which steps lead to each result, and exactly which settings each depends on.

It reads from top to bottom as a clip passes through it: videos and features, training, scores, and then a
collection's captions. The rules in workflow/rules/ say which files pass along each edge.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from lstm_ls.captioning.card import read_card
from lstm_ls.captioning.folder import require_backbones, retrieval_member
from lstm_ls.collection.decisions import Decision
from lstm_ls.config.datasets import Dataset
from lstm_ls.config.outside import code_key
from lstm_ls.config.project import Config
from lstm_ls.config.registry import LIST_SOURCES
from lstm_ls.config.settings import (
    PRETRAINED,
    TEXT_ENCODER_FAMILY,
    Backbone,
    Experiment,
    Generate,
    ImportedFeatures,
    Lists,
    Model,
    Pool,
    Train,
    Vocabulary,
    WarmUp,
)
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.runtime.errors import UserError
from lstm_ls.workflow.planning.steps import ModelPlan, Step, Steps

CUT_SETTINGS = {"captions", "mapping", "encoding", "columns", "times", "text_files", "subtitles"}
CATALOG_SETTINGS = {*CUT_SETTINGS, "layout", "root", "videos", "split", "source_pattern"}
# Only `source` matters: a list is as long as what the reviewer was shown.
REVIEW_LISTS = Lists(source="reviews", k=2, include_self=True, same_clip=True, order="binary", seed=0)


# ---- Videos, captions and features ----


def fetch_step(name: str, dataset: Dataset, part: str) -> Step:
    # The demo's videos and captions are rendered together.
    return Step(name, "fetch", {"root": dataset.root, "part": "videos" if dataset.layout == "demo" else part})


def probe_step(name: str, dataset: Dataset) -> Step:
    if dataset.video_folder is None:
        raise UserError(f"datasets.{name}: set `videos`. Only imported features need none.")
    return Step(name, "probe", {}, (Step(name, "inventory", {"folder": dataset.video_folder}),))


def catalog_step(name: str, dataset: Dataset) -> Step:
    return Step(name, "catalog", dataset.model_dump(include=CATALOG_SETTINGS))


def extract_step(decode: Step) -> Step:
    return Step(decode.dataset, "extract", {}, (*decode.needs, decode))


def _extraction(
    clips: Step,
    backbone: Backbone | BackboneSpec,
    *,
    flow: bool = False,
    model: Path | None = None,
    check: Step | None = None,
) -> Step:
    """Return the `extract` step of a backbone in the settings, or of one that the folder `model` pins."""
    settings = {"backbone": backbone, "flow": flow, "model": model, **code_key(backbone.family)}
    weights = Step(clips.dataset, "weights", settings, watch=None if model else backbone.weights)
    return extract_step(Step(clips.dataset, "decode", {}, (weights, clips), after=check))


def _sources(name: str, dataset: Dataset, experiment: Experiment, check: Step | None) -> Steps:
    """Return a step for each source of the experiment's features."""

    def step(source: Backbone | ImportedFeatures, flow: bool) -> Step:
        if isinstance(source, ImportedFeatures):
            return Step(name, "import_features", {"file": source.file}, watch=source.file)
        return _extraction(probe_step(name, dataset), source, flow=flow, check=check)

    return tuple(
        step(source, index == len(experiment.features)) for index, source in enumerate(experiment.sources)
    )


def _text_encoder(sources: Steps, model: Path | None = None) -> Steps:
    """Return the step that loads the text encoder of the first backbone that has one, or no step."""
    for weights in (step for source in sources for step in source.all("weights")):
        if weights.settings["backbone"].family == TEXT_ENCODER_FAMILY and not weights.settings["flow"]:
            return (Step(weights.dataset, "text_encoder", {"model": model}, (weights,)),)
    return ()


def _model_plan(name: str, model: Model, pool: Pool, sources: Steps, folder: Path | None = None) -> ModelPlan:
    """Return the plan of a model that has no training step so far."""
    base_model = None
    if model.backend.downloads:
        base_model = Step(name, "base_model", {"model": model}, watch=model.local_folder)
    return ModelPlan(model, pool, sources, folder=folder, base_model=base_model)


def _narrowed(split: Step, selection: Mapping[str, int | None]) -> Step:
    """Return the `split` step that makes one more selection: a fold, or a subset."""
    return replace(split, settings={"selections": (*split.settings["selections"], selection)})


def _folds(split: Step, folds: int | None) -> Steps:
    return tuple(_narrowed(split, {"fold": fold, "folds": folds}) for fold in range(folds or 0))


# ---- Training ----


class Recipe(NamedTuple):
    """How a model is trained: as an experiment says, or as the settings under `review` do."""

    train: Train
    vocabulary: Vocabulary
    lists: Lists
    warm_up: WarmUp = WarmUp()
    unpaired: Path | None = None
    max_words: int | None = None  # of the candidates in its own lists

    @classmethod
    def of(cls, one: Experiment) -> "Recipe":
        return cls(one.train, one.vocabulary, one.lists, one.warm_up, one.unpaired, one.generate.max_words)


def _training(plan: ModelPlan, recipe: Recipe, split: Step, seed: int) -> Step:
    name, train = split.dataset, recipe.train
    words = {"settings": recipe.vocabulary, "unpaired": recipe.unpaired}
    vocabulary = Step(
        name, "vocabulary", words, (split, *(split.needs if recipe.unpaired else ())), recipe.unpaired
    )
    embed = []
    if plan.model.concepts or recipe.unpaired:
        texts = {"concepts": plan.model.concepts, "parent": train.init_from}
        embed = [Step(name, "embed", texts, (*_text_encoder(plan.sources), vocabulary), train.init_from)]

    def training(train: Train, *more: Step) -> Step:
        settings = {
            "model": plan,
            "settings": _effective(train),
            "seed": seed,
            **code_key(plan.model.decoder),
        }
        return Step(name, "train", settings, (split, *plan.needs, vocabulary, *more, *embed), train.init_from)

    warm_up = []
    if recipe.warm_up.epochs:
        warm_up = [
            training(train.without_lists().model_copy(update=recipe.warm_up.model_dump(exclude_none=True)))
        ]
    if not train.needs_lists:
        return training(train, *warm_up)
    lists = Step(name, "lists", {"settings": recipe.lists}, (split, vocabulary))
    if LIST_SOURCES[recipe.lists.source].needs_model:
        needs = (*lists.needs, *plan.needs, *warm_up)
        lists = Step(name, "lists", {**lists.settings, "max_words": recipe.max_words}, needs)
    return training(train, lists, Step(name, "triplets", {"graded": train.graded}, (lists,)), *warm_up)


def _effective(train: Train) -> Train:
    """Reset the settings that have no effect, so that trying another ranking term spares the control."""
    unused: dict[str, object] = {} if train.needs_lists else {"listwise_from": 1}
    if not train.listwise_weight:
        unused |= {"ranking": "linear", "margin": 0.0, "graded": False, "per_word": False}
    return train.model_copy(update=unused)


# ---- An experiment's scores ----


def score_step(config: Config, name: str, experiment: Experiment, folds: int | None = None) -> Step:
    """Return the step that scores an experiment. With `folds`, it scores all the folds' captions together."""
    dataset = config.datasets[name]
    if dataset.scenes:
        raise UserError(
            f"datasets.{name} has no captions to score against. Ask for results/{name}/captions.csv."
        )
    catalog = catalog_step(name, dataset)
    policy = {"missing_clips": dataset.missing_clips, "trains": experiment.is_trained}
    members = (experiment, *experiment.partners)  # also with no ranker, so that turning it off trains nothing
    if any(one.flow for one in members) and dataset.video_folder is None:
        raise UserError(
            f"datasets.{name}: optical flow needs `videos`. In a study, leave its row out: `skip: [S2VT]`."
        )

    check = None
    if any(one.reads_videos for one in members):
        check = Step(name, "check", policy, (catalog, probe_step(name, dataset)))
    sources = [_sources(name, dataset, one, check) for one in members]
    usable = Step(name, "usable", policy, (catalog, *chain(*sources), *filter(None, [check])))

    whole = Step(name, "split", {"selections": ()}, (usable, catalog))
    parts = _folds(whole, folds) or (whole,)
    if experiment.subset.clips or experiment.subset.captions:
        parts = tuple(_narrowed(part, experiment.subset.model_dump()) for part in parts)
    score = config.score.model_copy(update={"split": "test"}) if folds else config.score  # a fold's own
    by_part = [_generations(experiment, part, sources, score.split) for part in parts]
    generations = [step for of_a_seed in zip(*by_part, strict=True) for step in of_a_seed]
    trainings = [step for generate in generations for step in generate.all("train")[:1]]
    return Step(name, "score", {"settings": score}, (catalog, usable, *parts, *trainings, *generations))


def _generations(experiment: Experiment, split: Step, sources: list[Steps], scored: str) -> list[Step]:
    """Return a `generate` step for each seed. One reranker serves all. `sources` are those of each member."""
    name, rank = split.dataset, experiment.usable_rank

    def ensemble(clips: Step, seed: int) -> list[ModelPlan]:
        found = []
        for member, own in zip(experiment.members, sources, strict=False):
            plan = _model_plan(name, member.usable_model, member.pool, own)
            training = _training(plan, Recipe.of(member), clips, seed) if member.is_trained else None
            found.append(replace(plan, training=training))
        return found

    seeds = experiment.seeds if experiment.is_trained else experiment.seeds[:1]  # it draws nothing
    by_seed, reranker = {seed: ensemble(split, seed) for seed in seeds}, []
    if rank.is_used:
        first, held_out = by_seed[seeds[0]], [ensemble(fold, 0) for fold in _folds(split, rank.folds)]
        member = first[experiment.retrieval_member]
        assert first[0].training  # only a partner may be untrained
        needs = [split, first[0].training.one("vocabulary"), *_needs_of(chain(*held_out))]
        if rank.needs_captions:
            needs += [
                *member.sources,
                Step(name, "retrieve", {"pool": member.pool}, (split, *member.sources)),
            ]
        needs += _text_encoder(member.sources) if "text" in rank.evidence else ()
        settings = {"settings": rank, "generate": experiment.generate, "folds": held_out}
        reranker = [Step(name, "rank", settings, tuple(needs))]
    shared = {"settings": experiment.generate, "split": scored}
    return [
        Step(
            name,
            "generate",
            shared | {"ensemble": plans, "seed": seed},
            (split, *_needs_of(plans), *reranker),
        )
        for seed, plans in by_seed.items()
    ]


def _needs_of(plans: Iterable[ModelPlan]) -> Steps:
    return tuple({step.key: step for plan in plans for step in plan.needs}.values())


# ---- A collection's captions, index and reviews ----


def table_needs(config: Config, name: str, decisions: Collection[Decision]) -> Steps:
    """Return the steps behind captions.csv. Captioned clips need a model only if one is named or learnt."""
    dataset, needs = config.datasets[name], [*_reviewed_clips(config, name, decisions)]
    if dataset.scenes or dataset.model or learns(config, name, decisions):
        needs.append(caption_step(config, name, decisions))
    if not dataset.scenes and not dataset.model:
        needs.append(catalog_step(name, dataset))
    if dataset.speech:
        whisper = Step(name, "whisper", {"settings": config.speech})
        needs.append(Step(name, "transcribe", {}, (whisper, probe_step(name, dataset))))
    return tuple(needs)


def index_needs(config: Config, name: str, decisions: Collection[Decision]) -> Steps:
    clips = _reviewed_clips(config, name, decisions)[0]
    extract = _extraction(clips, config.search.features)
    return clips, extract, *_text_encoder((extract,))


def caption_step(config: Config, name: str, decisions: Collection[Decision]) -> Step:
    """Return the step that captions every scene or clip."""
    clips, folder = _reviewed_clips(config, name, decisions), config.datasets[name].model
    if folder:
        generate, (base, needs, code) = None, _named_model(config, folder, clips[0])
    else:
        generate, base = config.experiments[PRETRAINED].generate, _untrained_model(config, clips[0])
        needs, code = base.needs, []
    if learns(config, name, decisions):
        needs += (_finetune_step(config, clips, base, generate),)
    return Step(
        name, "caption", {"base": base, "generate": generate, "code": code}, (clips[0], *needs), folder
    )


def candidates_step(config: Config, name: str, decisions: Collection[Decision]) -> Step:
    caption = caption_step(config, name, decisions)
    return Step(
        name,
        "candidates",
        {"count": config.review.ready},
        (*_reviewed_clips(config, name, decisions), caption),
    )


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
        return (Step(name, "scenes", {"settings": config.scenes}, (probe, *match)),)
    return probe, *match


def _untrained_model(config: Config, clips: Step) -> ModelPlan:
    experiment, name = config.experiments[PRETRAINED], clips.dataset
    backbones = [source for source in experiment.sources if isinstance(source, Backbone)]
    if experiment.is_trained or len(backbones) < len(experiment.sources):
        raise UserError(
            f"experiments.{PRETRAINED} needs training here, so it cannot caption '{name}'. "
            f"Rename your experiment, or set datasets.{name}.model."
        )
    return _model_plan(
        name, experiment.usable_model, experiment.pool, tuple(_extraction(clips, one) for one in backbones)
    )


def _named_model(config: Config, folder: Path, clips: Step) -> tuple[ModelPlan, Steps, list[dict[str, str]]]:
    """Return a model folder's plan, the steps that its whole ensemble needs, and the keys of outside code."""
    cards = (card := read_card(folder), *card.partners)
    sources = [
        tuple(
            _extraction(clips, spec, flow=spec.flow, model=folder)
            for spec in require_backbones(one, folder, config.allow_import)
        )
        for one in cards
    ]
    text_encoder = _text_encoder(sources[retrieval_member(cards)], folder) if card.ranker_sha256 else ()
    model = card.model.model_copy(update={"revision": card.pinned.get("revision")})
    plan = _model_plan(clips.dataset, model, card.pool, sources[0], folder)
    return (
        plan,
        (*chain(*sources), *filter(None, [plan.base_model]), *text_encoder),
        [code_key(one.model.decoder) for one in cards],
    )


def _finetune_step(config: Config, clips: Steps, base: ModelPlan, generate: Generate | None) -> Step:
    """Return the step that trains on the reviews. It starts from the base each time, so none is forgotten."""
    name, review, model = clips[0].dataset, config.review, base.model
    dataset = config.datasets[name]
    if not model.is_trained:
        model = model.model_copy(update=review.model_dump(include={"adapter_rank", "adapter_layers"}))
    catalog = () if dataset.is_unlabelled else (catalog_step(name, dataset),)
    reviews = Step(name, "reviews", {}, (*clips, *base.sources, *catalog))
    split = Step(name, "split", {"selections": ()}, (reviews,))
    train = review.train.model_copy(update={"init_from": base.folder})
    recipe = Recipe(train, Vocabulary(min_count=1), REVIEW_LISTS)
    training = _training(replace(base, model=model, folder=None), recipe, split, seed=0)
    settings = {**training.settings, "base": base, "generate": generate, "changes": review.generate}
    return Step(name, "finetune", settings, training.needs, base.folder)
