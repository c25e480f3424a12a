"""Each backbone and each backend gives on a GPU what it gives on a CPU."""

import numpy as np
import pytest
import torch

from defaults import backbone, experiment
from gputests import DEVICE, REASON
from lstm_ls.captioning.backends.interface import TrainingData
from lstm_ls.captioning.backends.loading import create_backend, frame_requests
from lstm_ls.captioning.backends.lstm.decoders import DECODERS
from lstm_ls.captioning.card import Card
from lstm_ls.features.clips import Clip
from lstm_ls.features.extraction import Extractor
from lstm_ls.features.pinning import describe, pinned_weights
from lstm_ls.features.preprocessing import ARCHITECTURES
from lstm_ls.features.text_encoder import TextEncoder
from lstm_ls.training.checkpoints import Checkpoints
from lstm_ls.training.loop import fit
from lstm_ls.video.requests import Frames
from rankedlists import training_set
from tinymodels import as_clips, texts, tiny_card, vocabulary
from weightfiles import c3d_state, vgg19_state, write_tiny_backbone, write_tiny_siglip, write_tiny_vlm

pytestmark = pytest.mark.skipif(not DEVICE, reason=REASON)
BOTH = [torch.device("cpu"), torch.device(DEVICE or "cpu")]


def frames_for(spec):
    shape = (2, spec.sampling.length, *spec.preprocessing.crop, 3)
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def assert_close(cpu, gpu, tolerance):
    np.testing.assert_allclose(gpu, cpu, rtol=0, atol=tolerance * np.abs(cpu).max())


@pytest.mark.parametrize("family", ["vgg19", "c3d", "timm", "siglip", *ARCHITECTURES])
def test_features(tmp_path, family):
    if state := {"vgg19": vgg19_state, "c3d": c3d_state}.get(family):
        torch.save(state(), tmp_path / "weights")
        entry = {"backbone": family, "weights": tmp_path / "weights"}
    elif family in ARCHITECTURES:
        entry = write_tiny_vlm(tmp_path, family)
    else:
        entry = (
            write_tiny_siglip(tmp_path) if family == "siglip" else write_tiny_backbone(tmp_path / "weights")
        )
    exact = describe(backbone(entry["backbone"], weights=entry["weights"], precision="float32"))
    file, frames = pinned_weights(exact), frames_for(exact)
    cpu = Extractor(exact, file, BOTH[0])(frames)
    for precision, tolerance in (("float32", 1e-4), ("mixed", 2e-2)):
        gpu = Extractor(exact.model_copy(update={"precision": precision}), file, BOTH[1])(frames)
        assert gpu.dtype == np.float32
        assert_close(cpu, gpu, tolerance)
    if family == "siglip":
        assert_close(*(TextEncoder(exact, device)(["a red wall", "blue"]) for device in BOTH), 1e-4)
    file.unlink()


def test_float32_takes_over_where_float16_overflows(tmp_path):
    entry = write_tiny_backbone(tmp_path / "weights")
    spec = describe(backbone(entry["backbone"], weights=entry["weights"], mean=[-1e8] * 3))
    file, frames = pinned_weights(spec), frames_for(spec)
    assert_close(*(Extractor(spec, file, device)(frames) for device in BOTH), 1e-4)


def check_backend(card, clips, sentences, settings, folder):
    """Its log probabilities and captions on both devices; and that it learns, the same from the same seed."""

    def new(device):
        torch.manual_seed(0)
        backend = create_backend(card, TrainingData(clips, sentences, vocabulary(8)), None, device)
        backend.network.eval()
        return backend

    def log_probs(backend):
        return backend.log_prob(clips, sentences)[0].detach().cpu().numpy()

    def trained(checkpoints):
        data = training_set(clips, range(2), sentences, [[0, 1], [1, 0]], [[0, 2], [0, 2]])
        fit(backend := new(BOTH[1]), data, None, settings, 0, Checkpoints(folder / checkpoints, ""), 0)
        return log_probs(backend)

    cpu, gpu = map(new, BOTH)
    assert_close(log_probs(cpu), log_probs(gpu), 1e-3)
    captions = [[found[0].caption for found in backend.generate(clips, 3, 4)] for backend in (cpu, gpu)]
    assert captions[0] == captions[1]

    first = trained("first")
    assert (first > log_probs(gpu)).all()
    assert np.array_equal(trained("second"), first)
    assert np.array_equal(trained("first"), first)  # it resumes from a checkpoint that is finished


@pytest.mark.parametrize("decoder", DECODERS)
def test_an_lstm(tmp_path, decoder):
    settings = experiment(
        model={"decoder": decoder, "hidden_size": 24, "frames": 3},
        train={"epochs": 4, "min_batches": 2, "learning_rate": 0.02},
    )
    clips = as_clips(np.random.default_rng(0).standard_normal((2, 3, 6)))
    check_backend(tiny_card(settings.model), clips, texts([[3, 4], [3, 5, 6]]), settings.train, tmp_path)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_pretrained_model(tmp_path, kind):
    settings = experiment(
        extends="tuned",
        features=[write_tiny_vlm(tmp_path / "vlm", kind) | {"precision": "mixed"}],
        model={"adapter_rank": 2, "adapter_layers": 1},
        train={"min_batches": 5, "listwise_weight": 0.1, "neighbour_share": 0, "learning_rate": 0.001},
    )
    base = describe(settings.features[0])
    extractor, frames = Extractor(base, pinned_weights(base), BOTH[0]), frames_for(base)
    card = Card.new(settings.usable_model, [base], settings.pool)
    timed = dict.fromkeys(frame_requests([card]), Frames(frames, times=(1.0, 3.0)))
    clips = [Clip({base.identity: extractor(pixels)}, timed) for pixels in (frames, frames // 4)]
    check_backend(card, clips, ["A cat sits.", "Dogs run!"], settings.train, tmp_path)
