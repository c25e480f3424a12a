"""The DAG: which steps an experiment takes, and exactly which settings each depends on."""

from pathlib import Path

from lstm_ls.config.outside import code_key
from lstm_ls.config.settings import Backbone, Config, Dataset, Experiment, ImportedFeatures
from lstm_ls.features.description import tower_place
from lstm_ls.model.folder import read_card, require_backbones
from lstm_ls.planning.steps import Step
from lstm_ls.runtime.errors import UserError

CATALOG_SETTINGS = {"layout", "root", "videos", "captions", "mapping", "encoding", "columns", "split"}


def fetch_step(name: str, dataset: Dataset, part: str) -> Step:
    # The demo's videos and captions are rendered together.
    return Step(name, "fetch", {"root": dataset.root, "part": "videos" if dataset.layout == "demo" else part})


def score_step(config: Config, name: str, experiment: Experiment, folds: int | None = None) -> Step:
    """With `folds`, of a cross-validation: the folds' captions are scored together."""
    dataset = config.datasets[name]
    catalog = Step(name, "catalog", dataset.model_dump(include=CATALOG_SETTINGS))
    policy = {"missing_clips": dataset.missing_clips}
    if experiment.flow and dataset.video_folder is None:
        raise UserError(
            f"datasets.{name}: optical flow needs `videos`. In a study, leave its row out: `skip: [S2VT]`."
        )

    check = None
    if any(isinstance(source, Backbone) for source in experiment.sources):
        check = Step(name, "check", policy, {"catalog": catalog, "probe": _probe(name, dataset)})
    sources = tuple(_features(name, dataset, source, check) for source in experiment.features)
    if flow := experiment.flow:
        weights = Step(
            name, "weights", {"backbone": flow, "flow": True, **code_key(flow.family)}, watch=flow.weights
        )
        sources += (_extract(weights, _probe(name, dataset), check),)
    located = {"check": check} if check else {}
    usable = Step(name, "usable", policy, {"catalog": catalog, "sources": sources, **located})

    parts = _folds(usable, folds) or (usable,)
    by_part = [_generations(experiment, catalog, part, sources) for part in parts]
    generations = tuple(step for of_a_seed in zip(*by_part, strict=True) for step in of_a_seed)
    trainings = tuple(step.parent("train") for step in generations)
    needs = {"parts": parts, "trainings": trainings, "generations": generations}
    return Step(name, "score", {"settings": config.score}, {"catalog": catalog, **needs})


def _folds(usable: Step, folds: int | None) -> tuple[Step, ...]:
    return tuple(
        Step(usable.dataset, "fold", {"fold": fold, "folds": folds}, {"usable": usable})
        for fold in range(folds or 0)
    )


def _generations(
    experiment: Experiment, catalog: Step, usable: Step, sources: tuple[Step, ...]
) -> list[Step]:
    """One for each seed."""
    name = catalog.dataset
    trainings = [_training(experiment, catalog, usable, sources, seed) for seed in experiment.seeds]
    needs = {"usable": usable, "pool": trainings[0].parent("pool")}
    ranking = {}
    if experiment.rank.folds:
        # One ranker serves every seed.
        held_out = tuple(
            _training(experiment, catalog, fold, sources, 0) for fold in _folds(usable, experiment.rank.folds)
        )
        ranking["rank"] = Step(
            name,
            "rank",
            {"settings": experiment.usable_rank, "generate": experiment.generate},
            {
                "catalog": catalog,
                "vocabulary": trainings[0].parent("vocabulary"),
                "retrieve": Step(name, "retrieve", {}, needs),
                "trainings": held_out,
                **(_tower(sources, experiment.tower) if "text" in experiment.usable_rank.evidence else {}),
            },
        )
    return [
        Step(name, "generate", {"settings": experiment.generate}, {**needs, "train": step, **ranking})
        for step in trainings
    ]


def _training(
    experiment: Experiment, catalog: Step, usable: Step, sources: tuple[Step, ...], seed: int
) -> Step:
    name, captions = catalog.dataset, {"catalog": catalog, "usable": usable}
    model, train, unpaired = experiment.usable_model, experiment.train, experiment.unpaired
    pooling = {"settings": experiment.pool, "frames": model.reads_frames}
    pool = Step(name, "pool", pooling, {"usable": usable, "sources": sources})
    vocabulary = Step(
        name, "vocabulary", {"settings": experiment.vocabulary, "unpaired": unpaired}, captions, unpaired
    )
    needs = {**captions, "pool": pool, "vocabulary": vocabulary}
    # So that trying another ranking term does not train the control again.
    if not train.listwise_weight:
        train = train.model_copy(
            update={"ranking": "linear", "margin": 0.0, "graded": False, "per_word": False}
        )
    if train.needs_lists:
        search = experiment.lists.model_copy(update={"order": "binary"})
        needs["neighbours"] = Step(name, "neighbours", {"settings": search}, {"vocabulary": vocabulary})
        ordering = {"order": experiment.lists.order, "graded": train.graded}
        needs["triplets"] = Step(name, "triplets", ordering, {"neighbours": needs["neighbours"]})
    else:
        train = train.model_copy(update={"listwise_from": 1})
    if model.concepts or unpaired:
        texts = {**_tower(sources, experiment.tower), "vocabulary": vocabulary}
        needs["embed"] = Step(
            name, "embed", {"concepts": model.concepts, "parent": train.init_from}, texts, train.init_from
        )
    settings = {"model": model, "settings": train, "seed": seed, **code_key(model.decoder)}
    return Step(name, "train", settings, needs, train.init_from)


def _tower(sources: tuple[Step, ...], place: int | None, model: Path | None = None) -> dict[str, Step]:
    """As a step's need, where there is one."""
    if place is None:
        return {}
    weights = sources[place].parent("weights")
    return {"tower": Step(weights.dataset, "tower", {"model": model}, {"weights": weights})}


def caption_step(config: Config, name: str) -> Step:
    """Captions for every video of a data set, from the model folder that it names."""
    dataset = config.datasets[name]
    if dataset.model is None:
        raise UserError(f"results/{name}/captions.csv needs a model folder: set datasets.{name}.model.")
    probe, card = _probe(name, dataset), read_card(dataset.model)
    extracts = tuple(
        _extract(Step(name, "weights", {"backbone": backbone, "model": dataset.model}), probe, None)
        for backbone in require_backbones(card, dataset.model, config.allow_import)
    )
    tower = _tower(extracts, tower_place(card.features) if card.ranker_sha256 else None, dataset.model)
    return Step(
        name,
        "caption",
        {"model": dataset.model, **code_key(card.model.decoder)},
        {"probe": probe, "extracts": extracts, **tower},
        watch=dataset.model,
    )


def extract_step(decode: Step) -> Step:
    return Step(decode.dataset, "extract", {}, {**decode.needs, "decode": decode})


def _probe(name: str, dataset: Dataset) -> Step:
    if dataset.video_folder is None:
        raise UserError(f"datasets.{name}: set `videos`. Only imported features need none.")
    return Step(name, "probe", {}, {"inventory": Step(name, "inventory", {"folder": dataset.video_folder})})


def _features(name: str, dataset: Dataset, source: Backbone | ImportedFeatures, check: Step | None) -> Step:
    if isinstance(source, ImportedFeatures):
        return Step(name, "import_features", {"file": source.file}, watch=source.file)
    weights = Step(name, "weights", {"backbone": source, **code_key(source.family)}, watch=source.weights)
    return _extract(weights, _probe(name, dataset), check)


def _extract(weights: Step, probe: Step, check: Step | None) -> Step:
    return extract_step(
        Step(weights.dataset, "decode", {}, {"weights": weights, "probe": probe}, after=check)
    )
