"""The model that a user's choices name: a model folder or the pretrained model, with a style or a prompt."""

from dataclasses import replace
from pathlib import Path

from lstm_ls.captioning.card import Card
from lstm_ls.captioning.folder import Member, ModelPackage
from lstm_ls.captioning.word_limit import word_limit
from lstm_ls.config.load import load_config
from lstm_ls.config.settings import PRETRAINED, PROMPT_CHARACTERS, SHORT_PROMPT, Backbone
from lstm_ls.features.extraction import describe
from lstm_ls.features.weights import MissingWeights
from lstm_ls.runtime.errors import UserError

STYLES = {"short": SHORT_PROMPT, "detailed": "Describe this video in one paragraph."}
PRECISIONS = ("int8", "float32")


def chosen_model(
    folder: Path | None, style: str | None, prompt: str | None, precision: str | None
) -> ModelPackage:
    """Return the model for these arguments of `Captioner.load`."""
    if style is not None and prompt is not None:
        raise UserError("Give a style or a prompt, and not both.")
    if style is not None and style not in STYLES:
        raise UserError(f"The style must be {' or '.join(STYLES)}, not {style!r}.")
    if prompt is not None and not 0 < len(prompt.strip()) <= PROMPT_CHARACTERS:
        raise UserError(f"The prompt must have from 1 to {PROMPT_CHARACTERS:,} characters.")
    if folder and precision:
        raise UserError("A model folder keeps the precision of its features. Leave out the precision.")
    package = ModelPackage.read(folder) if folder else pretrained_model(precision)
    prompt = STYLES[style] if style else prompt
    return _with_prompt(package, prompt) if prompt else package


def pretrained_model(precision: str | None = None) -> ModelPackage:
    """Return the model of the experiment `pretrained`, and download it if it is absent."""
    if precision and precision not in PRECISIONS:
        raise UserError(f"The precision must be one of {', '.join(PRECISIONS)}, not {precision!r}.")
    experiment = load_config({}).experiments[PRETRAINED]
    changes = {"precision": precision} if precision else {}
    try:
        specs = [
            describe(one.model_copy(update=changes))
            for one in experiment.sources
            if isinstance(one, Backbone)
        ]
    except MissingWeights as error:  # its advice is for a config file, and none is read here
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"{cause}\nThe first use needs a connection. Without one, copy Hugging Face's cache "
            "(~/.cache/huggingface) from a machine on which this command has run."
        ) from error
    return ModelPackage(
        [Member(Card.new(experiment.usable_model, specs, experiment.pool))], experiment.generate
    )


def _with_prompt(package: ModelPackage, prompt: str) -> ModelPackage:
    """Return the model with another prompt, and with the word limit that suits it."""
    card, folder = package.members[0]
    if card.weights_sha256:
        raise UserError("This model writes as its training captions do, and takes no style or prompt.")
    model = card.model.model_copy(update={"prompt": prompt})
    card = card.model_copy(update={"model": model, "word_limit": word_limit(model)})
    return replace(package, members=[Member(card, folder)])
