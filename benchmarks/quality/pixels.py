"""What a quicker vision encoder costs a tuned model: fewer pixels, or 8 bits.

Each is tuned with one seed, as `tuned` warms up: by likelihood alone. It then captions other training and
validation clips greedily, with no reranker. Set OMP_NUM_THREADS=1, or waiting threads count as the encoder's.
"""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from benchmarks.harness import apart
from benchmarks.quality.clips import Clip, clips_of
from lstm_ls.captioning.backends.interface import TrainingData
from lstm_ls.captioning.backends.loading import create_backend
from lstm_ls.captioning.captioner import Captioner
from lstm_ls.captioning.card import Card
from lstm_ls.config.load import load_config
from lstm_ls.features import clips as features
from lstm_ls.features.extraction import Extractor
from lstm_ls.features.pinning import describe, pinned_weights
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.runtime.cores import keep_freed_memory
from lstm_ls.scoring.metrics import score
from lstm_ls.scoring.statistics import ClipScores, intervals
from lstm_ls.storage.documents import write_json
from lstm_ls.training.checkpoints import Checkpoints
from lstm_ls.training.dataset import TrainingSet
from lstm_ls.training.loop import fit
from lstm_ls.training.validation import GREEDY
from lstm_ls.video.decoding import decode
from lstm_ls.video.requests import Span

TUNED: Any = load_config({}).experiments["tuned"]
TRAINED, SCORED = 100, 150  # clips
ENCODERS = [(512, "float32"), (256, "float32")]  # the first is the control
TOKEN_PIXELS = 64


def measure(msvd: Path, scratch: Path) -> Iterator[dict[str, Any]]:
    clips, control = clips_of(msvd, "train", "validation")[: TRAINED + SCORED], None
    references = {clip.name: clip.captions for clip in clips[TRAINED:]}
    for pixels, precision in ENCODERS:
        if not (kept := scratch / f"{pixels}-{precision}.json").exists():
            write_json(kept, apart(tune, clips, pixels, precision, kept.with_suffix("")))
        found = json.loads(kept.read_bytes())
        scored = score([found.pop("captions")], references, meteor=True)
        side = ClipScores(list(references), np.stack(scored.parts))
        control = control or side
        yield {
            "pixels": pixels,
            "precision": precision,
            **found,
            **scored.scores[0],
            "difference": intervals(side, control),
        }


def tune(clips: list[Clip], pixels: int, precision: str, folder: Path) -> dict[str, Any]:
    keep_freed_memory()
    base = resized(pixels, folder / "base").model_copy(update={"precision": precision})
    extractor = Extractor(base, pinned_weights(base), torch.device("cpu"))
    frames = [decode(Span(clip.path), base.sampling, base.geometry).pixels for clip in clips]
    started = time.process_time()
    videos = [features.Clip({base.identity: extractor(one)}) for one in frames]
    seconds = (time.process_time() - started) / len(clips)

    pairs = [(clip.name, caption) for clip in clips[:TRAINED] for caption in clip.captions]
    data = TrainingSet.of(
        videos, [clip.name for clip in clips], pd.DataFrame(pairs, columns=["clip", "caption"])
    )
    torch.manual_seed(0)
    card = Card.new(TUNED.usable_model, [base], TUNED.pool)
    backend = create_backend(card, TrainingData(data.clips, data.sentences), None, torch.device("cpu"))
    settings = TUNED.train.without_lists().model_copy(update=TUNED.warm_up.model_dump(exclude_defaults=True))
    fit(backend, data, None, settings, 0, Checkpoints(folder / "checkpoints", ""), 600)
    beams = Captioner([backend], GREEDY).candidates(videos[TRAINED:])
    written = {clip.name: beam[0].caption for clip, beam in zip(clips[TRAINED:], beams, strict=True)}
    return {"encoder's core-seconds": seconds, "captions": written}


def resized(pixels: int, folder: Path) -> BackboneSpec:
    """Return the published weights, with a processor that makes frames of that size."""
    changes = {
        "preprocessor_config.json": {"max_image_size": {"longest_edge": pixels}},
        "processor_config.json": {"image_seq_len": (pixels // TOKEN_PIXELS) ** 2},
    }
    folder.mkdir(parents=True, exist_ok=True)
    for file in pinned_weights(describe(TUNED.features[0])).parent.iterdir():
        if file.name in changes:
            write_json(folder / file.name, json.loads(file.read_bytes()) | changes[file.name])
        elif not (folder / file.name).exists():
            (folder / file.name).symlink_to(file)
    config = load_config(
        {"experiments": {"tuned": {"features": [{"backbone": "smolvlm", "weights": folder}]}}}
    )
    tuned: Any = config.experiments["tuned"]
    return describe(tuned.features[0])
