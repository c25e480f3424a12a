"""What a user's `--model`, `--server`, `--style`, `--prompt` and `--effort` mean. It needs no torch."""

import re
from pathlib import Path
from typing import NamedTuple, cast, get_args

from lstm_ls.captioning.card import CARD
from lstm_ls.config.servers import checked_url
from lstm_ls.config.settings import DETAILED_PROMPT, PROMPT_CHARACTERS, SHORT_PROMPT, Effort, expand_home
from lstm_ls.runtime.errors import UserError, visible

STYLES = {"short": SHORT_PROMPT, "detailed": DETAILED_PROMPT}
PROMPT_FRAMES = 4  # that the default model sees for a prompt of the user's, which may ask what happens
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


class ModelChoice(NamedTuple):
    """With neither a `folder` nor a `name`, it is the default model."""

    folder: Path | None = None  # a model folder of ours
    name: str | None = None  # a hub id, the path of a transformers folder, or the server's name for a model
    server: str | None = None
    prompt: str | None = None
    effort: Effort | None = None  # None is the model's own

    @property
    def settings(self) -> dict[str, str]:
        """What it changes under an experiment's `model`."""
        return {key: value for key in ("name", "server", "prompt") if (value := getattr(self, key))}

    @property
    def backbone_settings(self) -> dict[str, int]:
        """What it changes in the default model's backbone, as long as that is not tuned."""
        return {} if self.name or self.prompt in (None, *STYLES.values()) else {"frames": PROMPT_FRAMES}


def choose_model(
    model: str | None, server: str | None, style: str | None, prompt: str | None, effort: str | None = None
) -> ModelChoice:
    """Check these arguments, and tell what kind of model they name."""
    if style is not None and prompt is not None:
        raise UserError("Give a style or a prompt, and not both.")
    if style is not None and style not in STYLES:
        raise UserError(f"The style must be {' or '.join(STYLES)}, not {style!r}.")
    if prompt is not None and not 0 < len(prompt.strip()) <= PROMPT_CHARACTERS:
        raise UserError(f"The prompt must have from 1 to {PROMPT_CHARACTERS:,} characters.")
    if effort not in (None, *get_args(Effort)):
        raise UserError(f"The effort must be {' or '.join(get_args(Effort))}, not {effort!r}.")
    try:
        choice = ModelChoice(
            server=None if server is None else checked_url(server),
            prompt=STYLES[style] if style else prompt,
            effort=cast("Effort | None", effort),
        )
    except ValueError as error:
        raise UserError(f"The server {error}.") from None
    if server and not (model and model.strip()):
        raise UserError("A server needs the name of one of its models too: give --model NAME.")
    if model is None:
        return choice
    path = expand_home(Path(model))
    if (path / CARD).is_file():
        return choice._replace(folder=path)
    if server or (not path.exists() and HUB_ID.fullmatch(model) and not path.parent.is_dir()):
        return choice._replace(name=model)
    if (path / "config.json").is_file():
        return choice._replace(name=str(path.resolve()))
    if HUB_ID.fullmatch(model) and not path.exists():
        raise UserError(
            f"{model} is not a model folder: it does not exist. It is not taken for a hub id, because there "
            f"is a folder {path.parent} here. If it is one, run this from another folder."
        )
    raise UserError(
        f"{visible(model)} is not a model folder: it has no {CARD}, nor the config.json of a transformers "
        "model. Training makes results/<dataset>/model, and a hub id looks like Qwen/Qwen3-VL-2B-Instruct. "
        "For a server's model, add --server URL."
    )
