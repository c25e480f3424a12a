"""The backend on stored vision tokens, on tiny random models. test_backend_contract.py has its interface."""

import json
import math
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import load_file

from defaults import backbone, experiment
from lstm_ls import Captioner, UserError
from lstm_ls.captioning.backends.interface import TrainingData
from lstm_ls.captioning.backends.loading import create_backend, frame_requests, load_backend
from lstm_ls.captioning.backends.transformers.beam import Hypothesis, beam_search
from lstm_ls.captioning.backends.transformers.constraints import TokenConstraints
from lstm_ls.captioning.backends.transformers.postprocessing import (
    clean_answer,
    has_complete_sentence,
    truncations,
)
from lstm_ls.captioning.backends.transformers.prompt_cache import PromptCache
from lstm_ls.captioning.backends.transformers.sampling import TEMPERATURE, TOP_K, Sampler
from lstm_ls.captioning.card import WEIGHTS, Card, read_card, write_card
from lstm_ls.captioning.choices import choose_model
from lstm_ls.captioning.default_model import chosen_model
from lstm_ls.captioning.folder import Member, ModelPackage
from lstm_ls.config.load import load_config
from lstm_ls.features.backbones.vlm import open_model
from lstm_ls.features.clips import Clip
from lstm_ls.features.extraction import Extractor
from lstm_ls.features.pinning import describe, pinned_weights
from lstm_ls.features.preprocessing import ARCHITECTURES
from lstm_ls.lists.table import NO_LIST
from lstm_ls.runtime import layers
from lstm_ls.training.checkpoints import Checkpoints
from lstm_ls.training.dataset import TrainingSet
from lstm_ls.training.loop import fit
from lstm_ls.video.requests import Frames
from lstm_ls.workflow.planning.plan import Plan
from samplers import assert_equal_to_plain_passes, sampled_answers
from videofiles import write_video
from weightfiles import write_tiny_vlm

CPU = torch.device("cpu")
RELEASED = Path(__file__).parents[1] / "released/1/model"
POOL = experiment(extends="pretrained").pool
PROMPT = "What is it?"
SENTENCES = ["A cat sits.", "A cat runs off.", "A cat sits.", "Dogs <image>"]
OWNERS = np.array([1, 1, 0, 1])
SECONDS = (8, 140)  # the two clips' durations


class Tiny(NamedTuple):
    model: Any
    base: Any  # its backbone's spec
    frames: np.ndarray  # of two clips
    tokens: list[np.ndarray]  # of those clips

    def clips(self, base=None, durations=SECONDS):
        (request,) = frame_requests([self.model.card])
        return [
            Clip(
                {(base or self.base).identity: rows}, {request: Frames(pixels, None, (end / 4, 3 * end / 4))}
            )
            for rows, pixels, end in zip(self.tokens, self.frames, durations, strict=True)
        ]

    def card(self, name="pretrained", precision="float32", **changes):
        settings = experiment(extends=name, features=[{"backbone": "smolvlm", "frames": 2}], model=changes)
        return Card.new(settings.usable_model, [self.base.model_copy(update={"precision": precision})], POOL)


def untrained(card):
    return load_backend(Member(card), CPU)


def trainable(card, parent=None):
    return create_backend(card, TrainingData([], []), parent, CPU)


@pytest.fixture(scope="module")
def tiny_of(tmp_path_factory):
    @cache
    def build(architecture):
        saving = {"max_shard_size": "20KB"} if architecture == "llava" else {}  # weights in several files
        entry = write_tiny_vlm(tmp_path_factory.mktemp("vlm"), architecture, **saving)
        base = describe(backbone("smolvlm", weights=entry["weights"], frames=2, precision="float32"))
        colours = np.random.default_rng(0).integers(0, 256, (2, 2, 1, 1, 1, 3), np.uint8)
        frames = np.broadcast_to(colours, (2, 2, 1, *base.preprocessing.crop, 3))
        tiny = Tiny(None, base, frames, list(map(Extractor(base, pinned_weights(base), CPU), frames)))
        return tiny._replace(model=untrained(tiny.card(prompt=PROMPT)))

    return build


@pytest.fixture(scope="module")
def tiny(tiny_of):
    """The smaller architecture, for what does not depend on it."""
    return tiny_of("llava")


@pytest.fixture(scope="module", params=ARCHITECTURES)
def each(request, tiny_of):
    return tiny_of(request.param)


def as_pictures(processor, kind, frames):
    content = [*[{"type": "image"}] * len(frames), {"type": "text", "text": PROMPT}]
    text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    images = list(map(Image.fromarray, frames))
    return processor(text=text, images=images, return_tensors="pt", **ARCHITECTURES[kind])


def as_video(processor, frames, seconds):
    """The processor's own form for two frames, a quarter and three quarters of the way through a video."""
    content = [{"type": "video"}, {"type": "text", "text": PROMPT}]
    text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    times = {"fps": 4, "duration": seconds, "frames_indices": [seconds, 3 * seconds]}
    video = {"videos": [frames.copy()], "video_metadata": [{"total_num_frames": 4 * seconds, **times}]}
    return processor(text=[text], **video, do_sample_frames=False, return_tensors="pt")


def test_stored_tokens_and_the_prefix_tree_equal_the_plain_forward_pass(each):
    model, base, frames, _ = each
    whole, processor = open_model("tiny", pinned_weights(base))
    kind = whole.config.model_type
    prompts = [
        as_pictures(processor, kind, one) if kind == "llava" else as_video(processor, one, seconds)
        for one, seconds in zip(frames[:, :, 0], SECONDS, strict=True)
    ]

    def plain(clip, sentence):
        inputs = prompts[clip]
        answer = processor.tokenizer(f" {sentence}", add_special_tokens=False, split_special_tokens=True)
        tokens = torch.tensor([*answer["input_ids"], model.end_tokens[0]])
        row = torch.cat([inputs["input_ids"][0], tokens])[None]
        logits = whole(input_ids=row, pixel_values=inputs["pixel_values"]).logits[0, -len(tokens) - 1 : -1]
        return logits.log_softmax(1)[range(len(tokens)), tokens].sum(), len(tokens)

    ours, lengths = model.log_prob(each.clips(), SENTENCES, OWNERS)
    theirs, their_lengths = zip(*map(plain, OWNERS, SENTENCES), strict=True)
    torch.testing.assert_close(ours, torch.stack(theirs), rtol=1e-5, atol=1e-3)
    assert lengths.tolist() == list(their_lengths)
    assert abs(ours[0] - ours[2]) > 1e-2  # the video matters
    gradients = (
        torch.autograd.grad(total, network.get_decoder().layers[0].self_attn.q_proj.weight)[0]
        for total, network in ((ours.sum(), model.network), (sum(theirs), whole))
    )
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-2)


def test_a_prompt_sends_a_video_files_frames_in_the_processors_own_form_for_a_video(tiny_of, tmp_path):
    smol = tiny_of("smolvlm")
    ModelPackage([Member(smol.card())], experiment(extends="pretrained").generate).write(tmp_path / "model")
    video = write_video(tmp_path / "clip.mp4", np.zeros((32, 32, 32, 3), np.uint8), rate=4)
    captioner, sent = Captioner.load(tmp_path / "model", prompt=PROMPT, device="cpu"), []
    captioner.settings = captioner.settings.model_copy(update={"max_words": 1})
    embeddings = captioner.backends[0].network.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, inputs: sent.append(inputs[0]))
    captioner.caption(video)

    _, processor = open_model("tiny", pinned_weights(smol.base))
    metadata = {"total_num_frames": 32, "fps": 4, "duration": 8, "frames_indices": [4, 12, 20, 28]}
    content = [{"type": "video"}, {"type": "text", "text": PROMPT}]
    own = processor(
        text=processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        ),
        videos=[np.zeros((4, 32, 32, 3), np.uint8)],
        video_metadata=[metadata],
        do_sample_frames=False,
    )
    assert sent[0].tolist() == own["input_ids"]
    assert "four frames from a 0:00:08" in processor.decode(sent[0][0])


def test_clips_whose_prompts_differ_in_length_get_the_captions_that_they_get_alone(tiny_of):
    smol = tiny_of("smolvlm")
    model, clips = smol.model, smol.clips(durations=(8, 9000))
    assert len(model._prompt(clips[0])) < len(model._prompt(clips[1]))
    assert model.generate(clips, 1, 2) == [model.generate([clip], 1, 2)[0] for clip in clips]


def test_an_adapter_of_version_3_keeps_its_prompt_also_when_it_is_tuned_further(tiny_of, tmp_path):
    smol = tiny_of("smolvlm")
    card = smol.card("tuned", prompt=PROMPT)
    stored = trainable(card).save(tmp_path).model_dump(mode="json", exclude={"word_limit"})
    (tmp_path / "model.json").write_text(
        json.dumps(stored | {"format": "lstm-ls/model", "format_version": 3})
    )
    further, saved = trainable(card, tmp_path), tmp_path / "further"
    saved.mkdir()
    write_card(saved, further.save(saved))
    _, processor = open_model("tiny", pinned_weights(smol.base))
    pictures = as_pictures(processor, "smolvlm", smol.frames[0, :, 0])["input_ids"][0]
    for model in (load_backend(Member.read(tmp_path), CPU), further):
        assert torch.equal(model._prompt(smol.clips()[0]), pictures)
    assert not frame_requests([read_card(tmp_path), read_card(saved)])


@torch.no_grad()
def test_in_int8_the_language_model_is_rounded_where_that_suits_but_never_its_logits(each, monkeypatch):
    exact, card = each.model, each.card(precision="int8", prompt=PROMPT)

    def scores(model):
        return model.log_prob(each.clips(model.base), SENTENCES, OWNERS)[0]

    monkeypatch.setattr(layers, "LEAST_ROUNDED_WIDTH", 1)
    monkeypatch.setattr(layers, "has_bfloat16", lambda: False)
    assert torch.equal(scores(untrained(card)), scores(exact))
    monkeypatch.setattr(layers, "has_bfloat16", lambda: True)
    rounded = untrained(card)
    assert not torch.equal(scores(rounded), scores(exact))
    torch.testing.assert_close(scores(rounded), scores(exact), rtol=0.02, atol=0)
    heads, states = [one.network.get_output_embeddings() for one in (rounded, exact)], torch.randn(2, 3, 16)
    torch.testing.assert_close(*(head(states) for head in heads), atol=1e-4, rtol=1e-4)


LISTS_OF_TOKENS = st.lists(st.lists(st.integers(3, 5), min_size=1, max_size=4), max_size=3)


@given(st.lists(LISTS_OF_TOKENS, min_size=3, max_size=3), st.sampled_from([1, 8, 512]))
def test_sentences_after_a_batch_of_cached_prompts_score_as_they_do_alone(tiny, sentences, at_once):
    model, videos, wanted = (
        tiny.model,
        torch.tensor(np.stack(tiny.tokens))[[0, 1, 0]],
        dict(enumerate(sentences)),
    )
    with (
        torch.no_grad(),
        patch("lstm_ls.captioning.backends.transformers.prompt_cache.TOKENS_AT_ONCE", at_once),
    ):
        prompts = PromptCache.read(model.network, model._prompt_embeddings(videos, model.prompt_tokens))
        found = dict(prompts.log_probs(model.network, wanted))
        for clip, some in wanted.items():
            alone = [model._log_prob(videos[clip], model.prompt_tokens, [one]).item() for one in some]
            assert found.get(clip, []) == pytest.approx(alone, abs=1e-3)


@pytest.mark.parametrize("beam", [1, 4])
def test_beam_search_equals_a_search_that_reads_each_hypothesis_whole(each, beam):
    model, videos = each.model, torch.tensor(np.stack(each.tokens))
    prompts, embed = (
        model._prompt_embeddings(videos, model.prompt_tokens),
        model.network.get_input_embeddings(),
    )

    def following(prompt, tokens):
        row = torch.cat([prompt, embed(torch.tensor(tokens, dtype=torch.long))])
        return model.network(inputs_embeds=row[None]).logits[0, -1].log_softmax(0).topk(beam)

    def plain(prompt, end):
        kept = [([], 0.0)]
        for _ in range(5):
            grown = [one for one in kept if end in one[0]]
            for tokens, total in (one for one in kept if end not in one[0]):
                gains = zip(*following(prompt, tokens), strict=True)
                grown += [([*tokens, token.item()], total + gain.item()) for gain, token in gains]
            kept = sorted(grown, key=lambda one: -one[1])[:beam]
        return kept

    with torch.no_grad():
        end = plain(prompts[0], None)[0][0][1]  # so that the first clip's best hypothesis ends early
        read = PromptCache.read(model.network, prompts)
        found = beam_search(model.network, read, beam, 5, [end], lambda _, table: table)
        for ours, theirs in zip(found, (plain(prompt, end) for prompt in prompts), strict=True):
            assert [one.tokens for one in ours] == [tokens for tokens, _ in theirs]
            assert [one.total for one in ours] == pytest.approx([total for _, total in theirs], abs=1e-3)
    assert len(found[0][0].tokens) < 5


def test_sampling_all_views_as_one_tree_equals_a_plain_forward_pass_of_each(each):
    model = each.model
    clip = Clip({each.base.identity: np.concatenate(each.tokens)}, each.clips()[0].frames)  # as two views
    prompts = model._prompt_embeddings(torch.tensor(np.stack(each.tokens)), model._prompt(clip))

    def logits_of(view, tokens):
        row = torch.cat([prompts[view], model.network.get_input_embeddings()(tokens)])
        return model.network(inputs_embeds=row[None]).logits[0, -1]

    answers = sampled_answers(model, clip, 2)
    assert_equal_to_plain_passes(model, answers, logits_of)
    assert [one.prompt for one in answers if one.is_greedy] == [0, 1]
    assert 2 < len({(one.prompt, one.tokens[0]) for one in answers}) < len(answers)  # some share a branch


def test_samples_follow_the_likeliest_tokens_probabilities_at_the_temperature():
    logits = -0.1 * torch.arange(2.0 * TOP_K)
    sampler = Sampler(1, 5000, lambda _, table: table, [0], lambda _: True)
    sampler.step(logits.expand(5001, -1))
    shares = np.bincount([one.tokens[0] for one in sampler.answers]) / 5001
    assert shares == pytest.approx((logits[:TOP_K] / TEMPERATURE).softmax(0).numpy(), abs=0.015)


def test_a_sample_gives_its_truncations_at_the_probability_of_stopping_but_no_unfinished_sentence(tiny):
    model = untrained(tiny.card())
    texts = ["A man is doing a trick.", "A dog is holding.", "A cat is running off."]
    scripts = [model._encode(text)[1:] for text in texts]  # without the leading space

    def follow_the_scripts(clip, sampler, most_tokens):
        while live := [sampler.answers[row] for row in sampler.live]:
            tokens = torch.tensor([scripts[one.prompt][len(one.tokens)] for one in live])
            sampler.step(30.0 * torch.nn.functional.one_hot(tokens, len(model.tokenizer)))

    with patch.object(model, "_run_sampler", follow_the_scripts):
        found = model.sample(Clip({tiny.base.identity: np.concatenate([tiny.tokens[0]] * 3)}), 1)
    assert found.answers == [text for text in texts for _ in range(2)]
    stopping = math.log(2) - 30  # by a full stop, or by the end token
    assert found.log_probs == pytest.approx(
        {texts[0]: 0, texts[2]: 0, "A cat is running.": stopping}, abs=1e-3
    )


def test_training_reads_a_random_view_and_all_else_the_middle_one(tiny):
    model = trainable(tiny.card("tuned", prompt=PROMPT))
    both = Clip({tiny.base.identity: np.concatenate(tiny.tokens)})

    def scores(clips):
        return {round(model.log_prob([clip], SENTENCES[:1])[0].item(), 2) for clip in clips}

    model.trained_part.eval()
    middle, either = scores(tiny.clips()[:1]), scores(tiny.clips())
    assert scores([both] * 8) == middle != either
    model.trained_part.train()
    torch.manual_seed(0)
    assert scores([both] * 8) == either


def test_tuning_changes_only_the_adapter_which_is_saved_and_can_be_tuned_further(each, tmp_path):
    clips, texts = each.clips(), ["a cat sits", "Dogs run!"]
    card = each.card("tuned", prompt=PROMPT, adapter_rank=2, adapter_layers=1)
    model = trainable(card)
    before = model.log_prob(clips, texts)[0]
    torch.testing.assert_close(before, each.model.log_prob(clips, ["A cat sits.", "Dogs run!"])[0])
    settings = experiment(extends="tuned", train={"min_batches": 5}).train.without_lists()
    data = TrainingSet(clips, np.arange(2), texts, [NO_LIST] * 2)
    fit(model, data, None, settings, 0, Checkpoints(tmp_path / "last", ""), 1e9)
    after = model.log_prob(clips, texts)[0]
    assert (after > before).all()

    write_card(tmp_path, model.save(tmp_path))
    assert all(".1.self_attn." in name and "lora_" in name for name in load_file(tmp_path / WEIGHTS))
    for again in (load_backend(Member.read(tmp_path), CPU), trainable(card, tmp_path)):
        torch.testing.assert_close(again.log_prob(clips, texts)[0], after, rtol=1e-4, atol=1e-3)
    with pytest.raises(
        UserError, match=r"does not fit the settings model\.adapter_rank.* set them to \d+ and 1\."
    ):
        trainable(each.card("tuned", adapter_rank=3, adapter_layers=1), tmp_path)
    further = {"experiments": {"tuned": {"train": {"init_from": str(tmp_path)}}}}
    assert load_config(further).experiments["tuned"].is_pretrained


def test_gradient_checkpointing_keeps_less_and_gives_the_same_gradient(tiny, monkeypatch):
    model = tiny.model
    weight, found = model.network.get_decoder().layers[0].self_attn.q_proj.weight, []
    for tokens in (10_000, 6):
        monkeypatch.setattr("lstm_ls.captioning.backends.transformers.stored_tokens.TOKENS_AT_ONCE", tokens)
        kept = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda one, kept=kept: kept.append(one) or one, lambda one: one
        ):
            totals = model.log_prob(tiny.clips(), SENTENCES, OWNERS)[0]
        found.append((totals, torch.autograd.grad(totals.sum(), weight)[0], sum(map(torch.numel, kept))))
    torch.testing.assert_close(found[0][:2], found[1][:2], rtol=1e-3, atol=1e-2)
    assert found[1][2] < found[0][2] / 10


def allows(constraints, tokens, size):
    """Whether a search could write these."""
    rows = torch.tensor([tokens])
    return all(
        constraints(rows[:, :n], torch.zeros(1, size))[0, token] == 0 for n, token in enumerate(tokens)
    )


IS_ALLOWED = {
    "一个男人在给另一个男人理发。": True,
    "Мужчина стрижёт мужчину.": True,
    "3 men run.": True,
    '"Stop" is on a sign.': True,
    "": False,
    "...": False,
    "A man and a man and a man and a man.": False,
    "男人" * 20: False,
}


def test_a_tuned_model_may_write_any_script_but_no_empty_caption_and_no_loop(each):
    model = each.model
    constraints = TokenConstraints(model.tokenizer, model.end_tokens, any_first_token=True)
    found = {text: allows(constraints, model._encode(text), len(model.tokenizer)) for text in IS_ALLOWED}
    assert found == IS_ALLOWED


@pytest.mark.parametrize(
    ("answer", "is_complete", "one_sentence", "expected"),
    [
        (" a man runs. He falls.", True, True, "A man runs."),
        ("Mr. J. Smith pays 3.5 euros", True, True, "Mr. J. Smith pays 3.5 euros."),
        ("A man runs.\n\nHe falls. Then he ge", False, False, "A man runs. He falls."),
        ("A man runs, and ge", False, False, "A man runs, and."),
        ("red", True, False, "Red"),
    ],
)
def test_an_answer_ends_with_a_sentence_or_a_word(answer, is_complete, one_sentence, expected):
    assert clean_answer(answer, is_complete, 30, one_sentence=one_sentence) == expected


def test_a_sentence_may_end_after_its_third_word_but_not_in_a_phrase():
    assert truncations("A man runs, and falls!") == ["A man runs.", "A man runs, and falls!"]
    assert truncations("A man is shooting at a.") == ["A man is shooting."]
    assert truncations("Rain.") == ["Rain."]
    assert truncations("A man is doing something with some dough.") == [
        "A man is doing something with some dough."
    ]
    assert truncations("A woman is holding a cat.") == ["A woman is holding a cat."]


@given(
    st.lists(st.sampled_from(["Cat", "sits", "down.", "Oh,"]), min_size=2), st.integers(1, 9), st.booleans()
)
def test_a_word_that_may_be_cut_is_never_kept(words, most, one_sentence):
    found = clean_answer(" ".join([*words, "unfini"]), False, most, one_sentence=one_sentence)
    assert "unfini" not in found and found.endswith(".") and 1 <= len(found.split()) <= most


@given(
    st.lists(st.sampled_from([" Cat", " sits", "s", ".", " Mr", " 3", "5", ",", "\n", "!", '"']), min_size=1),
    st.integers(1, 5),
    st.booleans(),
)
def test_a_search_stops_only_where_the_rest_would_be_thrown_away(pieces, most, is_complete):
    whole = clean_answer("".join(pieces), is_complete, most, one_sentence=True)
    for answer in accumulate(pieces):
        if has_complete_sentence(answer, most):
            assert clean_answer(answer, False, most, one_sentence=True) == whole
    assert has_complete_sentence("".join(pieces) + " cat" * (most + 1), most)


@pytest.mark.parametrize(
    ("folder", "request_", "message"),
    [
        (None, {"style": "long"}, "must be short or detailed"),
        (None, {"style": "short", "prompt": "Why?"}, "not both"),
        (None, {"effort": "high"}, "effort must be quick or careful, not 'high'"),
        (None, {"precision": "int4"}, "must be one of int8, float32"),
        (RELEASED, {"precision": "int8"}, "keeps the precision of its features"),
        (None, {"prompt": " "}, "from 1 to 2,000 characters"),
        (RELEASED, {"style": "detailed"}, "takes no style or prompt"),
    ],
)
def test_a_wrong_request_is_refused_before_any_download(folder, request_, message):
    with pytest.raises(UserError, match=message):
        Captioner.load(folder, **request_)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"extends": "pretrained", "features": ["siglip2"]}, "needs one backbone, of the family vlm"),
        ({"extends": "pretrained", "rank": {"folds": 2}}, "need training: set model.adapter_rank"),
        ({"model": {"prompt": "Why?"}}, "model.prompt is for the decoder `pretrained`"),
        ({"model": {"adapter_rank": 4}}, "model.adapter_rank is for the decoder `pretrained`"),
        ({"lists": {"source": "own"}}, "the model that writes them: set warm_up.epochs"),
        ({"partners": ["bets"]}, "partners: There is no experiment 'bets'"),
    ],
)
def test_settings_that_cannot_apply_are_refused(changes, message):
    with pytest.raises(UserError, match=message):
        experiment(**changes)


@pytest.mark.parametrize(
    ("prompt", "generate", "limit"),
    [(None, {}, 16), (PROMPT, {}, 120), (PROMPT, {"max_words": 16}, 16), (None, {"max_words": 40}, 40)],
)
def test_a_prompt_has_one_word_limit_in_the_workflow_and_the_command(tiny, tmp_path, prompt, generate, limit):
    def published(prompt, folder):
        settings = experiment(extends="pretrained", generate=generate).generate
        ModelPackage([Member(tiny.card(prompt=prompt))], settings).write(folder)
        return folder

    workflow = ModelPackage.read(published(prompt, tmp_path / "a"))
    command = chosen_model(
        choose_model(str(published("Why?", tmp_path / "b")), None, None if prompt else "short", prompt)
    )
    model = load_backend(workflow.members[0], CPU)
    answer = model.tokenizer(" cat" * 200, add_special_tokens=False)["input_ids"]
    with patch(
        "lstm_ls.captioning.backends.transformers.stored_tokens.beam_search",
        return_value=[[Hypothesis(answer, 0.0)]],
    ):
        (found,) = model.generate(tiny.clips()[:1], 200, workflow.generate.max_words)
    assert max(len(one.caption.split()) for one in found) == limit
    card = workflow.card.with_effort("quick" if prompt else None)
    if prompt:  # for which the command shows the model four frames
        card = card.model_copy(update={"features": (card.features[0].model_copy(update={"frames": 4}),)})
    assert card == command.card


@pytest.mark.parametrize("name", ["pretrained", "self_taught", "tuned"])
def test_the_default_prompt_is_in_the_card_and_in_the_keys(tiny, tmp_path, name):
    step = Plan(load_config({})).result("publish", "msvd", experiment=name).one("score/generate")
    write_card(tmp_path, Card.new(step.settings["captioner"].ensemble[0].model, [tiny.base], POOL))
    prompt = json.loads((tmp_path / "model.json").read_text())["model"]["prompt"]
    assert "very short caption" in prompt
    assert prompt in json.dumps(step.record)
    sent = untrained(read_card(tmp_path))
    assert prompt in sent.tokenizer.decode(sent.prompt_tokens)


def test_a_models_cache_key_covers_its_prompt_precision_and_decoding(tiny):
    greedy, beam = (experiment(generate={"beam_size": size}).generate for size in (1, 2))
    cards = [tiny.card(), tiny.card(), tiny.card(prompt="Why?"), tiny.card(precision="int8")]
    keys = [ModelPackage([Member(card)], greedy).key for card in cards]
    assert keys[0] == keys[1]
    assert len({*keys, ModelPackage([Member(cards[0])], beam).key}) == 4


@pytest.mark.parametrize("precision", ["float32", "int8"])
@torch.no_grad()
def test_an_adapter_is_rounded_to_bfloat16_unless_float32_is_asked_for(
    tiny, tmp_path, monkeypatch, precision
):
    card = tiny.card("tuned", precision)
    monkeypatch.setattr(layers, "LEAST_ROUNDED_WIDTH", 1)

    def scores(has_bfloat16):
        monkeypatch.setattr(layers, "has_bfloat16", lambda: has_bfloat16)
        new = trainable(card)
        loaded = load_backend(Member(new.save(tmp_path), tmp_path), CPU)
        return [model.log_prob(tiny.clips(new.base), SENTENCES[:2])[0] for model in (new, loaded)]

    assert list(map(torch.equal, scores(True), scores(False))) == [precision == "float32"] * 2


@pytest.mark.parametrize("rows", [{"Mine": {"extends": "tuned"}}, {"FAISS lists": {"lists": {"k": 2}}}])
def test_a_row_can_be_added_to_our_study_or_changed(rows):
    user = {"studies": {"ranking": {"rows": rows}}, "study_defaults": {"control": "Control"}}
    assert load_config(user).studies["ranking"].rows.keys() == {
        *rows,
        *load_config({}).studies["ranking"].rows,
    }


def test_defaults_that_suit_only_an_lstm_leave_the_configuration_valid():
    lstm = {"flow": "resnet18", "train": {"init_from": "parent", "listwise_from": 5}, "rank": {"folds": 3}}
    config = load_config({"experiment_defaults": lstm, "study_defaults": {"features": ["dinov2"]}})
    assert config.experiments["tuned"].sources == config.experiments["pretrained"].features


def test_a_first_use_with_no_connection_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(
        UserError, match=r"could not be downloaded.*\nThe first use needs a connection"
    ) as raised:
        Captioner.load()
    assert "config file" not in str(raised.value)
