"""Refuse the settings that a user gives to an experiment on which they have no effect."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from lstm_ls.config.experiment import Experiment
from lstm_ls.config.registry import LSTM_DECODERS
from lstm_ls.config.settings import TRANSFORMERS
from lstm_ls.runtime.errors import UserError, listing

# Values that ask for nothing, also as Snakemake's `--config` gives them.
UNSET: tuple[object, ...] = (None, "null", [], "[]")


class Unused(NamedTuple):
    """Settings or whole sections, by dotted name, that an experiment does not read."""

    names: tuple[str, ...]
    reason: str
    # An entry that turns a part off with one of these may keep that part's settings, for when it is on again.
    switches: tuple[str, ...] = ()


def require_applicable(
    experiment: Experiment,
    entry: Mapping[str, Any],
    built_in: Mapping[str, Any],
    place: str,
    *,
    is_row: bool = False,
) -> None:
    """Raise a `UserError` that names each setting of the user's `entry` that `experiment` does not read.

    What the entry inherits is not checked, nor what it copies from `built_in`, our entry of the same name.
    """
    if is_saved(entry):
        return
    written, ours = dict(_flattened(entry)), dict(_flattened(built_in))
    given = [name for name, value in written.items() if value not in UNSET and value != ours.get(name)]
    if "model.frames" in written and "model.decoder" not in written:  # which a copy of our entry would have
        given.append("model.frames")
    if "model.name" in given and experiment.model.server and "model.server" not in written:
        raise UserError(
            f"{place}.model names a model, and inherits the server {experiment.model.server}. "
            "Say where the model runs: set model.server to that URL, or to null for this machine."
        )
    reasons: dict[str, str] = {}
    if "extends" in given and "model.decoder" in ours and not is_row:
        reasons["extends"] = "the built-in experiment of this name chooses its own model"
    for unused in (*_unused_by_model(experiment, is_row), *_unused_by_options(experiment)):
        if written.keys().isdisjoint(unused.switches):
            for name in given:
                if any(name == one or name.startswith(f"{one}.") for one in unused.names):
                    reasons.setdefault(name, unused.reason)
    if reasons:
        lines = [f"{place}.{name}: {reason}" for name, reason in reasons.items()]
        clash = " If you meant an experiment of your own, and not the built-in one, rename it."
        raise UserError(
            f"These settings do not apply:\n{listing(lines)}\n"
            f"Remove them.{clash if built_in and not is_row else ''}"
        )


def is_saved(entry: Mapping[str, Any]) -> bool:
    """Whether an entry is from the config.yaml of a run, which lists every setting, used or not."""
    required = {name for name, field in Experiment.model_fields.items() if field.is_required()}
    return entry.get("extends", "") is None and required <= entry.keys()


def _flattened(entry: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in entry.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _unused_by_model(experiment: Experiment, is_row: bool) -> Iterator[Unused]:
    model = experiment.model
    if not experiment.is_trained:
        names = ("train", "warm_up", "lists", "subset", "seeds", "partners", "model.adapter_layers")
        yield Unused(names, "nothing is trained without model.adapter_rank")
    if model.is_lstm:
        yield Unused(("model.adapter_layers",), "it is for the decoder `pretrained`")
    else:
        lstm = ("hidden_size", "dropout", "noise", "relevance_weight", "flow_weight")
        reason = f"it is for an LSTM, and the decoder is `{model.decoder}`"
        yield Unused(("vocabulary", *(f"model.{name}" for name in lstm)), reason)
    if experiment.is_pretrained:
        yield Unused(("model.frames",), "the decoder `pretrained` reads all the `frames` of its backbone")
    if model.backend.reads_features:
        yield Unused(("model.frame_size",), "a backbone sets the size of its own frames")
    else:
        yield Unused(
            ("features", "flow", "pool"), f"the decoder `{model.decoder}` reads frames, not features"
        )
    if model.decoder != TRANSFORMERS:
        yield Unused(("model.revision",), "it is for a model.name that is a hub id")
    if model.decoder in LSTM_DECODERS and model.decoder != "lstm_e":
        yield Unused(("model.relevance_weight",), "it is for the decoder `lstm_e`")
    # An experiment's model.frames also serves the baselines in the paper's tables, which start from it.
    if is_row and not model.reads_frames:
        yield Unused(("model.frames",), f"the decoder `{model.decoder}` reads the mean of the frames")
    if model.concepts and experiment.text_encoder is None:
        yield Unused(("model.concepts",), "no backbone among the features has a text encoder, as siglip2 has")


def _unused_by_options(experiment: Experiment) -> Iterator[Unused]:
    train, rank, weight = experiment.train, experiment.rank, "train.listwise_weight"
    names: tuple[str, ...]
    if not experiment.flow:
        yield Unused(("model.flow_weight",), "there is no `flow`", ("flow",))
    if not experiment.warm_up.epochs:
        yield Unused(("warm_up.learning_rate",), "warm_up.epochs is 0", ("warm_up.epochs",))
    if train.clips_per_batch:
        yield Unused(("train.batch_size",), "train.clips_per_batch sets the size of a batch")
    if not train.needs_lists:
        reason = f"no lists are used, since {weight} and train.neighbour_share are 0"
        names = ("lists.k" if experiment.is_self_taught else "lists", "train.listwise_from")
        yield Unused(names, reason, (weight, "train.neighbour_share"))
    if not train.listwise_weight:
        names = ("train.ranking", "train.margin", "train.graded", "train.per_word")
        yield Unused(names, f"{weight} is 0", (weight,))
    if train.ranking != "hinge":
        yield Unused(("train.margin",), f"it is for the hinge loss, and train.ranking is `{train.ranking}`")
    if experiment.lists.source == "own":
        names = ("lists.include_self", "lists.same_clip", "lists.order", "lists.seed")
        yield Unused(names, "it is for lists of the nearest captions, and lists.source is `own`")
    if experiment.is_self_taught:
        names = ("lists.include_self", "lists.same_clip", "lists.order", "lists.seed", "subset.captions")
        yield Unused(names, "it is for training on captions, and lists.source `judge` uses none")
    else:
        yield Unused(("lists.clips",), "it is for lists.source `judge`")
    if not experiment.reads_captions:
        names = ("rank.retrieved", "rank.weights.similar", "motion_probe")
        yield Unused(names, "the model is not trained on captions")
    if not experiment.is_pretrained:
        yield Unused(
            ("rank.views",),
            "it is for the decoder `pretrained`; other decoders read all their frames at once",
        )
    if rank.is_used and not experiment.with_effort("careful").has_reranker:
        yield Unused(
            ("rank", "judge"), "there is no reranker for a server's model, or for a model with a prompt"
        )
    elif not rank.is_used:
        reason = "there is no reranker without rank.folds or rank.weights"
        yield Unused(("rank", "partners", "judge"), reason, ("rank.folds", "rank.weights"))
    elif rank.folds:
        yield Unused(("rank.weights",), "with rank.folds, the weights are learnt")
    else:
        yield Unused(("rank.evidence",), "without rank.folds, rank.weights names the reranker's features")
