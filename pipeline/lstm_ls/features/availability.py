"""Whether a backbone's weights can be had, found without downloading them and without loading torch."""

import glob
import json
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.constants import ENDPOINT, HF_HUB_CACHE
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, HTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import tqdm as hub_bar

from lstm_ls.config.settings import VLM, Backbone
from lstm_ls.data.download import reach
from lstm_ls.data.download.files import OFFLINE, BadSource
from lstm_ls.features.sources import sources_of
from lstm_ls.features.spec import Source
from lstm_ls.features.weights import (
    DOWNLOAD_ERRORS,
    INDEX_FILE,
    WEIGHT_FILE,
    MissingWeights,
    download_cache,
    find_weights,
    is_downloaded,
)
from lstm_ls.runtime.errors import listing


def pending_download(sources: Sequence[Source], companions: Sequence[str]) -> dict[Path, int]:
    """Return the bytes to download, by their folder. Raises `MissingWeights` if no source answers."""
    if not sources or any(is_downloaded(source, companions) for source in sources):
        return {}
    if not ((first := sources[0]).hub or first.url):
        find_weights(first, companions)
        return {}
    try:
        name, size = reach.first_size({_address(one): partial(_size, one) for one in sources})
    except BadSource as error:
        raise MissingWeights(
            f"The weights of '{first.backbone}' cannot be downloaded:\n{listing(error.args)}"
        ) from error
    return {Path(HF_HUB_CACHE) if first.hub and name == _address(first) else download_cache(): size}


def sources_to_check(backbone: Backbone) -> list[Source]:
    """Return a backbone's sources of weights. timm loads torch, so it is asked in another process."""
    if backbone.family != "timm" or backbone.weights or backbone.hub or backbone.url:
        return sources_of(backbone)
    repositories = f"models--timm--{glob.escape(backbone.backbone)}{'' if '.' in backbone.backbone else '.*'}"
    if any(Path(HF_HUB_CACHE).glob(f"{repositories}/snapshots/*/{WEIGHT_FILE}")):
        return []  # not worth those seconds
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(sources_of, backbone).result()


def _address(source: Source) -> str:
    return f"{ENDPOINT}/{source.hub}" if source.hub else str(source.url)


def _sharded_size(hub: str, revision: str | None) -> int:
    """Return the size of all the shards, as their index gives it, or 0."""
    with suppress(KeyError, *DOWNLOAD_ERRORS):
        no_bar: Any = partial(hub_bar, disable=True)
        index = Path(hf_hub_download(hub, INDEX_FILE, revision=revision, tqdm_class=no_bar))
        return int(json.loads(index.read_bytes())["metadata"]["total_size"])
    return 0


def _size(source: Source) -> int:
    if not source.hub:
        return reach.size_at(str(source.url))
    for name in (WEIGHT_FILE, INDEX_FILE) if source.family == VLM else (WEIGHT_FILE,):
        try:
            size = get_hf_file_metadata(hf_hub_url(source.hub, name, revision=source.revision)).size or 0
            return _sharded_size(source.hub, source.revision) if name == INDEX_FILE else size
        except HFValidationError as error:
            raise BadSource("that is not the name of a repository") from error
        except OfflineModeIsEnabled as error:
            raise BadSource("HF_HUB_OFFLINE is set") from error
        except HfHubHTTPError as error:
            if (answer := error.response).status_code not in reach.REFUSALS:
                return 0
        except HTTPError as error:
            # By name, because the hub's client has changed its HTTP library before.
            if type(error).__name__ in ("ConnectError", "ConnectTimeout", "ProxyError"):
                raise BadSource(f"{OFFLINE} ({error})") from error
            return 0
    raise BadSource(f"{answer.status_code} {answer.reason_phrase}")
