"""Finding a backbone's weight files: at a local path, on the Hugging Face hub, or at a URL."""

import errno
import json
import logging
import os
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from huggingface_hub import HfApi, hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HTTPError
from huggingface_hub.utils import tqdm as hub_bar

from lstm_ls.config.settings import VLM
from lstm_ls.data.download.files import BadSource, download
from lstm_ls.features.sources import checksum_of
from lstm_ls.features.spec import Source
from lstm_ls.runtime.errors import UserError, explain
from lstm_ls.runtime.progress import BYTES, progress_bar
from lstm_ls.storage.digests import digest, file_digest
from lstm_ls.storage.remembered import remembering_digests

logger = logging.getLogger(__name__)

WEIGHT_FILE = "model.safetensors"
INDEX_FILE = f"{WEIGHT_FILE}.index.json"  # stands for a large model's several files
# The transformers library used to save the first, and now saves its settings as a part of the second.
PREPROCESSOR_FILE, PROCESSOR_FILE = "preprocessor_config.json", "processor_config.json"
# A model's files other than its weights and their indices: its config, tokenizer, processor and template.
SMALL_FILE = re.compile(r"(?!.*\.index\.)[^/]+\.(json|jinja|model)|(merges|vocab)\.txt")
DOWNLOAD_ERRORS = (OSError, ValueError, RuntimeError, HTTPError)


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
    return _in_hub_cache(source.hub, source.revision, companions) is not None


def download_cache() -> Path:
    """Return the folder for downloaded weights that do not come from the hub."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lstm-ls" / "weights"


def local_weights(path: Path, companions: Sequence[str]) -> Path:
    file = path / WEIGHT_FILE if path.is_dir() else path
    if companions and (path / INDEX_FILE).is_file() and not file.exists():
        file = path / INDEX_FILE
    elif companions and file.name != WEIGHT_FILE:
        raise MissingWeights(f"{path} must be a folder that holds {', '.join([*companions, WEIGHT_FILE])}.")
    for needed in (*weight_files(file), *(file.with_name(name) for name in companions)):
        is_replaced = needed.name == PREPROCESSOR_FILE and file.with_name(PROCESSOR_FILE).is_file()
        if not (needed.is_file() or is_replaced):
            raise MissingWeights(f"The weights are missing: there is no file {needed}.")
    return file


def weights_digest(file: Path) -> str:
    digests = list(map(_checked_digest, weight_files(file)))
    return digest(digests, 64) if file.name == INDEX_FILE else digests[0]


def folder_digest(weights: Path) -> str:
    """Return a hash of a whole model's weights, and of the config, tokenizer and processor beside them."""
    small = (file for file in weights.parent.glob("[!.]*") if SMALL_FILE.fullmatch(file.name))
    return digest([weights_digest(weights), {file.name: file_digest(file) for file in small}], 64)


def preprocessor_settings(folder: Path, part: str) -> Any:
    """Return the settings of a model's "image_processor" or "feature_extractor", from either file."""
    if (folder / PREPROCESSOR_FILE).is_file():
        return json.loads((folder / PREPROCESSOR_FILE).read_bytes())
    return json.loads((folder / PROCESSOR_FILE).read_bytes())[part]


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
    """Return a file's SHA-256, which a machine computes once for each state of the file."""
    return remembering_digests(download_cache().parent, file.parent)(file)


def hub_commit(file: Path) -> str:
    """Return the commit of a file in the hub's cache, which names its folder."""
    return file.parent.name


def short_cause(error: Exception) -> str:
    """Return the first sentence of an error of the hub's client, or else the remedy for its need of locks."""
    if getattr(error, "errno", None) == errno.ENOLCK:
        return (
            "Hugging Face's client cannot download to a file system without locks. Download once with "
            "HF_HOME set to a local disk, and copy that folder to the usual one with `cp -a`."
        )
    return re.split(r"(?<=\.) |\n", str(error).strip())[0]


def whole_model(
    hub: str, revision: str | None, companions: Sequence[str], check: Callable[[Path], None] = lambda _: None
) -> Path:
    """Return a hub model's weight file, with its small files beside it. The hub is asked only the first time.

    `check` is given the folder before the weights are downloaded. Raises one of `DOWNLOAD_ERRORS`.
    """
    if found := _in_hub_cache(hub, revision, companions):
        return found
    # This also records which commit the revision names, by which the cache is found without a connection.
    config = Path(hf_hub_download(hub, "config.json", revision=revision, tqdm_class=_HubBar))
    folder, commit = config.parent, hub_commit(config)
    listed = HfApi().model_info(hub, revision=commit, files_metadata=True).siblings or []
    sizes = {one.rfilename: one.size or 0 for one in listed}

    def fetch(*names: str) -> None:
        for name in names:
            hf_hub_download(hub, name, revision=commit, tqdm_class=_HubBar)

    if WEIGHT_FILE in sizes:
        weights = [WEIGHT_FILE]
    elif INDEX_FILE in sizes:
        fetch(INDEX_FILE)
        weights = [file.name for file in weight_files(folder / INDEX_FILE)]
    else:
        raise MissingWeights(f"{hub} has no {WEIGHT_FILE}. Other formats can run code, and are not loaded.")
    fetch(*filter(SMALL_FILE.fullmatch, sizes))
    check(folder)
    if absent := [name for name in weights if not (folder / name).is_file()]:
        logger.warning("Downloading %s (%.1f GB), once.", hub, sum(sizes.get(one, 0) for one in absent) / 1e9)
    fetch(*absent)  # last, so that with them all is here
    return local_weights(folder, companions)


def _in_hub_cache(hub: str, revision: str | None, companions: Sequence[str]) -> Path | None:
    for name in (WEIGHT_FILE, INDEX_FILE):
        with suppress(OSError, ValueError, MissingWeights):
            file = hf_hub_download(hub, name, revision=revision, local_files_only=True)
            return local_weights(Path(file).parent, companions)
    return None


def _from_hub(source: Source, hub: str, companions: Sequence[str]) -> Path:
    revision = source.revision
    try:
        if source.family == VLM:
            return whole_model(hub, revision, companions)
        for name in (*companions, WEIGHT_FILE):
            try:
                file = Path(hf_hub_download(hub, name, revision=revision, tqdm_class=_HubBar))
            except EntryNotFoundError:
                if name != PREPROCESSOR_FILE:
                    raise
                file = Path(hf_hub_download(hub, PROCESSOR_FILE, revision=revision, tqdm_class=_HubBar))
            revision = hub_commit(file)
    except DOWNLOAD_ERRORS as error:
        files = "the files" if source.family == VLM else ", ".join([*companions, WEIGHT_FILE])
        raise MissingWeights(
            f"The weights of '{source.backbone}' could not be downloaded: {short_cause(error)}\n"
            f"Where there is a connection, fetch {files} from "
            f"https://huggingface.co/{hub}/tree/{source.revision or 'main'}"
        ) from error
    return file


def weight_files(file: Path) -> list[Path]:
    """Return the shards that an index lists, or else the one weight file."""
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
