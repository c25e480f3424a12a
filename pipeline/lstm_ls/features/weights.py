"""Finding a backbone's weight files: at a local path, on the Hugging Face hub, or at a URL."""

import json
import logging
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from huggingface_hub import hf_hub_download, snapshot_download
from huggingface_hub.errors import DryRunError, HTTPError
from huggingface_hub.utils import tqdm as hub_bar

from lstm_ls.config.settings import VLM
from lstm_ls.data.download.files import BadSource, download
from lstm_ls.features.sources import checksum_of
from lstm_ls.features.spec import Source
from lstm_ls.runtime.errors import UserError, explain
from lstm_ls.runtime.progress import BYTES, progress_bar
from lstm_ls.storage.digests import digest, file_digest

logger = logging.getLogger(__name__)

WEIGHT_FILE = "model.safetensors"
INDEX_FILE = f"{WEIGHT_FILE}.index.json"  # stands for a large model's several files
WHOLE_MODEL = ["model*.safetensors", "*.json", "*.jinja", "tokenizer.model"]


class MissingWeights(UserError):
    """Weights that cannot be found or downloaded. The caller adds where the user can put a copy."""


def find_weights(source: Source, companions: Sequence[str]) -> Path:
    """Return the weight file, downloaded if need be. The files named in `companions` lie beside it."""
    if source.weights is not None:
        return local_weights(source.weights, companions)
    if source.hub is not None:
        return _from_hub(source, source.hub, companions)
    if source.url is not None:
        return _from_url(source, source.url)
    raise MissingWeights(f"No source is known for the weights of '{source.backbone}'.")


def first_weights(sources: Sequence[Source], companions: Sequence[str]) -> tuple[Source, Path]:
    """Return the first source that works, with its file. One that is already downloaded goes first."""
    failures: list[str] = []
    for source in sorted(sources, key=lambda one: not is_downloaded(one, companions)):
        if failures:
            logger.warning("%s\nTrying %s", failures[-1].partition("\n")[0], source.url)
        try:
            return source, find_weights(source, companions)
        except MissingWeights as error:
            failures.append(str(error))
    raise MissingWeights("\n".join(failures))


def is_downloaded(source: Source, companions: Sequence[str]) -> bool:
    if source.hub is None:
        return source.url is not None and _kept_at(source, source.url).is_file()
    for name in (WEIGHT_FILE, INDEX_FILE):
        with suppress(OSError, ValueError, MissingWeights):
            file = hf_hub_download(source.hub, name, revision=source.revision, local_files_only=True)
            return bool(local_weights(Path(file).parent, companions))
    return False


def download_cache() -> Path:
    """Return the folder for downloaded weights that do not come from the hub."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lstm-ls" / "weights"


def local_weights(path: Path, companions: Sequence[str]) -> Path:
    file = path / WEIGHT_FILE if path.is_dir() else path
    if companions and (path / INDEX_FILE).is_file() and not file.exists():
        file = path / INDEX_FILE
    elif companions and file.name != WEIGHT_FILE:
        raise MissingWeights(f"{path} must be a folder that holds {', '.join([*companions, WEIGHT_FILE])}.")
    for needed in (*_parts(file), *(file.with_name(name) for name in companions)):
        if not needed.is_file():
            raise MissingWeights(f"The weights are missing: there is no file {needed}.")
    return file


def weights_digest(file: Path) -> str:
    digests = list(map(_checked_digest, _parts(file)))
    return digest(digests, 64) if file.name == INDEX_FILE else digests[0]


def _checked_digest(file: Path) -> str:
    """Return a file's SHA-256. In the hub's cache, check it against the published one that names the file.

    The hub's client does not compare them. A mirror may name the file by another tag of that length.
    """
    status, blob = file.stat(), file.readlink() if file.is_symlink() else file
    found = _digest_of(file.resolve(), status.st_size, status.st_ctime_ns)
    is_named = blob.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", blob.name)
    if is_named and blob.name != found and "HF_ENDPOINT" not in os.environ:
        raise UserError(
            f"{file} is damaged: its SHA-256 should be {blob.name}. "
            f"Delete {file.resolve()}, and run the same command again."
        )
    return found


@cache
def _digest_of(file: Path, *_state: int) -> str:
    """Return a file's SHA-256, cached by its size and time, since loading a model asks several times."""
    return file_digest(file)


def hub_commit(file: Path) -> str:
    """Return the commit of a file in the hub's cache, which names its folder."""
    return file.parent.name


def _from_hub(source: Source, hub: str, companions: Sequence[str]) -> Path:
    revision = source.revision
    try:
        if source.family == VLM:
            return _whole_model(hub, revision, companions)
        for name in (*companions, WEIGHT_FILE):
            file = Path(hf_hub_download(hub, name, revision=revision, tqdm_class=_HubBar))
            revision = hub_commit(file)
    except (OSError, ValueError, RuntimeError, HTTPError) as error:
        reason = error.__cause__ if isinstance(error, DryRunError) else error
        cause = re.split(r"(?<=\.) |\n", str(reason).strip())[0]
        files = WHOLE_MODEL if source.family == VLM else [*companions, WEIGHT_FILE]
        raise MissingWeights(
            f"The weights of '{source.backbone}' could not be downloaded: {cause}\n"
            f"Where there is a connection, fetch {', '.join(files)} from "
            f"https://huggingface.co/{hub}/tree/{source.revision or 'main'}"
        ) from error
    return file


def _whole_model(hub: str, revision: str | None, companions: Sequence[str]) -> Path:
    """Return a model's weight file, with its tokenizer and processor beside it, downloading only once."""
    with suppress(OSError, MissingWeights):
        folder = snapshot_download(hub, revision=revision, allow_patterns=WHOLE_MODEL, local_files_only=True)
        return local_weights(Path(folder), companions)
    no_bar: Any = partial(hub_bar, disable=True)
    files = snapshot_download(
        hub, revision=revision, allow_patterns=WHOLE_MODEL, dry_run=True, tqdm_class=no_bar
    )
    logger.warning("Downloading %s (%.1f GB), once.", hub, sum(one.file_size or 0 for one in files) / 1e9)
    # The weights come last, so that with them all is here.
    for one in sorted(files, key=lambda one: one.filename.startswith("model")):
        file = hf_hub_download(hub, one.filename, revision=one.commit_hash, tqdm_class=_HubBar)
    return local_weights(Path(file).parent, companions)


def _parts(file: Path) -> list[Path]:
    if file.name != INDEX_FILE:
        return [file]
    try:
        return [
            file.with_name(name) for name in sorted(set(json.loads(file.read_bytes())["weight_map"].values()))
        ]
    except (ValueError, KeyError) as error:
        raise MissingWeights(f"{file} is damaged ({error}).") from error


class _HubBar(hub_bar):
    """Passes the hub's download progress to our bar, since its own shows nothing in a job."""

    def __init__(self, *, desc: str, total: int | None, initial: int = 0, **_: object) -> None:
        super().__init__(total=total, disable=True)
        self._stack = ExitStack()
        self._bar = self._stack.enter_context(progress_bar(desc, total, BYTES, initial=initial))

    def update(self, n: float | None = 1) -> None:
        self._bar.update(int(n or 0))

    def close(self) -> None:
        self._stack.close()


def _kept_at(source: Source, url: str) -> Path:
    return download_cache() / f"{source.label}-{digest(url)}{Path(urlsplit(url).path).suffix}"


def _from_url(source: Source, url: str) -> Path:
    file = _kept_at(source, url)
    if not file.is_file():
        try:
            download(url, file, checksum_of(url))
        except BadSource as error:
            raise MissingWeights(
                f"The weights of '{source.backbone}' could not be downloaded: {error}\n"
                f"Where there is a connection, fetch {url}"
            ) from error
        except OSError as error:
            raise UserError(explain(error)) from error
    return file
