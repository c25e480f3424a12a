"""The tables of backends and of sources of ranked lists. A new one is a file, and a line here.

They name code by its import path, so that checking settings and planning a run import none of it.
"""

from typing import Literal, NamedTuple


class BackendEntry(NamedTuple):
    """A backend's class, and what planning a run must know about it."""

    path: str  # of a subclass of `Backend`
    # "adapter" is a model that works as it comes, and is trained where model.adapter_rank is set.
    training: Literal["required", "adapter", "none"]
    reads_features: bool = True  # those of the experiment's backbones; otherwise it reads only frames
    downloads: bool = False  # whether the stage `base_model` first calls its `pin`
    runs_on_mps: bool = False  # whether `device: auto` gives it Apple's GPU
    version: int = 1  # raise it when the backend writes other captions, so that cached ones are not used


class ListSourceEntry(NamedTuple):
    """The function of a source of ranked lists, and what planning a run must know about it."""

    path: str  # of a function from `ListInputs` to `RankedSentence`s
    needs_model: bool = False  # whether it ranks the captions of the warmed-up model


LSTM_DECODERS = ("lstm", "mean_lstm", "attention", "s2vt", "lstm_e", "temporal")
LSTM = BackendEntry("lstm_ls.captioning.backends.lstm.backend:LstmBackend", "required")

# By `model.decoder`.
BACKENDS = {
    **dict.fromkeys(LSTM_DECODERS, LSTM),
    "pretrained": BackendEntry(
        "lstm_ls.captioning.backends.transformers.stored_tokens:StoredTokensBackend", "adapter", version=3
    ),
    "transformers": BackendEntry(
        "lstm_ls.captioning.backends.transformers.general:GeneralBackend",
        "adapter",
        reads_features=False,
        downloads=True,
        runs_on_mps=True,
        version=2,
    ),
    "server": BackendEntry(
        "lstm_ls.captioning.backends.server.backend:ServerBackend", "none", reads_features=False
    ),
}

# By `lists.source`.
LIST_SOURCES = {
    "captions": ListSourceEntry("lstm_ls.lists.sources.nearest:nearest_captions"),
    "own": ListSourceEntry("lstm_ls.lists.sources.own:own_candidates", needs_model=True),
    "reviews": ListSourceEntry("lstm_ls.lists.sources.ranked:ranked_candidates"),
    "judge": ListSourceEntry("lstm_ls.lists.sources.ranked:ranked_candidates"),
}
