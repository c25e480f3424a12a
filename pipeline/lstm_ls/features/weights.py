"""Finding a backbone's weight files: at a local path, on the Hugging Face hub, or at a URL."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HTTPError

from lstm_ls.data.download.files import BadSource, download
from lstm_ls.features.description import Source
from lstm_ls.runtime.errors import UserError, explain
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.digests import digest

WEIGHT_FILE = "model.safetensors"


class MissingWeights(UserError):
    """The message says what could not be had. The caller knows where the user can put it."""


def find_weights(source: Source, companions: Sequence[str]) -> Path:
    """The weight file, downloaded if need be. The files named in `companions` lie beside it."""
    if source.weights is not None:
        return local_weights(source.weights, companions)
    if source.hub is not None:
        return _from_hub(source, source.hub, companions)
    if source.url is not None:
        return _from_url(source, source.url)
    raise MissingWeights(f"No source is known for the weights of '{source.backbone}'.")


def local_weights(path: Path, companions: Sequence[str]) -> Path:
    file = path / WEIGHT_FILE if path.is_dir() else path
    if companions and file.name != WEIGHT_FILE:
        raise MissingWeights(f"{path} must be a folder that holds {', '.join([*companions, WEIGHT_FILE])}.")
    for needed in (file, *(file.with_name(name) for name in companions)):
        if not needed.is_file():
            raise MissingWeights(f"The weights are missing: there is no file {needed}.")
    return file


def hub_commit(file: Path) -> str:
    """The hub's cache keeps a file in a folder that is named for its commit."""
    return file.parent.name


def _from_hub(source: Source, hub: str, companions: Sequence[str]) -> Path:
    revision = source.revision
    # The hub's own bar shows nothing in a log. It takes any callable in place of a class.
    bar: Any = _hub_bar
    try:
        for name in (*companions, WEIGHT_FILE):
            file = Path(hf_hub_download(hub, name, revision=revision, tqdm_class=bar))
            revision = hub_commit(file)
    except (OSError, ValueError, RuntimeError, HTTPError) as error:
        cause = re.split(r"(?<=\.) |\n", str(error).strip())[0]
        raise MissingWeights(
            f"The weights of '{source.backbone}' could not be downloaded: {cause}\n"
            f"Where there is a connection, fetch {', '.join([*companions, WEIGHT_FILE])} from "
            f"https://huggingface.co/{hub}/tree/{source.revision or 'main'}"
        ) from error
    return file


def _hub_bar(*, desc: str, total: int | None, initial: int = 0, **_: object) -> object:
    return progress_bar(desc, total, "B", initial=initial, unit_scale=True)


def _from_url(source: Source, url: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    file = cache / "lstm-ls" / "weights" / f"{source.label}-{digest(url)}{Path(urlsplit(url).path).suffix}"
    if not file.is_file():
        try:
            download(url, file)
        except BadSource as error:
            raise MissingWeights(
                f"The weights of '{source.backbone}' could not be downloaded: {error}\n"
                f"Where there is a connection, fetch {url}"
            ) from error
        except OSError as error:
            raise UserError(explain(error)) from error
    return file
