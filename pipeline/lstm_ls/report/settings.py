"""An experiment's settings for a reader: the main ones in words, all by name, and how two differ."""

from collections import Counter
from collections.abc import Iterator, Sequence

from lstm_ls.config.datasets import Dataset
from lstm_ls.config.experiment import Experiment
from lstm_ls.config.saved import UNSCORED
from lstm_ls.config.settings import Backbone, ImportedFeatures, Score, Section
from lstm_ls.report.comparison import System
from lstm_ls.report.tables import count_text


def described(system: System, settings: Experiment) -> dict[str, str]:
    model, train, generate = settings.model, settings.train, settings.generate
    network = [
        model.name or model.decoder,
        model.is_lstm and f"{model.hidden_size:,} units",
        model.adapter_rank and f"adapter of rank {model.adapter_rank}",
        (parameters := system.trainings[0]["parameters"]) and f"{count_text(parameters)} parameters",
    ]
    epochs = f"up to {train.epochs} epochs" if train.epochs > 1 else "1 epoch"
    training = [
        epochs + " after a warm-up" * bool(settings.warm_up.epochs),
        train.listwise_weight and f"{train.ranking} listwise term × {train.listwise_weight:g}",
        not train.listwise_weight and "likelihood alone",
        f"seed{'s' * (len(settings.seeds) > 1)} {_value(settings.seeds)}",
    ]
    is_reranked = settings.has_reranker and generate.effort == "careful"
    is_sampled = is_reranked and settings.rank.samples
    writing = [
        f"{settings.rank.samples} samples a view" if is_sampled else f"beam {generate.beam_size}",
        generate.max_words and f"up to {generate.max_words} words",
        is_reranked and "reranked",
    ]
    parts: dict[str, Sequence[object]] = {
        "Features": [_value(settings.sources)],
        "Model": network,
        "Training": training if settings.is_trained else ["none"],
        "Captions": writing,
    }
    return {name: ", ".join(str(part) for part in own if part) for name, own in parts.items()}


def by_name(section: Section, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield each setting's dotted name and its value as text, such as ("train.epochs", "14")."""
    for name, value in section:
        if isinstance(value, Backbone) or not isinstance(value, Section):
            yield prefix + name, _value(value)
        seen: Counter[str] = Counter()
        for one in value if isinstance(value, tuple) else [value]:
            if isinstance(one, Backbone | Experiment):
                seen[label := _value(one)] += 1
                yield from by_name(one, f"{prefix}{name}.{label}{f'-{seen[label]}' * (seen[label] > 1)}.")
            elif isinstance(one, Section) and not isinstance(one, ImportedFeatures):
                yield from by_name(one, f"{prefix}{name}.")


def shared(dataset: Dataset, score: Score, folds: int | None) -> dict[str, str]:
    """Return the settings that are the same for every system, as text by dotted name."""
    data = {f"dataset.{name}": text for name, text in by_name(dataset) if name.split(".")[0] not in UNSCORED}
    scorer = dict(by_name(score, "score."))
    return data | scorer | ({"score.split": f"each of {folds} folds"} if folds else {})


def changes(settings: Experiment, control: Experiment) -> list[tuple[str, str, str]]:
    """Return each changed setting's name, the control's value and this one. A new backbone counts once."""
    before = dict(by_name(control))
    return [
        (name, before[name], value) for name, value in by_name(settings) if before.get(name, value) != value
    ]


def _value(value: object) -> str:
    match value:
        case Backbone():
            return value.backbone
        case ImportedFeatures():
            return str(value.file)
        case Experiment():
            return value.model.decoder
        case tuple():
            return ", ".join(map(_value, value)) or "none"
        case dict():
            return ", ".join(f"{name}: {_value(one)}" for name, one in value.items()) or "none"
        case float():
            return f"{value:g}"
        case None | bool():
            return str(value).lower()
    return str(value)
