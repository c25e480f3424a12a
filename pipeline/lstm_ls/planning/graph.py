"""The DAG: which steps an experiment takes, and exactly which settings each depends on."""

from lstm_ls.config.settings import Backbone, Config, Dataset, Experiment, ImportedFeatures
from lstm_ls.errors import UserError
from lstm_ls.models.folder import read_card, require_backbones
from lstm_ls.planning.steps import Step

CATALOG_SETTINGS = {"layout", "root", "videos", "captions", "mapping", "encoding", "columns", "split"}


def fetch_step(name: str, dataset: Dataset, part: str) -> Step:
    # The demo's videos and captions are rendered together.
    return Step(name, "fetch", {"root": dataset.root, "part": "videos" if dataset.layout == "demo" else part})


def score_step(
    config: Config, name: str, experiment: Experiment, fold: tuple[int, int] | None = None
) -> Step:
    """`fold` is (which, of how many), for cross-validation."""
    dataset = config.datasets[name]
    catalog = Step(name, "catalog", dataset.model_dump(include=CATALOG_SETTINGS))
    policy = {"missing_clips": dataset.missing_clips}

    check = None
    if any(isinstance(source, Backbone) for source in experiment.sources):
        check = Step(name, "check", policy, {"catalog": catalog, "probe": _probe(name, dataset)})
    sources = tuple(_features(name, dataset, source, check) for source in experiment.features)
    if experiment.flow:
        weights = Step(
            name, "weights", {"backbone": experiment.flow, "flow": True}, watch=experiment.flow.weights
        )
        sources += (_extract(weights, _probe(name, dataset), check),)
    located = {"check": check} if check else {}
    usable = Step(name, "usable", policy, {"catalog": catalog, "sources": sources, **located})
    if fold:
        usable = Step(name, "fold", {"fold": fold[0], "folds": fold[1]}, {"usable": usable})
    pooling = {"settings": experiment.pool, "frames": experiment.model.reads_frames}
    pool = Step(name, "pool", pooling, {"usable": usable, "sources": sources})

    captions = {"catalog": catalog, "usable": usable}
    vocabulary = Step(name, "vocabulary", {"settings": experiment.vocabulary}, captions)
    lists = {}
    if experiment.train.needs_lists:
        neighbours = Step(name, "neighbours", {"settings": experiment.lists}, {"vocabulary": vocabulary})
        lists = {"neighbours": neighbours, "triplets": Step(name, "triplets", {}, {"neighbours": neighbours})}

    trainings = tuple(
        Step(
            name,
            "train",
            {"model": experiment.model, "settings": experiment.train, "seed": seed},
            {**captions, "pool": pool, "vocabulary": vocabulary, **lists},
            watch=experiment.train.init_from,
        )
        for seed in experiment.seeds
    )
    generations = tuple(
        Step(
            name,
            "generate",
            {"settings": experiment.generate},
            {"usable": usable, "pool": pool, "train": train},
        )
        for train in trainings
    )
    return Step(
        name,
        "score",
        {"settings": config.score},
        {**captions, "trainings": trainings, "generations": generations},
    )


def caption_step(config: Config, name: str) -> Step:
    """Captions for every video of a data set, from the model folder that it names."""
    dataset = config.datasets[name]
    if dataset.model is None:
        raise UserError(f"results/{name}/captions.csv needs a model folder: set datasets.{name}.model.")
    probe = _probe(name, dataset)
    extracts = tuple(
        _extract(Step(name, "weights", {"backbone": backbone, "model": dataset.model}), probe, None)
        for backbone in require_backbones(read_card(dataset.model), dataset.model)
    )
    return Step(
        name, "caption", {"model": dataset.model}, {"probe": probe, "extracts": extracts}, watch=dataset.model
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
    weights = Step(name, "weights", {"backbone": source}, watch=source.weights)
    return _extract(weights, _probe(name, dataset), check)


def _extract(weights: Step, probe: Step, check: Step | None) -> Step:
    return extract_step(
        Step(weights.dataset, "decode", {}, {"weights": weights, "probe": probe}, after=check)
    )
