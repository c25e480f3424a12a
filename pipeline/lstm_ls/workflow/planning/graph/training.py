"""The steps that train one model: its vocabulary, warm-up, ranked lists and triplets."""

from pathlib import Path
from typing import NamedTuple

from lstm_ls.config.experiment import Experiment
from lstm_ls.config.outside import code_key
from lstm_ls.config.registry import LIST_SOURCES
from lstm_ls.config.settings import Lists, Train, Vocabulary, WarmUp
from lstm_ls.workflow.planning.graph.features import text_encoder_steps
from lstm_ls.workflow.planning.steps import ModelPlan, Step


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


def training_step(plan: ModelPlan, recipe: Recipe, split: Step, seed: int) -> Step:
    name, train = split.dataset, recipe.train
    words = {"settings": recipe.vocabulary, "unpaired": recipe.unpaired}
    vocabulary = Step(
        name, "vocabulary", words, (split, *(split.needs if recipe.unpaired else ())), recipe.unpaired
    )
    embed = []
    if plan.model.concepts or recipe.unpaired:
        texts = {"concepts": plan.model.concepts, "parent": train.init_from}
        embed = [Step(name, "embed", texts, (*text_encoder_steps(plan.sources), vocabulary), train.init_from)]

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
