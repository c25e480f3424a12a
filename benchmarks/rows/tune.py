"""A listwise step of `tuned`, against transformers and peft with a padded row for each sentence.

Both read the same stored tokens, which are random, and train the same adapter. A step has two clips, each
with twelve of its MSVD captions and a list of eight others. The baseline reads each distinct sentence once,
asks only for the answers' logits, and pads each clip's rows apart.
"""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import Inputs, Run, race, require, summary
from benchmarks.msvd import sentences
from lstm_ls.config.load import load_config
from lstm_ls.lists.triplets import triplet_matrices
from lstm_ls.runtime.cores import keep_freed_memory

TUNED: Any = load_config({}).experiments["tuned"]
STEPS = 2


def measure(inputs: Inputs) -> dict[str, Any]:
    runs = race(inputs, {kind: partial(steps, kind) for kind in ("ours", "padded")})
    # Ours computes in bfloat16 where the processor has it.
    require(np.allclose(runs["ours"].result, runs["padded"].result, rtol=0.02), "the losses differ")
    return summary(runs, "padded") | {"work": "a step"}


def steps(kind: str, inputs: Inputs, run: Run) -> list[float]:
    """Returns each step's loss. The second shows that the first changed the same weights."""
    import torch

    from lstm_ls.captioning.backends.transformers.backend import TransformersBackend
    from lstm_ls.features.extraction import describe
    from lstm_ls.runtime.devices import choose_device
    from lstm_ls.training.loop import batch_loss, prepare, update

    keep_freed_memory()
    torch.manual_seed(0)
    model: Any = TransformersBackend.new(TUNED.usable_model, [describe(TUNED.features[0])], None)
    model.network.to(choose_device(inputs.device))
    if kind == "padded":
        model.log_prob = partial(_padded, model, _with_peft(model))
    trained = torch.nn.ParameterList(one for one in model.network.parameters() if one.requires_grad)
    examples, optimiser, settings = _examples(inputs, model), prepare(trained, TUNED.train), TUNED.train

    def step(rows: np.ndarray) -> float:
        loss = batch_loss(model, examples, rows, settings)
        return update(trained, optimiser, loss, settings.learning_rate, settings)

    batches = np.split(np.arange(len(examples.clips)), STEPS)
    with run.timed(1 / STEPS):
        losses = list(map(step, batches))
    if kind == "ours":
        run.count(lambda: list(map(step, batches)), 1 / STEPS)
    return losses


def _examples(inputs: Inputs, model: Any) -> Any:
    from lstm_ls.training.dataset import Examples

    count, own, k = STEPS * TUNED.train.clips_per_batch, TUNED.train.captions_per_clip, TUNED.lists.k
    groups = sentences(inputs, "train").groupby("clip")["caption"].unique()
    texts = np.array([some[: own + k] for some in groups if len(some) >= own + k][:count])
    clips, frame = np.repeat(range(count), own), model.question == model.network.config.image_token_id
    size = int(frame.sum()) * model.network.get_input_embeddings().embedding_dim
    members = len(clips) + k * clips[:, None] + np.arange(k)
    return Examples(
        np.random.default_rng(0).standard_normal((count, 1, size), np.float32),
        clips,
        [*texts[:, :own].ravel(), *texts[:, own:].ravel()],
        members,
        triplet_matrices(np.tile(np.arange(k), (len(clips), 1))),
    )


def _with_peft(model: Any) -> Any:
    """Gives the model a network with transformers' own layers, and the same adapter."""
    from lstm_ls.captioning.backends.transformers.adapter import Adapter
    from lstm_ls.features.backbones.vlm import open_model
    from lstm_ls.features.extraction import describe, pinned_weights

    network = open_model("", pinned_weights(describe(TUNED.features[0])))[0].to(model.device)
    for theirs, ours in zip(Adapter(network, TUNED.model).weights, model.trained, strict=True):
        theirs.data.copy_(ours)
    model.network = network
    return network


def _padded(model: Any, network: Any, videos: Any, texts: list[str], clips: np.ndarray) -> tuple[Any, Any]:
    import torch

    found = {}
    for clip in dict.fromkeys(clips):
        own = list(dict.fromkeys(np.array(texts)[clips == clip]))
        answers = [torch.tensor(model._encode(text), device=model.device) for text in own]
        # The padding is on the right, where a causal model needs no mask.
        padded = torch.nn.utils.rnn.pad_sequence(answers, batch_first=True)
        question = model._questions(videos[clip][None]).expand(len(own), -1, -1)
        rows = torch.cat([question, network.get_input_embeddings()(padded[:, :-1])], 1)
        logits = network(inputs_embeds=rows, logits_to_keep=padded.shape[1], use_cache=False).logits
        costs = torch.nn.functional.cross_entropy(logits.flatten(0, 1), padded.flatten(), reduction="none")
        for text, answer, row in zip(own, answers, costs.view_as(padded), strict=True):
            found[clip, text] = -row[: len(answer)].sum(), len(answer)
    totals, lengths = zip(*(found[key] for key in zip(clips, texts, strict=True)), strict=True)
    return torch.stack(totals), torch.tensor(lengths, device=model.device)
