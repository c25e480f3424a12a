"""The motion probe on a pretrained video encoder's features, beside the probe on the backbone `motion`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import XCLIPModel
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from lstm_ls.captioning.motion.probe import probe_inputs
from lstm_ls.data.tokens import tokenize
from lstm_ls.features.clips import Clip
from lstm_ls.features.motion import motion_features
from lstm_ls.features.spec import MOTION_SPEC
from lstm_ls.training.motion import Example, fit_probe
from lstm_ls.video.decoding import decode
from lstm_ls.video.requests import Geometry, Sampling, Span

ENCODER = "microsoft/xclip-base-patch32"
FRAMES = Sampling(8, 1), Geometry((224, 224), (224, 224), "bilinear")


@torch.inference_mode()
def features_of(files: Sequence[Path]) -> Mapping[str, list[np.ndarray]]:
    """Return each file's vector from the backbone `motion`, and from the video encoder."""
    encoder, flows, embeddings = XCLIPModel.from_pretrained(ENCODER, use_safetensors=True), [], []
    for file in files:
        rows = motion_features(decode(Span(file), MOTION_SPEC.sampling, MOTION_SPEC.geometry).pixels)
        flows.append(probe_inputs(Clip({MOTION_SPEC.identity: rows}), None)[0])
        pixels = (decode(Span(file), *FRAMES).pixels / 255 - OPENAI_CLIP_MEAN) / OPENAI_CLIP_STD
        video = torch.tensor(pixels, dtype=torch.float32).permute(1, 0, 4, 2, 3)
        embeddings.append(encoder.get_video_features(video).pooler_output[0].numpy())
    return {"motion": flows, ENCODER: embeddings}


def probe_alone(
    vectors: Sequence[np.ndarray], captions: Sequence[str], sources: Sequence[str], folds: int
) -> str:
    """Return for how many clips a cross-validated probe prefers the right one of all the captions."""
    examples = [
        Example(one, np.zeros(0), np.zeros(1), [text], name)
        for one, text, name in zip(vectors, captions, sources, strict=True)
    ]
    names, choices, right = sorted(set(sources)), sorted(set(captions)), 0
    for fold in range(folds):
        held_out = set(names[fold::folds])
        probe = fit_probe([one for one in examples if one.source not in held_out])
        for one in (one for one in examples if one.source in held_out):
            log_odds = np.append(one.movement, 1) @ probe.weights if probe.terms else np.zeros(0)
            scores = [probe.score(tokenize(text), log_odds) for text in choices]
            right += choices[int(np.argmax(scores))] == one.captions[0]
    return f"{right} of {len(examples)}"
