"""The model that captions where none is named, and what a user may ask of a pretrained one."""

from lstm_ls.config.load import load_config
from lstm_ls.config.settings import PRETRAINED, PROMPT_CHARACTERS, SHORT_PROMPT, Backbone
from lstm_ls.features.extraction import describe
from lstm_ls.features.weights import MissingWeights
from lstm_ls.model.folder import Card, Features
from lstm_ls.model.word_limit import word_limit
from lstm_ls.runtime.errors import UserError

STYLES = {"short": SHORT_PROMPT, "detailed": "Describe this video in one paragraph."}
PRECISIONS = ("int8", "fast", "float32")


def default_card(precision: str) -> Card:
    """That of the experiment `pretrained`, but for its precision, and a feature size that is never read."""
    if precision not in PRECISIONS:
        raise UserError(f"The precision must be one of {', '.join(PRECISIONS)}, not {precision!r}.")
    experiment = load_config({"backbone_defaults": {"precision": precision}}).experiments[PRETRAINED]
    try:
        sources = tuple(describe(one) for one in experiment.features if isinstance(one, Backbone))
    except MissingWeights as error:  # its advice is for a config file, and none is read here
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"{cause}\nThe first use needs a connection. Without one, copy Hugging Face's cache "
            "(~/.cache/huggingface) from a machine on which this command has run."
        ) from error
    card = Card.untrained(experiment.usable_model, Features(sources, [1], experiment.pool))
    return card.model_copy(update={"generate": experiment.generate})


def check_request(style: str | None, prompt: str | None) -> None:
    if style is not None and prompt is not None:
        raise UserError("Give a style or a prompt, and not both.")
    if style is not None and style not in STYLES:
        raise UserError(f"The style must be {' or '.join(STYLES)}, not {style!r}.")
    if prompt is not None and not 0 < len(prompt.strip()) <= PROMPT_CHARACTERS:
        raise UserError(f"The prompt must have from 1 to {PROMPT_CHARACTERS:,} characters.")


def asked(card: Card, style: str | None, prompt: str | None) -> Card:
    """The card with that style's prompt, or that prompt, and the word limit that goes with it."""
    if style is None and prompt is None:
        return card
    if card.weights_sha256:
        raise UserError("This model writes as its training captions do, and takes no style or prompt.")
    model = card.model.model_copy(update={"prompt": STYLES[style] if style else prompt})
    return card.model_copy(update={"model": model, "word_limit": word_limit(model)})
