"""Which steps an experiment takes, and exactly which settings each depends on."""

from itertools import chain
from pathlib import Path

from lstm_ls.config.outside import code_key
from lstm_ls.config.settings import Backbone, Config, Dataset, Experiment, ImportedFeatures, Train
from lstm_ls.runtime.errors import UserError
from lstm_ls.workflow.steps import Step

CUT_SETTINGS = {"captions", "mapping", "encoding", "columns", "times", "text_files", "subtitles"}
CATALOG_SETTINGS = {*CUT_SETTINGS, "layout", "root", "videos", "split", "source_pattern"}

Steps = tuple[Step, ...]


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


def score_step(config: Config, name: str, experiment: Experiment, folds: int | None = None) -> Step:
    """With `folds`, of a cross-validation: the folds' captions are scored together."""
    dataset = config.datasets[name]
    if dataset.scenes:
        raise UserError(
            f"datasets.{name} has no captions to score against. Ask for results/{name}/captions.csv."
        )
    catalog = catalog_step(name, dataset)
    policy = {"missing_clips": dataset.missing_clips} | ({} if experiment.is_trained else {"trains": False})
    members = (experiment, *experiment.partners)  # also with no ranker, so that turning it off trains nothing
    if any(one.flow for one in members) and dataset.video_folder is None:
        raise UserError(
            f"datasets.{name}: optical flow needs `videos`. In a study, leave its row out: `skip: [S2VT]`."
        )

    check = None
    if any(isinstance(source, Backbone) for one in members for source in one.sources):
        check = Step(name, "check", policy, (catalog, probe_step(name, dataset)))
    sources = [_sources(name, dataset, one, check) for one in members]
    usable = Step(name, "usable", policy, (catalog, *chain(*sources), *filter(None, [check])))

    parts = _folds(usable, folds) or (usable,)
    if limits := experiment.subset.model_dump(exclude_none=True):
        parts = tuple(
            Step(name, "subset", {f"most_{key}": n for key, n in limits.items()}, (one,)) for one in parts
        )
    score = config.score.model_copy(update={"split": "test"}) if folds else config.score  # a fold's own
    by_part = [_generations(experiment, catalog, part, sources, score.split) for part in parts]
    generations = [step for of_a_seed in zip(*by_part, strict=True) for step in of_a_seed]
    trainings = [step.one("train") for step in generations]
    return Step(name, "score", {"settings": score}, (catalog, *parts, *trainings, *generations))


def _sources(name: str, dataset: Dataset, experiment: Experiment, check: Step | None) -> Steps:
    flow = [_features(name, dataset, experiment.flow, check, flow=True)] if experiment.flow else []
    return (*(_features(name, dataset, source, check) for source in experiment.features), *flow)


def _features(
    name: str, dataset: Dataset, source: Backbone | ImportedFeatures, check: Step | None, **flow: bool
) -> Step:
    if isinstance(source, ImportedFeatures):
        return Step(name, "import_features", {"file": source.file}, watch=source.file)
    return extraction(weights_step(name, source, **flow), probe_step(name, dataset), check)


def weights_step(name: str, source: Backbone, **flow: bool) -> Step:
    return Step(
        name, "weights", {"backbone": source, **flow, **code_key(source.family)}, watch=source.weights
    )


def extraction(weights: Step, probe: Step, check: Step | None = None) -> Step:
    return extract_step(Step(weights.dataset, "decode", {}, (weights, probe), after=check))


def tower_steps(sources: Steps, place: int | None, model: Path | None = None) -> Steps:
    """One step, or none."""
    if place is None:
        return ()
    return (Step(sources[place].dataset, "tower", {"model": model}, (sources[place].one("weights"),)),)


def _folds(usable: Step, folds: int | None) -> Steps:
    return tuple(
        Step(usable.dataset, "fold", {"fold": fold, "folds": folds}, (usable,)) for fold in range(folds or 0)
    )


def _generations(
    experiment: Experiment, catalog: Step, usable: Step, sources: list[Steps], split: str
) -> list[Step]:
    """One for each seed. One ranker serves them all. `sources` are those of each member."""
    name, rank, ranker = catalog.dataset, experiment.usable_rank, []

    def trainings(clips: Step, seed: int) -> list[Step]:
        members = zip(experiment.members, sources, strict=False)
        return [training_step(member, catalog, clips, own, seed) for member, own in members]

    seeds = experiment.seeds if experiment.is_trained else experiment.seeds[:1]  # it draws nothing
    by_seed = [trainings(usable, seed) for seed in seeds]
    if rank.is_used:
        guide = experiment.guide
        pool = by_seed[0][guide].one("pool")
        retrieve = [Step(name, "retrieve", {}, (usable, pool))] if rank.needs_captions else []
        held_out = [step for fold in _folds(usable, rank.folds) for step in trainings(fold, 0)]
        tower = tower_steps(
            sources[guide], experiment.members[guide].tower if "text" in rank.evidence else None
        )
        needs = (catalog, usable, by_seed[0][0].one("vocabulary"), *retrieve, *held_out, *tower)
        ranker = [Step(name, "rank", {"settings": rank, "generate": experiment.generate}, needs)]
    settings = {"settings": experiment.generate, "split": split}
    return [Step(name, "generate", settings, (usable, own[0].one("pool"), *own, *ranker)) for own in by_seed]


def training_step(experiment: Experiment, catalog: Step, usable: Step, sources: Steps, seed: int) -> Step:
    name, model, train = catalog.dataset, experiment.usable_model, experiment.train
    pool = Step(name, "pool", {"settings": experiment.pool, "frames": model.reads_frames}, (usable, *sources))
    if not experiment.is_trained:
        return Step(name, "adopt", {"model": model, "seed": seed}, (usable, pool))
    words: dict[str, object] = {"settings": experiment.vocabulary, "unpaired": experiment.unpaired}
    words |= {"as_written": True} if experiment.is_pretrained else {}
    vocabulary = Step(name, "vocabulary", words, (catalog, usable), experiment.unpaired)
    embed = []
    if model.concepts or experiment.unpaired:
        texts = {"concepts": model.concepts, "parent": train.init_from}
        tower = tower_steps(sources, experiment.tower)
        embed = [Step(name, "embed", texts, (*tower, vocabulary), train.init_from)]

    def training(train: Train, *more: Step) -> Step:
        settings = {"model": model, "settings": _effective(train), "seed": seed, **code_key(model.decoder)}
        needs = (catalog, usable, pool, vocabulary, *more, *embed)
        return Step(name, "train", settings, needs, train.init_from)

    first = []
    if experiment.warm_up.epochs:
        schedule = experiment.warm_up.model_dump(exclude_none=True)
        first = [training(train.without_lists().model_copy(update=schedule))]
    if not train.needs_lists:
        return training(train, *first)
    if usable.stage == "choices":
        order, lists = "binary", Step(name, "rankings", {}, (usable, vocabulary))
    elif experiment.lists.source == "own":
        order, needs = "binary", (usable, pool, vocabulary, *first)  # its distances are kept
        lists = Step(
            name, "propose", {"k": experiment.lists.k, "max_words": experiment.generate.max_words}, needs
        )
    else:
        order, search = experiment.lists.order, experiment.lists.model_copy(update={"order": "binary"})
        lists = Step(name, "neighbours", {"settings": search}, (vocabulary,))
    triplets = Step(name, "triplets", {"order": order, "graded": train.graded}, (lists,))
    return training(train, lists, triplets, *first)


def _effective(train: Train) -> Train:
    """So that trying another ranking term does not train the control again."""
    unused: dict[str, object] = {} if train.needs_lists else {"listwise_from": 1}
    if not train.listwise_weight:
        unused |= {"ranking": "linear", "margin": 0.0, "graded": False, "per_word": False}
    return train.model_copy(update=unused)
