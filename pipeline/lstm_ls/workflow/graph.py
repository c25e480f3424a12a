"""Which steps an experiment takes, and exactly which settings each depends on."""

from pathlib import Path

from lstm_ls.config.outside import code_key
from lstm_ls.config.settings import Backbone, Config, Dataset, Experiment, ImportedFeatures
from lstm_ls.features.description import tower_place
from lstm_ls.model.folder import read_card, require_backbones
from lstm_ls.runtime.errors import UserError
from lstm_ls.workflow.steps import Step

CATALOG_SETTINGS = {"layout", "root", "videos", "captions", "mapping", "encoding", "columns", "split"}

Steps = tuple[Step, ...]


def fetch_step(name: str, dataset: Dataset, part: str) -> Step:
    # The demo's videos and captions are rendered together.
    return Step(name, "fetch", {"root": dataset.root, "part": "videos" if dataset.layout == "demo" else part})


def probe_step(name: str, dataset: Dataset) -> Step:
    if dataset.video_folder is None:
        raise UserError(f"datasets.{name}: set `videos`. Only imported features need none.")
    return Step(name, "probe", {}, (Step(name, "inventory", {"folder": dataset.video_folder}),))


def extract_step(decode: Step) -> Step:
    return Step(decode.dataset, "extract", {}, (*decode.needs, decode))


def score_step(config: Config, name: str, experiment: Experiment, folds: int | None = None) -> Step:
    """With `folds`, of a cross-validation: the folds' captions are scored together."""
    dataset = config.datasets[name]
    catalog = Step(name, "catalog", dataset.model_dump(include=CATALOG_SETTINGS))
    policy = {"missing_clips": dataset.missing_clips} | (
        {"trains": False} if experiment.is_pretrained else {}
    )
    if experiment.flow and dataset.video_folder is None:
        raise UserError(
            f"datasets.{name}: optical flow needs `videos`. In a study, leave its row out: `skip: [S2VT]`."
        )

    check = None
    if any(isinstance(source, Backbone) for source in experiment.sources):
        check = Step(name, "check", policy, (catalog, probe_step(name, dataset)))
    sources = tuple(_features(name, dataset, source, check) for source in experiment.features)
    if experiment.flow:
        sources += (_features(name, dataset, experiment.flow, check, flow=True),)
    usable = Step(name, "usable", policy, (catalog, *sources, *filter(None, [check])))

    parts = _folds(usable, folds) or (usable,)
    by_part = [_generations(experiment, catalog, part, sources) for part in parts]
    generations = [step for of_a_seed in zip(*by_part, strict=True) for step in of_a_seed]
    trainings = [step.one("train") for step in generations]
    return Step(name, "score", {"settings": config.score}, (catalog, *parts, *trainings, *generations))


def caption_step(config: Config, name: str) -> Step:
    """Captions for every video of a data set, from the model folder that it names."""
    dataset = config.datasets[name]
    if (model := dataset.model) is None:
        raise UserError(f"results/{name}/captions.csv needs a model folder: set datasets.{name}.model.")
    probe, card = probe_step(name, dataset), read_card(model)
    extracts = tuple(
        _extract(Step(name, "weights", {"backbone": backbone, "model": model}), probe, None)
        for backbone in require_backbones(card, model, config.allow_import)
    )
    tower = _tower(extracts, tower_place(card.features) if card.ranker_sha256 else None, model)
    settings = {"model": model, **code_key(card.model.decoder)}
    return Step(name, "caption", settings, (probe, *extracts, *tower), watch=model)


def _features(
    name: str, dataset: Dataset, source: Backbone | ImportedFeatures, check: Step | None, **flow: bool
) -> Step:
    if isinstance(source, ImportedFeatures):
        return Step(name, "import_features", {"file": source.file}, watch=source.file)
    weights = Step(
        name, "weights", {"backbone": source, **flow, **code_key(source.family)}, watch=source.weights
    )
    return _extract(weights, probe_step(name, dataset), check)


def _extract(weights: Step, probe: Step, check: Step | None) -> Step:
    return extract_step(Step(weights.dataset, "decode", {}, (weights, probe), after=check))


def _tower(sources: Steps, place: int | None, model: Path | None = None) -> Steps:
    """One step, or none."""
    if place is None:
        return ()
    return (Step(sources[place].dataset, "tower", {"model": model}, (sources[place].one("weights"),)),)


def _folds(usable: Step, folds: int | None) -> Steps:
    return tuple(
        Step(usable.dataset, "fold", {"fold": fold, "folds": folds}, (usable,)) for fold in range(folds or 0)
    )


def _generations(experiment: Experiment, catalog: Step, usable: Step, sources: Steps) -> list[Step]:
    """One for each seed. One ranker serves them all."""
    name, rank, ranker = catalog.dataset, experiment.usable_rank, []
    seeds = experiment.seeds[:1] if experiment.is_pretrained else experiment.seeds  # it draws nothing
    trainings = [_training(experiment, catalog, usable, sources, seed) for seed in seeds]
    pool = trainings[0].one("pool")
    if rank.folds:
        vocabulary = trainings[0].one("vocabulary")
        held_out = [_training(experiment, catalog, fold, sources, 0) for fold in _folds(usable, rank.folds)]
        tower = _tower(sources, experiment.tower if "text" in rank.evidence else None)
        needs = (catalog, vocabulary, Step(name, "retrieve", {}, (usable, pool)), *held_out, *tower)
        ranker = [Step(name, "rank", {"settings": rank, "generate": experiment.generate}, needs)]
    return [
        Step(name, "generate", {"settings": experiment.generate}, (usable, pool, step, *ranker))
        for step in trainings
    ]


def _training(experiment: Experiment, catalog: Step, usable: Step, sources: Steps, seed: int) -> Step:
    name, model, train = catalog.dataset, experiment.usable_model, experiment.train
    pool = Step(name, "pool", {"settings": experiment.pool, "frames": model.reads_frames}, (usable, *sources))
    if experiment.is_pretrained:
        return Step(name, "adopt", {"model": model, "seed": seed}, (usable, pool))
    words = {"settings": experiment.vocabulary, "unpaired": experiment.unpaired}
    vocabulary = Step(name, "vocabulary", words, (catalog, usable), experiment.unpaired)
    needs = [catalog, usable, pool, vocabulary]
    # So that trying another ranking term does not train the control again.
    if not train.listwise_weight:
        train = train.model_copy(
            update={"ranking": "linear", "margin": 0.0, "graded": False, "per_word": False}
        )
    if train.needs_lists:
        search = experiment.lists.model_copy(update={"order": "binary"})
        neighbours = Step(name, "neighbours", {"settings": search}, (vocabulary,))
        ordering = {"order": experiment.lists.order, "graded": train.graded}
        needs += [neighbours, Step(name, "triplets", ordering, (neighbours,))]
    else:
        train = train.model_copy(update={"listwise_from": 1})
    if model.concepts or experiment.unpaired:
        texts = {"concepts": model.concepts, "parent": train.init_from}
        tower = _tower(sources, experiment.tower)
        needs.append(Step(name, "embed", texts, (*tower, vocabulary), train.init_from))
    settings = {"model": model, "settings": train, "seed": seed, **code_key(model.decoder)}
    return Step(name, "train", settings, tuple(needs), train.init_from)
