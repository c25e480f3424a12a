"""The training loop: AdamW on a cosine schedule, validation every epoch, early stopping and resuming."""

import logging
import math
import os
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from lstm_ls.captioning.backends.interface import TrainableBackend
from lstm_ls.config.settings import Train
from lstm_ls.runtime.cores import keep_freed_memory
from lstm_ls.runtime.devices import without_tf32
from lstm_ls.runtime.errors import UserError
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.training.checkpoints import Checkpoints
from lstm_ls.training.dataset import Batch, TrainingSet, batch_count, batch_energies, epoch_batches
from lstm_ls.training.objectives import objective

logger = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass
class Progress:
    """How far a training has come. It needs no random state, which derives from the seed and the step."""

    step: int = 0
    epoch_loss: float = 0.0
    best_epoch: int = 0
    epochs: list[dict[str, float]] = field(default_factory=list)


def fit(
    backend: TrainableBackend,
    data: TrainingSet,
    validate: Callable[[TrainableBackend], dict[str, float]] | None,
    settings: Train,
    seed: int,
    checkpoints: Checkpoints,
    checkpoint_seconds: float,
    on_epoch: Callable[[dict[str, float]], None] = lambda _: None,
) -> Progress:
    """Train `backend`, and leave it with the weights of its best epoch; without validation, of its last."""
    network = backend.trained_part
    optimiser = prepare_training(network, settings)
    progress, best = _resume(checkpoints, network, optimiser, backend.device)
    for record in progress.epochs:
        on_epoch(record)
    batches = batch_count(data.owners, settings)
    steps, saved = settings.epochs * batches, time.monotonic()
    unranked = data.without_lists(), settings.without_lists()

    def train_on(batch: Batch, terms: Train, epoch: int) -> float:
        torch.manual_seed(np.random.SeedSequence([seed, epoch, progress.step]).generate_state(1)[0])
        rate = learning_rate_at(progress.step, steps, settings)
        return optimiser_step(network, optimiser, batch_loss(backend, batch, terms), rate, settings)

    may_stop_early = bool(validate) and (settings.patience or math.inf) < settings.epochs
    label = f"train seed {seed}"
    with progress_bar(label, steps, "batch", initial=progress.step, may_stop_early=may_stop_early) as bar:
        while not _is_finished(progress, settings):
            epoch, done = divmod(progress.step, batches)
            network.train()
            source, terms = (data, settings) if epoch + 1 >= settings.listwise_from else unranked
            for rows in epoch_batches(data.owners, settings, np.random.default_rng([seed, epoch]))[done:]:
                if time.monotonic() - saved >= checkpoint_seconds:
                    checkpoints.save(_tensors(network, optimiser, best), asdict(progress))
                    saved = time.monotonic()
                loss = _deterministic_if_possible(train_on, source.batch(rows), terms, epoch)
                _require_finite(loss, epoch)
                progress.step += 1
                progress.epoch_loss += loss / batches
                bar.update()

            network.eval()
            record = {
                "epoch": epoch + 1,
                "loss": progress.epoch_loss,
                **(_deterministic_if_possible(validate, backend) if validate else {}),
            }
            _require_finite(sum(record.values()), epoch)
            progress.epochs.append(record)
            on_epoch(record)
            progress.epoch_loss = 0.0
            # An epoch before the lists were used is never kept, and uses up no patience.
            if max(progress.epochs[settings.listwise_from - 1 :], key=_epoch_score, default=record) is record:
                progress.best_epoch = epoch + 1
                best = {name: tensor.clone() for name, tensor in network.state_dict().items()}
            logger.debug(", ".join(f"{name} {value:.4g}" for name, value in record.items()))
            checkpoints.save(_tensors(network, optimiser, best), asdict(progress))
            saved = time.monotonic()

    network.load_state_dict(best)
    network.eval()
    return progress


def prepare_training(network: nn.Module, settings: Train) -> torch.optim.AdamW:
    """Set this process up for quick and deterministic training, and return the network's optimiser."""
    keep_freed_memory()
    # In bfloat16, oneDNN compiles a kernel for each shape. These seldom recur, and would fill a gigabyte.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "32")
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    # With `warn_only`, attention on CUDA would keep its non-deterministic backward pass.
    torch.use_deterministic_algorithms(True)
    # That mode would also fill every new tensor with NaN, which only costs time.
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    return torch.optim.AdamW(network.parameters(), weight_decay=settings.weight_decay, fused=True)


def learning_rate_at(step: int, steps: int, settings: Train) -> float:
    """Return the learning rate of a step, on a cosine that falls to 0 over `steps`."""
    return settings.learning_rate * (1 + math.cos(math.pi * step / steps)) / 2


def batch_loss(backend: TrainableBackend, batch: Batch, settings: Train) -> Tensor:
    """Return the objective on a batch, plus the backend's auxiliary loss."""
    energies, lengths = batch_energies(backend, batch)
    triplets, is_neighbour = backend.tensor(batch.triplets), backend.tensor(batch.is_neighbour)
    loss = objective(energies[:, 0], energies[:, 1:], lengths[:, 1:], triplets, is_neighbour, settings)
    return loss + backend.auxiliary_loss(batch.clips, batch.captions, batch.owners)


def optimiser_step(
    network: nn.Module, optimiser: torch.optim.AdamW, loss: Tensor, rate: float, settings: Train
) -> float:
    """Backpropagate and update the weights. Return the loss, or NaN where the gradient is not finite."""
    optimiser.zero_grad()
    with without_tf32():
        loss.backward()
    if not torch.nn.utils.clip_grad_norm_(network.parameters(), settings.max_gradient_norm).isfinite():
        return math.nan
    optimiser.param_groups[0]["lr"] = rate
    optimiser.step()
    return loss.item()


def _deterministic_if_possible(function: Callable[..., T], *arguments: object) -> T:
    """Call a function. If torch refuses one of its operations as non-deterministic, allow those and retry."""
    try:
        return function(*arguments)
    except RuntimeError as error:
        if "use_deterministic_algorithms" not in str(error):
            raise
        logger.warning("Warning: the same seed may give another model: %s.", str(error).partition(", but")[0])
    torch.use_deterministic_algorithms(True, warn_only=True)
    return function(*arguments)


def _require_finite(loss: float, epoch: int) -> None:
    if not math.isfinite(loss):
        raise UserError(
            f"Training stopped in epoch {epoch + 1}: the loss or its gradient is not finite. "
            "Lower train.learning_rate or train.listwise_weight."
        )


def _epoch_score(record: dict[str, float]) -> tuple[float, ...]:
    """Return what the best epoch maximises. CIDEr is always 0 for a single clip; the loss then decides."""
    return record.get("validation_cider", 0), -record.get("validation_loss", 0), record["epoch"]


def _is_finished(progress: Progress, settings: Train) -> bool:
    done = len(progress.epochs)
    return done >= settings.epochs or done - progress.best_epoch >= (settings.patience or math.inf)


def _tensors(network: nn.Module, optimiser: torch.optim.AdamW, best: dict[str, Tensor]) -> dict[str, Tensor]:
    groups = {"network": network.state_dict(), "best": best}
    groups |= {
        f"optimiser.{name}": optimiser.state.get(tensor, {}) for name, tensor in network.named_parameters()
    }
    return {
        f"{group}/{name}": tensor for group, tensors in groups.items() for name, tensor in tensors.items()
    }


def _resume(
    checkpoints: Checkpoints, network: nn.Module, optimiser: torch.optim.AdamW, device: torch.device
) -> tuple[Progress, dict[str, Tensor]]:
    if (found := checkpoints.load()) is None:
        return Progress(), {}
    groups: dict[str, dict[str, Tensor]] = {}
    for key, tensor in found[0].items():
        group, name = key.split("/")
        groups.setdefault(group, {})[name] = tensor.to(device)
    network.load_state_dict(groups["network"])
    for name, parameter in network.named_parameters():
        optimiser.state[parameter] = groups.get(f"optimiser.{name}", {})
    progress = Progress(**found[1])
    logger.info("Training resumes after %d batches.", progress.step)
    return progress, groups.get("best", {})
