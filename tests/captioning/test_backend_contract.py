"""What every backend in config/registry.py must do. A new line in that table is tested with no edit here.

Each backend is built from an experiment's settings with tiny random weights, as the workflow builds it.
"""

from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pytest
import torch

from chatmodels import write_chat_model
from defaults import experiment
from lstm_ls import Captioner
from lstm_ls.captioning.backends.interface import (
    Backend,
    Candidate,
    ServerAccess,
    TrainableBackend,
    TrainingData,
)
from lstm_ls.captioning.backends.loading import create_backend, frame_requests, load_backend, pin_base_model
from lstm_ls.captioning.backends.lstm.vocabulary import SIGNS, vocabulary_record
from lstm_ls.captioning.card import Card, write_card
from lstm_ls.captioning.folder import Member, ModelPackage
from lstm_ls.config.load import load_config
from lstm_ls.config.registry import BACKENDS, BackendEntry
from lstm_ls.config.settings import Generate
from lstm_ls.data.tokens import tokenize
from lstm_ls.features import store
from lstm_ls.features.clips import FrameRequest
from lstm_ls.features.dataset import ClipDataset, StoredFeatures
from lstm_ls.features.extraction import Extractor
from lstm_ls.features.pinning import describe, pinned_weights
from lstm_ls.video.decoding import decode
from lstm_ls.video.requests import Geometry, Sampling, Span
from standin_server import MODEL, chat_server, completion
from videofiles import write_video
from weightfiles import write_tiny_siglip, write_tiny_vlm

CPU = torch.device("cpu")
CAPTIONS = ["A red wall in Paris.", "A green wall.", "The wall is blue."]
WORD_LIMIT = 4
SEARCH = Generate(beam_size=3, max_words=None, length_penalty=0)


class ColourBackend(Backend):
    """A whole backend, which reads frames and not features. It lists a clip's colours, strongest first."""

    REQUEST = FrameRequest(Sampling(2, 1), Geometry((8, 8), (8, 8), "bilinear"))

    @classmethod
    def load(cls, card, folder, device, allow_import):
        return cls(card)

    @classmethod
    def frame_request(cls, card):
        return cls.REQUEST

    def generate(self, clips, n, max_words=None, length_penalty=0.0):
        found = []
        for frames in (clip.frames[self.REQUEST] for clip in clips):
            levels = zip(frames.pixels.mean((0, 1, 2, 3)).tolist(), ("red", "green", "blue"), strict=True)
            rest = ["at", f"{frames.times[0]:g}", "seconds", "in"][: (max_words or self.card.word_limit) - 1]
            best = sorted(levels, reverse=True)[:n]
            found.append([Candidate(" ".join([name, *rest]), level) for level, name in best])
        return found


TOY = {"toy": BackendEntry(f"{__name__}:ColourBackend", "none", reads_features=False)}


def smallest_settings(decoder, weights, server):
    """The experiment that runs a backend. Add a case if a tiny SigLIP and the defaults do not suit yours."""
    match decoder:
        case "pretrained":
            vlm = write_tiny_vlm(weights / "vlm", "llava")
            return {"extends": "pretrained", "features": [vlm], "model": {"prompt": "What is it?"}}
        case "transformers":
            name = write_chat_model(weights / "chat", "qwen2_5_vl")
            return {"extends": "pretrained", "model": {"name": name, "prompt": "What is it?", "frames": 2}}
        case "server":
            return {"extends": "pretrained", "model": {"name": MODEL, "server": server.url}}
        case _ if not BACKENDS[decoder].reads_features:
            return {"model": {"decoder": decoder}}
        case _:
            model = {"decoder": decoder, "hidden_size": 8, "frames": 2}
            return {"features": [write_tiny_siglip(weights / "siglip")], "model": model}


# A backend, the changes to its `model`, and whether it also reads optical flow.
CASES = {name: (name, {}, False) for name in {**BACKENDS, **TOY}}
CASES |= {
    f"{name} with an adapter": (name, {"adapter_rank": 2}, False)
    for name, entry in BACKENDS.items()
    if entry.training == "adapter"
}
CASES["temporal with concepts and flow"] = "temporal", {"concepts": True}, True
TRAINED = [
    case
    for case, (name, changes, _) in CASES.items()
    if {**BACKENDS, **TOY}[name].training == "required" or "adapter_rank" in changes
]


class Built(NamedTuple):
    backend: Backend
    clips: ClipDataset
    package: ModelPackage


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """Three clips of different colours, in which a pattern moves."""
    folder, random = tmp_path_factory.mktemp("videos"), np.random.default_rng(0)
    spans = []
    for number, colour in enumerate(np.eye(3) * 150):
        picture = (colour + random.integers(0, 100, (8, 8, 3)).repeat(4, 0).repeat(4, 1)).astype(np.uint8)
        frames = [np.roll(picture, step * (number + 1), 1) for step in range(8)]
        spans.append(Span(write_video(folder / f"{number}.mp4", frames)))
    return spans


def stored_clips(card, videos, folder):
    """Extract and store the features, as the workflow does."""
    keys, features = [span.path.stem for span in videos], {}
    for spec in card.features:
        extractor = Extractor(spec, pinned_weights(spec), CPU)
        rows = [extractor(decode(span, spec.sampling, spec.geometry).pixels) for span in videos]
        store.append(folder / spec.identity, map(store.Entry, keys, rows))
        features[spec.identity] = StoredFeatures(store.StoreReader([folder / spec.identity], keys), keys)
    return ClipDataset(videos, features, frame_requests([card]), 60)


def build(case, videos, server, folder):
    decoder, changes, has_flow = CASES[case]
    entry = smallest_settings(decoder, folder, server)
    entry["model"] |= changes
    settings = experiment(**entry, flow=entry["features"][0] if has_flow else None)
    specs = [describe(one).model_copy(update={"flow": one is settings.flow}) for one in settings.sources]
    card = Card.new(settings.usable_model, specs, settings.pool, pin_base_model(settings.usable_model))
    card = card.model_copy(update={"word_limit": WORD_LIMIT})
    clips = stored_clips(card, videos, folder / "features")
    if not settings.is_trained:
        access = ServerAccess([server.url], load_config({}).requests, folder / "cache")
        return Built(
            load_backend(Member(card), CPU, access=access), clips, ModelPackage([Member(card)], SEARCH)
        )

    torch.manual_seed(0)
    vocabulary = vocabulary_record(CAPTIONS, map(tokenize, CAPTIONS), 1)
    embeddings = torch.randn(len(vocabulary["words"]) - len(SIGNS), 16).numpy()
    backend = create_backend(card, TrainingData(clips, CAPTIONS, vocabulary, embeddings), None, CPU)
    with torch.no_grad():  # in place of training: a new adapter changes nothing, and so would hide its loss
        for parameter in backend.trained_part.parameters():
            parameter += torch.randn_like(parameter) / 2
    backend.network.eval()
    (trained := folder / "trained").mkdir()
    write_card(trained, backend.save(trained))
    return Built(backend, clips, ModelPackage([Member.read(trained)], SEARCH))


@pytest.fixture(scope="module")
def built_cases():
    with patch.dict(BACKENDS, TOY):
        yield {}


@pytest.fixture(scope="module")
def server():
    with chat_server() as standin:
        standin.before = lambda request: request.body["temperature"] and completion(f"{request.colour} paint")
        yield standin


@pytest.fixture
def built(case, built_cases, videos, server, tmp_path_factory):
    if case not in built_cases:
        try:
            built_cases[case] = build(case, videos, server, tmp_path_factory.mktemp("backend"))
        except Exception as error:
            error.add_note(
                f"The backend `{CASES[case][0]}` could not be built. If it needs other settings, weights or "
                "a server, add a case for it to `smallest_settings` in test_backend_contract.py."
            )
            raise
    return built_cases[case]


def assert_same(ours, theirs):
    """The same captions for each clip, with scores that differ only by rounding."""
    for one, other in zip(ours, theirs, strict=True):
        assert [caption for caption, _ in one] == [caption for caption, _ in other]
        assert [score for _, score in one] == pytest.approx([score for _, score in other], abs=2e-3)


@pytest.mark.parametrize("case", CASES)
def test_it_gives_up_to_n_distinct_sentences_best_first_within_the_word_limit(built):
    clips = list(built.clips)
    for n, max_words in ((1, None), (3, None), (3, 2)):
        found = built.backend.generate(clips, n, max_words)
        assert len(found) == len(clips)
        for candidates in found:
            captions, scores = map(list, zip(*candidates, strict=True))
            assert len(set(captions)) == len(captions) <= n
            assert scores == sorted(scores, reverse=True)
            assert all(1 <= len(caption.split()) <= (max_words or WORD_LIMIT) for caption in captions)
    assert len(set(map(tuple, found))) == len(clips), "it ignores its clips"


@pytest.mark.parametrize("case", TRAINED)
def test_its_samples_are_within_the_word_limit_and_the_same_each_time(built):
    found = [built.backend.sample(clip, 3, 2) for clip in built.clips]
    for samples in found:
        assert samples.log_probs and all(total <= 0 for total in samples.log_probs.values())
        assert all(1 <= len(caption.split()) <= 2 for caption in (*samples.answers, *samples.log_probs))
    assert found[0] != found[1], "it ignores its clips"
    assert built.backend.sample(built.clips[0], 3, 2) == found[0]


@pytest.mark.parametrize("case", CASES)
def test_a_clip_gets_the_same_sentences_alone_and_in_a_batch(built):
    clips = list(built.clips)
    assert_same(built.backend.generate(clips, 3), [built.backend.generate([clip], 3)[0] for clip in clips])


@pytest.mark.parametrize("case", TRAINED)
def test_log_prob_agrees_with_the_scores_of_generate_and_has_gradients(built):
    backend, clips = built.backend, list(built.clips)
    assert isinstance(backend, TrainableBackend)
    for penalty in (0, 0.7):
        found = backend.generate(clips, 3, length_penalty=penalty)
        rows = [(owner, *one) for owner, candidates in enumerate(found) for one in candidates][::-1]
        owners, sentences, scores = zip(*rows, strict=True)
        totals, lengths = backend.log_prob(clips, sentences, np.array(owners))
        assert (totals / lengths**penalty).tolist() == pytest.approx(scores, abs=2e-3)
    paired = backend.log_prob([clips[owner] for owner in owners], sentences)[0]
    torch.testing.assert_close(paired, totals, rtol=0, atol=2e-3)
    gradients = torch.autograd.grad(totals.sum(), list(backend.trained_part.parameters()))
    assert all(gradient.isfinite().all() and gradient.any() for gradient in gradients)


@pytest.mark.parametrize("case", CASES)
def test_its_model_folder_gives_the_same_captions_from_the_store_and_from_video_files(
    built, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))  # for a server's answers
    built.package.write(tmp_path / "model")
    captioner = Captioner.load(tmp_path / "model", server=built.backend.card.model.server, device="cpu")
    from_store = list(captioner.candidates(built.clips))
    assert_same(from_store, Captioner([built.backend], SEARCH).candidates(built.clips))
    results = captioner.describe([span.path for span in built.clips.spans])
    assert_same(from_store, [result.candidates for result in results])
