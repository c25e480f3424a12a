"""From a user's choice of model to its package: a model folder, or the experiment `pretrained`."""

from dataclasses import replace

from lstm_ls.captioning.backends.loading import pin_base_model
from lstm_ls.captioning.card import Card
from lstm_ls.captioning.choices import ModelChoice
from lstm_ls.captioning.folder import Member, ModelPackage
from lstm_ls.captioning.word_limit import word_limit
from lstm_ls.config.experiment import Experiment
from lstm_ls.config.load import load_config
from lstm_ls.config.settings import PRETRAINED, SHORT_PROMPT, Backbone
from lstm_ls.features.pinning import describe
from lstm_ls.features.spec import with_views
from lstm_ls.features.weights import MissingWeights
from lstm_ls.runtime.errors import UserError

PRECISIONS = ("int8", "float32")


def chosen_model(
    choice: ModelChoice, precision: str | None = None, device: str | None = None, **model_settings: int | None
) -> ModelPackage:
    """Return the model that a user chose. `model_settings` are a named one's `frames` and `frame_size`."""
    changes = {key: value for key, value in model_settings.items() if value is not None}
    if changes and not choice.name:
        raise UserError("The number and the size of frames are for a transformers model, or a server's.")
    if precision and precision not in PRECISIONS:
        raise UserError(f"The precision must be one of {', '.join(PRECISIONS)}, not {precision!r}.")
    if precision and choice.folder:
        raise UserError("A model folder keeps the precision of its features. Leave out the precision.")
    if precision and choice.name:
        raise UserError("The precision is for the default model. Leave it out.")
    if choice.folder:
        effort = "quick" if choice.prompt not in (None, SHORT_PROMPT) else choice.effort
        package = ModelPackage.read(choice.folder, effort)
        if choice.server and not any(card.model.server for card in package.cards):
            raise UserError(f"The model in {choice.folder} runs on this machine. Leave out the server.")
        return _with_prompt(package, choice) if choice.prompt else package
    arithmetic = {"precision": precision} if precision else {}
    settings = {"experiments": {PRETRAINED: {"model": choice.settings | changes}}}
    backbone = {**choice.backbone_settings, **arithmetic}
    config = load_config({**settings, "backbones": {"smolvlm": backbone, "siglip2": arithmetic}})
    return untrained_model(config.experiments[PRETRAINED].with_effort(choice.effort), device)


def untrained_model(experiment: Experiment, device: str | None = None) -> ModelPackage:
    """Return the model of an experiment that needs no training, and download it if it is absent."""
    model = experiment.usable_model
    pinned = pin_base_model(model, device)  # a wrong name is refused before the judge is downloaded
    try:
        specs = [describe(one) for one in experiment.sources if isinstance(one, Backbone)]
        judge = describe(experiment.usable_judge) if experiment.usable_judge else None
    except MissingWeights as error:  # its advice is for a config file, and there may be none
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"{cause}\nThe first use needs a connection. Without one, copy Hugging Face's cache "
            "(~/.cache/huggingface) from a machine on which this command has run."
        ) from error
    card = Card.new(model, [with_views(one, experiment.views) for one in specs], experiment.pool, pinned)
    rank = experiment.usable_rank if experiment.has_reranker else None
    return ModelPackage([Member(card)], experiment.generate, rank=rank, judge=judge)


def _with_prompt(package: ModelPackage, choice: ModelChoice) -> ModelPackage:
    """Return the model with another prompt, and with the word limit that suits it."""
    card, folder = package.members[0]
    if card.weights_sha256:
        raise UserError("This model writes as its training captions do, and takes no style or prompt.")
    model = card.model.model_copy(update={"prompt": choice.prompt})
    features = tuple(one.model_copy(update=choice.backbone_settings) for one in card.features)
    card = card.model_copy(update={"model": model, "features": features, "word_limit": word_limit(model)})
    return replace(package, members=[Member(card, folder)])
