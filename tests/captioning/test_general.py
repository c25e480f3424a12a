"""The backend for any transformers model, on tiny random ones. test_base_model.py has their files."""

import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from chatmodels import END, MARKUP, write_chat_model
from defaults import CAREFUL, backbone, experiment
from lstm_ls import Captioner, UserError
from lstm_ls.captioning.backends.interface import TrainingData, frames_of_settings
from lstm_ls.captioning.backends.loading import create_backend, load_backend, pin_base_model
from lstm_ls.captioning.backends.transformers import memory, prompts
from lstm_ls.captioning.backends.transformers.chat import Chat
from lstm_ls.captioning.card import WEIGHTS, Card
from lstm_ls.captioning.folder import Member, ModelPackage
from lstm_ls.captioning.reranking.reranker import Reranker
from lstm_ls.collection import finetuning
from lstm_ls.config.settings import SHORT_PROMPT
from lstm_ls.features.clips import Clip
from lstm_ls.features.pinning import describe
from lstm_ls.lists.table import NO_LIST
from lstm_ls.training.dataset import TrainingSet
from lstm_ls.training.run import TrainingRun
from lstm_ls.video.requests import Frames
from samplers import assert_equal_to_plain_passes, sampled_answers
from videofiles import write_video

CPU = torch.device("cpu")
TIMES = (1.0, 3.0, 5.0, 7.0)
PIXELS = np.random.default_rng(0).integers(0, 256, (2, 4, 1, 16, 24, 3), np.uint8)
SENTENCES = ["A cat sits.", "A big dog runs off fast, near the wall.", "A cat sits.", "Dogs <image>."]
OWNERS = np.array([1, 1, 0, 1])
TAKE_PICTURES = ("gemma3", "llava")
WITHOUT_JUDGE = experiment(extends="pretrained", judge=None, rank=CAREFUL).usable_rank
each_architecture = pytest.mark.parametrize("kind", dict.fromkeys([*MARKUP, *prompts.CACHED_ARCHITECTURES]))


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    @cache
    def write(kind, **options):
        saving = {"max_shard_size": "20KB"} if kind == "qwen3_vl" else {}
        return write_chat_model(tmp_path_factory.mktemp(kind), kind, **options, **saving)

    return write


def card_of(name, extends="pretrained", **changes):
    settings = experiment(extends=extends, model={"name": name, **changes})
    return Card.new(settings.usable_model, [], settings.pool, pin_base_model(settings.usable_model))


def clips_of(card, pixels=PIXELS):
    return [Clip(frames={frames_of_settings(card.model): Frames(one, None, TIMES)}) for one in pixels]


def training(card, **changes):
    train = {"min_batches": 2, "learning_rate": 0.01, **changes}
    data = TrainingSet(clips_of(card), np.arange(2), SENTENCES[:2], [NO_LIST] * 2)
    settings = experiment(extends="tuned", train=train).train.without_lists()
    return TrainingRun(card, settings, 0, data, None, {}, CPU, checkpoint_seconds=0)


class Library:
    """The model as the library's own documentation uses it, on a video of 8 seconds."""

    def __init__(self, folder, kind):
        from transformers import AutoModelForImageTextToText, AutoProcessor

        self.model = AutoModelForImageTextToText.from_pretrained(folder)
        self.processor, self.kind = AutoProcessor.from_pretrained(folder), kind

    def inputs(self, clip, answer=""):
        frames = PIXELS[clip, :, 0]
        if self.kind in TAKE_PICTURES:
            labels = [{"type": "text", "text": f"Frame at {time} s:"} for time in TIMES]
            content = [part for label in labels for part in (label, {"type": "image"})]
            media = {"images": [list(map(Image.fromarray, frames))]}
        else:
            metadata = {"total_num_frames": 80, "fps": 10, "duration": 8, "frames_indices": [10, 30, 50, 70]}
            content = [{"type": "video"}]
            media = {"videos": [frames], "video_metadata": [metadata], "do_sample_frames": False}
        chat = [{"role": "user", "content": [*content, {"type": "text", "text": SHORT_PROMPT}]}]
        if answer:
            chat.append({"role": "assistant", "content": [{"type": "text", "text": answer}]})
        text = self.processor.apply_chat_template(chat, add_generation_prompt=not answer).removesuffix(
            "\n" * bool(answer)
        )
        return self.processor(text=[text], **media, add_special_tokens="<s>" not in text, return_tensors="pt")

    def log_prob(self, clip, sentence):
        start, inputs = self.inputs(clip)["input_ids"].shape[1], self.inputs(clip, sentence)
        tokens = inputs["input_ids"][0, start:]
        assert self.processor.decode(tokens).strip() == sentence + END
        logits = self.model(**inputs).logits[0, start - 1 : -1]
        return logits.log_softmax(1)[range(len(tokens)), tokens].sum()


def query_weights(model):
    return next(model.get_decoder().layers[0].self_attn.parameters()).requires_grad_()


@each_architecture
def test_log_probabilities_and_gradients_equal_the_librarys_plain_forward_pass(kind, folder_of, monkeypatch):
    library, backend = Library(folder_of(kind), kind), load_backend(Member(card_of(folder_of(kind))), CPU)
    clips, sentences = clips_of(backend.card), [*SENTENCES[:3], "Go."]
    theirs = torch.stack(list(map(library.log_prob, OWNERS, sentences)))
    assert abs(theirs[0] - theirs[2]) > 1e-2  # the video matters
    their_gradient = torch.autograd.grad(theirs.sum(), query_weights(library.model))
    monkeypatch.setattr(prompts, "ANSWERS_AT_ONCE", 2)
    weights, found = query_weights(backend.network), []

    for backend.caches_prompts in {False, backend.caches_prompts}:  # noqa: B020
        found.append(backend.generate(clips[:1], 2, 5)[0])
        ours = backend.log_prob(clips, sentences, OWNERS)[0]
        torch.testing.assert_close(ours, theirs, rtol=1e-5, atol=1e-3)
        torch.testing.assert_close(
            torch.autograd.grad(ours.sum(), weights), their_gradient, rtol=1e-3, atol=1e-2
        )
    for caption, score in (one for some in found for one in some):
        assert score == pytest.approx(library.log_prob(0, caption).item(), abs=1e-3)


@pytest.mark.parametrize("kind", prompts.CACHED_ARCHITECTURES)
@torch.no_grad()
def test_generating_from_the_cached_prompt_equals_generating_from_the_frames(kind, folder_of):
    backend = load_backend(Member(card_of(folder_of(kind))), CPU)
    inputs = Library(folder_of(kind), kind).inputs(0)
    for beams in (1, 3):
        options = {"max_new_tokens": 6, "return_dict_in_generate": True, "output_logits": True}
        options["num_beams"] = beams
        ours, theirs = (
            prompt(backend.network, inputs).generate(beams, **options)
            for prompt in (prompts.CachedPrompt, prompts.PlainPrompt)
        )
        assert torch.equal(ours.sequences, theirs.sequences)
        torch.testing.assert_close(ours.logits, theirs.logits, rtol=1e-4, atol=1e-3)


@each_architecture
def test_samples_equal_the_librarys_plain_forward_pass_whatever_its_random_numbers(kind, folder_of):
    library, backend = Library(folder_of(kind), kind), load_backend(Member(card_of(folder_of(kind))), CPU)
    inputs, found = library.inputs(0), []

    def logits_of(_, tokens):
        longer = {
            name: torch.cat([value, value[:, -1:].expand(-1, len(tokens))], 1)
            for name, value in prompts._per_token(inputs).items()
        }
        longer["input_ids"] = torch.cat([inputs["input_ids"], tokens[None]], 1)
        return library.model(**{**inputs, **longer}).logits[0, -1]

    for seed, backend.caches_prompts in enumerate([False, backend.caches_prompts]):  # noqa: B020
        torch.manual_seed(seed)
        found.append(sampled_answers(backend, clips_of(backend.card)[0], 1))
    assert_equal_to_plain_passes(backend, found[1], logits_of)
    for plain, cached in zip(*found, strict=True):
        assert (plain.tokens, plain.total) == (cached.tokens, pytest.approx(cached.total, abs=1e-3))


@each_architecture
def test_it_captions_a_video_file_and_is_tuned_saved_and_reloaded(kind, folder_of, tmp_path):
    video = write_video(tmp_path / "clip.mp4", PIXELS[0, :, 0].repeat(2, 1).repeat(2, 2))
    captioner = Captioner.load(folder_of(kind), effort="quick", frames=3, device="cpu")
    (result,) = captioner.describe([video])
    assert result.caption and 1 <= len(result.caption.split()) <= 16, result.error

    card = card_of(folder_of(kind), "tuned", adapter_rank=2, adapter_layers=1)
    clips, model = clips_of(card), tmp_path / "model"
    before = create_backend(card, TrainingData([], []), None, CPU).log_prob(clips, SENTENCES[:2])[0]
    training(card).train(model, tmp_path / "training.json")
    names = {name.partition("layers.")[2].partition(".lora_")[0] for name in load_file(model / WEIGHTS)}
    projections = ("qkv", "o") if kind == "llava" else "qvo"
    assert names == {f"1.self_attn.{one}_proj" for one in projections}
    after = create_backend(card, TrainingData([], []), model, CPU).log_prob(clips, SENTENCES[:2])[0]
    assert after.sum() > before.sum() + 0.1

    search = experiment(generate={"beam_size": 2, "max_words": 2}).generate
    ModelPackage([Member.read(model)], search).write(tmp_path / "published")
    reloaded = Captioner.load(tmp_path / "published", device="cpu").backends[0]
    torch.testing.assert_close(reloaded.log_prob(clips, SENTENCES[:2])[0], after, rtol=1e-4, atol=1e-3)


def test_the_vision_encoder_runs_once_for_a_clip_also_for_all_its_samples(folder_of):
    backend = load_backend(Member(card_of(folder_of("qwen3_vl"))), CPU)
    calls, clips = [], clips_of(backend.card)
    backend.network.get_encoder("image").register_forward_hook(lambda *_: calls.append(1))
    query_weights(backend.network)
    backend.log_prob(clips, SENTENCES, OWNERS)[0].sum().backward()
    assert len(calls) == 2
    found = backend.sample(clips[0], 5, 4)
    assert len(calls) == 3 and len(found.answers) == 6 and len(set(found.answers)) >= 3


def test_a_bfloat16_base_is_tuned_with_float32_checkpoints_and_reloads_exactly(
    folder_of, tmp_path, monkeypatch
):
    monkeypatch.setattr(memory, "has_bfloat16", lambda: True)
    card = card_of(folder_of("qwen2_5_vl", dtype=torch.bfloat16), "tuned", adapter_rank=2)
    training(card).train(model := tmp_path / "model", tmp_path / "training.json")
    assert {one.dtype for one in load_file(model / WEIGHTS).values()} == {torch.float32}
    backends = [create_backend(card, TrainingData([], []), parent, CPU) for parent in (None, model)]
    backends.append(load_backend(Member.read(model), CPU))
    assert {one.network.get_input_embeddings().weight.dtype for one in backends} == {torch.bfloat16}
    before, after, reloaded = (one.log_prob(clips_of(card), SENTENCES[:2])[0] for one in backends)
    assert after.sum() > before.sum() and torch.equal(after, reloaded)
    assert backends[2].generate(clips_of(card)[:1], 1, 2)[0]


def test_a_changed_folder_has_another_key_and_an_adapter_refuses_it(folder_of, tmp_path):
    base = shutil.copytree(folder_of("smolvlm"), tmp_path / "base")
    card, search = card_of(str(base), "tuned"), experiment().generate
    training(card).train(model := tmp_path / "model", tmp_path / "training.json")
    training(card, init_from=str(model)).train(tmp_path / "further", tmp_path / "training.json")

    (base / "chat_template.jinja").write_text((base / "chat_template.jinja").read_text() + " ")
    edited = card_of(str(base), "tuned")
    write_chat_model(base, "smolvlm", seed=1)
    cards = [card, edited, card_of(str(base), "tuned")]
    assert len({ModelPackage([Member(one)], search).key for one in cards}) == 3
    assert len(set(map(finetuning._identity, cards))) == 3  # or a reviewed model would outlive its base
    with pytest.raises(UserError, match=r"The files in .*base have changed"):
        load_backend(Member.read(model), CPU)
    with pytest.raises(UserError, match=r"init_from: .* was made from another base model"):
        training(cards[2], init_from=str(model)).train(tmp_path / "other", tmp_path / "training.json")
    shutil.rmtree(base)
    with pytest.raises(UserError, match=r"there is no folder .*base"):
        load_backend(Member.read(model), CPU)


def test_a_clip_that_the_processor_refuses_has_an_error_and_one_frame_is_a_picture(folder_of):
    backend = load_backend(Member(card_of(folder_of("qwen3_vl"))), CPU)
    (narrow,) = clips_of(backend.card, np.zeros((1, 4, 1, 2, 512, 3), np.uint8))
    still = replace(narrow, frames=dict.fromkeys(narrow.frames, Frames(PIXELS[0, :1], None, (0.0,))))
    refused, captioned = backend.generate([narrow, still], 1, 2)
    assert not refused and "aspect ratio" in refused.error
    assert captioned
    careful = Captioner([backend], experiment().generate, Reranker.given(WITHOUT_JUDGE))
    refused, captioned = careful.candidates([narrow, still])
    assert not refused and "aspect ratio" in refused.error
    assert len(captioned.ranking) > 1


@pytest.mark.parametrize(
    ("opening", "expected"),
    [
        ("{% if enable_thinking is not false %}<think>{% endif %}", "assistant:\n"),
        ("<think>\n", "assistant:\n<think>\n\n</think>\n\n"),
    ],
)
def test_thinking_is_turned_off_or_closed(folder_of, opening, expected):
    processor = Library(folder_of("qwen3_vl"), "qwen3_vl").processor
    processor.chat_template += "{% if add_generation_prompt %}" + opening + "{% endif %}"
    inputs = Chat(processor, "Why?", None).inputs(Frames(PIXELS[0], None, TIMES))
    assert processor.decode(inputs["input_ids"][0]).endswith(expected)


def test_a_prompt_may_not_hold_a_special_token(folder_of):
    with pytest.raises(UserError, match="The prompt holds <boi>"):
        Captioner.load(folder_of("gemma3"), prompt="Is <boi> red?")


def test_another_architecture_is_refused_as_a_backbone_and_pointed_to_model_name(folder_of):
    with pytest.raises(UserError, match=r"is a gemma3 model.*set model\.name"):
        describe(backbone("smolvlm", weights=folder_of("gemma3")))
