"""A listwise step of `tuned`, against transformers and peft with a padded row for each sentence.

Both read the same stored tokens, which are random, and train the same adapter. A step has two clips, each
with twelve of its MSVD captions and a list of eight others. The baseline reads each distinct sentence once,
asks only for the answers' logits, and pads each clip's rows apart.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Inputs, Run, race, require, summary
from benchmarks.msvd import sentences
from lstm_ls.captioning.card import Card
from lstm_ls.config.load import load_config
from lstm_ls.features.clips import Clip
from lstm_ls.lists.table import RankedSentence, lists_of_captions, lists_table
from lstm_ls.lists.triplets import triplets_of
from lstm_ls.runtime.cores import keep_freed_memory

TUNED: Any = load_config({}).experiments["tuned"]
STEPS = 2


def measure(inputs: Inputs) -> dict[str, Any]:
    runs = race(inputs, {kind: partial(steps, kind) for kind in ("ours", "padded")})
    # Ours computes in bfloat16 where the processor has it.
    require(np.allclose(runs["ours"].result, runs["padded"].result, rtol=0.02), "the losses differ")
    return summary(runs, "padded") | {"work": "a step"}


def steps(kind: str, inputs: Inputs, run: Run) -> list[float]:
    """Return each step's loss. The second shows that the first changed the same weights."""
    import torch

    from lstm_ls.captioning.backends.interface import TrainingData
    from lstm_ls.captioning.backends.loading import create_backend
    from lstm_ls.features.pinning import describe
    from lstm_ls.runtime.devices import choose_device
    from lstm_ls.training.loop import batch_loss, optimiser_step, prepare_training

    keep_freed_memory()
    torch.manual_seed(0)
    card, settings = Card.new(TUNED.usable_model, [describe(TUNED.features[0])], TUNED.pool), TUNED.train
    model: Any = create_backend(card, TrainingData([], []), None, choose_device(inputs.device))
    if kind == "padded":
        model.log_prob = partial(_padded, model, _with_peft(model))
    trained = torch.nn.ParameterList(one for one in model.network.parameters() if one.requires_grad)
    data, optimiser = _training_set(inputs, model), prepare_training(trained, settings)

    def step(rows: np.ndarray) -> float:
        loss = batch_loss(model, data.batch(rows), settings)
        return optimiser_step(trained, optimiser, loss, settings.learning_rate, settings)

    batches = np.split(np.arange(len(data.captions)), STEPS)
    with run.timed(1 / STEPS):
        losses = list(map(step, batches))
    if kind == "ours":
        run.count(lambda: list(map(step, batches)), 1 / STEPS)
    return losses


def _training_set(inputs: Inputs, model: Any) -> Any:
    from lstm_ls.training.dataset import TrainingSet

    count, own, k = STEPS * TUNED.train.clips_per_batch, TUNED.train.captions_per_clip, TUNED.lists.k
    groups = sentences(inputs, "train").groupby("clip")["caption"].unique()
    texts = [(str(name), list(some)) for name, some in groups.items() if len(some) >= own + k][:count]
    pairs = [(name, text) for name, some in texts for text in some[:own]]
    captions = pd.DataFrame(pairs, columns=["clip", "caption"])
    rows = (RankedSentence(name, some[own + rank], -rank) for name, some in texts for rank in range(k))
    table = lists_table(rows, "captions")
    lists = lists_of_captions(captions, table, triplets_of(table, graded=False))

    tokens = int((model.prompt_tokens == model.network.config.image_token_id).sum())
    shape = count, 1, tokens * model.network.get_input_embeddings().embedding_dim
    features = np.random.default_rng(0).standard_normal(shape, np.float32)
    clips = [Clip({model.card.features[0].identity: one}) for one in features]
    return TrainingSet.of(clips, [name for name, _ in texts], captions, lists)


def _with_peft(model: Any) -> Any:
    """Give the model a network with transformers' own layers, and the same adapter."""
    from lstm_ls.captioning.backends.transformers.adapter import Adapter
    from lstm_ls.features.backbones.vlm import open_model
    from lstm_ls.features.pinning import pinned_weights

    network = open_model("", pinned_weights(model.card.features[0]))[0].to(model.device)
    for theirs, ours in zip(Adapter(network, TUNED.model).weights, model.trained_part, strict=True):
        theirs.data.copy_(ours)
    model.network = network
    return network


def _padded(
    model: Any, network: Any, clips: list[Clip], texts: list[str], owners: np.ndarray
) -> tuple[Any, Any]:
    """The baseline's `log_prob`."""
    import torch

    found, videos = {}, model._vision_tokens(clips)
    for clip in dict.fromkeys(owners):
        own = list(dict.fromkeys(np.array(texts)[owners == clip]))
        answers = [torch.tensor(model._encode(text), device=model.device) for text in own]
        # The padding is on the right, where a causal model needs no mask.
        padded = torch.nn.utils.rnn.pad_sequence(answers, batch_first=True)
        prompt = model._prompt_embeddings(videos[clip][None], model.prompt_tokens).expand(len(own), -1, -1)
        rows = torch.cat([prompt, network.get_input_embeddings()(padded[:, :-1])], 1)
        logits = network(inputs_embeds=rows, logits_to_keep=padded.shape[1], use_cache=False).logits
        costs = torch.nn.functional.cross_entropy(logits.flatten(0, 1), padded.flatten(), reduction="none")
        for text, answer, row in zip(own, answers, costs.view_as(padded), strict=True):
            found[clip, text] = -row[: len(answer)].sum(), len(answer)
    totals, lengths = zip(*(found[key] for key in zip(owners, texts, strict=True)), strict=True)
    return torch.stack(totals), torch.tensor(lengths, device=model.device)
