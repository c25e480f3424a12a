"""The pretrained family: tiny random models of each architecture, and the real default."""

import json
from itertools import accumulate
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import load_file

from defaults import experiment
from lstm_ls import Captioner, UserError
from lstm_ls.captioning.backends.loading import load_model, new_model
from lstm_ls.captioning.backends.transformers.beam import Hypothesis, beam_search
from lstm_ls.captioning.backends.transformers.constraints import TokenConstraints
from lstm_ls.captioning.backends.transformers.postprocessing import endings, finish, holds_a_sentence
from lstm_ls.captioning.backends.transformers.prompt_cache import PromptCache
from lstm_ls.captioning.card import WEIGHTS, Card, Features, read_card, write_card
from lstm_ls.captioning.default_model import asked
from lstm_ls.cli import main
from lstm_ls.config.load import load_config
from lstm_ls.features.backbones.vlm import ARCHITECTURES, open_model
from lstm_ls.features.extraction import Extractor, describe, pinned_weights
from lstm_ls.runtime import layers
from lstm_ls.training.checkpoints import Checkpoints
from lstm_ls.training.dataset import Examples
from lstm_ls.training.loop import fit
from lstm_ls.workflow.planning.plan import Plan
from projects import CHECKOUT
from weightfiles import write_tiny_vlm

CPU = torch.device("cpu")
PROMPT = "What is it?"
SENTENCES = ["A cat sits.", "A cat runs off.", "A cat sits.", "Dogs <image>"]


@pytest.fixture(scope="module", params=ARCHITECTURES)
def tiny(request, tmp_path_factory):
    """A model, two clips' frames, and their tokens. LLaVA's weights are in several files."""
    saving = {"max_shard_size": "20KB"} if request.param == "llava" else {}
    entry = write_tiny_vlm(tmp_path_factory.mktemp("vlm"), request.param, **saving)
    settings = experiment(extends="pretrained", features=[entry], model={"prompt": PROMPT})
    base = describe(settings.features[0])
    card = Card.untrained(settings.usable_model, Features((base,), [1], settings.pool))
    colours = np.random.default_rng(0).integers(0, 256, (2, 2, 1, 1, 1, 3), np.uint8)
    frames = np.broadcast_to(colours, (2, 2, 1, *base.preprocessing.crop, 3))
    extractor = Extractor(base, pinned_weights(base), CPU)
    return load_model(None, card, CPU), base, frames, torch.tensor(np.stack(list(map(extractor, frames))))


def test_stored_tokens_and_shared_beginnings_equal_the_plain_forward_pass(tiny):
    model, base, frames, videos = tiny
    whole, processor = open_model("tiny", pinned_weights(base))
    content = [{"type": "image"}, {"type": "image"}, {"type": "text", "text": PROMPT}]
    text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)

    def plain(clip, sentence):
        images = [Image.fromarray(frame[0]) for frame in frames[clip]]
        inputs = processor(
            text=text, images=images, return_tensors="pt", **ARCHITECTURES[whole.config.model_type]
        )
        answer = processor.tokenizer(f" {sentence}", add_special_tokens=False, split_special_tokens=True)
        tokens = torch.tensor([*answer["input_ids"], model.ends[0]])
        row = torch.cat([inputs["input_ids"][0], tokens])[None]
        logits = whole(input_ids=row, pixel_values=inputs["pixel_values"]).logits[0, -len(tokens) - 1 : -1]
        return logits.log_softmax(1)[range(len(tokens)), tokens].sum(), len(tokens)

    clips = np.array([1, 1, 0, 1])
    ours, lengths = model.log_prob(videos, SENTENCES, clips)
    theirs, their_lengths = zip(*map(plain, clips, SENTENCES), strict=True)
    torch.testing.assert_close(ours, torch.stack(theirs), rtol=1e-5, atol=1e-3)
    assert lengths.tolist() == list(their_lengths)
    assert abs(ours[0] - ours[2]) > 1e-2  # the video matters
    gradients = (
        torch.autograd.grad(total, network.get_decoder().layers[0].self_attn.q_proj.weight)[0]
        for total, network in ((ours.sum(), model.network), (sum(theirs), whole))
    )
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("n", [1, 3])
def test_candidates_are_distinct_words_in_the_order_of_their_log_probability(tiny, n):
    model, _, _, videos = tiny
    for video, found in zip(videos, model.generate(videos, n, max_words=4), strict=True):
        texts, scores = map(list, zip(*found, strict=True))
        assert 1 <= len(set(texts)) == len(texts) <= n
        assert all(1 <= len(text.split()) <= 4 for text in texts)
        assert scores == sorted(scores, reverse=True)
        assert scores == pytest.approx(
            model.log_prob(video[None], texts, np.zeros(len(texts), int))[0].tolist()
        )


@pytest.mark.parametrize("precision", ["int8", "fast"])
@torch.no_grad()
def test_the_language_model_is_rounded_where_that_suits_but_never_its_logits(tiny, monkeypatch, precision):
    exact, base, frames, videos = tiny
    base, settings = base.model_copy(update={"precision": precision}), experiment(extends="pretrained")
    model = settings.usable_model.model_copy(update={"prompt": PROMPT})
    card = Card.untrained(model, Features((base,), [1], settings.pool))
    seen = torch.tensor(Extractor(base, pinned_weights(base), CPU)(frames[0]))
    assert torch.cosine_similarity(seen, videos[0]).min() > 0.99

    def scores(model):
        return model.log_prob(videos, SENTENCES, np.array([1, 1, 0, 1]))[0]

    monkeypatch.setattr(layers, "LEAST_ROUNDED_WIDTH", 1)
    monkeypatch.setattr(layers, "has_bfloat16", lambda: False)
    assert torch.equal(scores(load_model(None, card, CPU)), scores(exact))
    monkeypatch.setattr(layers, "has_bfloat16", lambda: True)
    rounded = load_model(None, card, CPU)
    assert not torch.equal(scores(rounded), scores(exact))
    torch.testing.assert_close(scores(rounded), scores(exact), rtol=0.02, atol=0)
    heads, states = [one.network.get_output_embeddings() for one in (rounded, exact)], torch.randn(2, 3, 16)
    torch.testing.assert_close(*(head(states) for head in heads), atol=1e-4, rtol=1e-4)


LISTS_OF_TOKENS = st.lists(st.lists(st.integers(3, 5), min_size=1, max_size=4), max_size=3)


@given(st.lists(LISTS_OF_TOKENS, min_size=3, max_size=3), st.sampled_from([1, 8, 512]))
def test_sentences_read_after_a_batch_of_prompts_score_as_they_do_alone(tiny, sentences, at_once):
    model, videos, wanted = tiny[0], tiny[3][[0, 1, 0]], dict(enumerate(sentences))
    with (
        torch.no_grad(),
        patch("lstm_ls.captioning.backends.transformers.prompt_cache.TOKENS_AT_ONCE", at_once),
    ):
        found = dict(
            PromptCache.read(model.network, model._questions(videos)).log_probs(model.network, wanted)
        )
        for clip, some in wanted.items():
            alone = [model._log_prob(videos[clip], [one]).item() for one in some]
            assert found.get(clip, []) == pytest.approx(alone, abs=1e-3)


@pytest.mark.parametrize("beam", [1, 4])
def test_the_search_in_one_row_equals_a_search_that_reads_each_hypothesis_whole(tiny, beam):
    model, _, _, videos = tiny
    prompts, embed = model._questions(videos), model.network.get_input_embeddings()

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


def test_tuning_changes_only_the_adapter_which_is_saved_and_can_be_tuned_further(tiny, tmp_path):
    untuned, base, _, videos = tiny
    changes = {"prompt": PROMPT, "adapter_rank": 2, "adapter_layers": 1}
    settings = experiment(
        extends="tuned",
        features=[{"backbone": "smolvlm", "frames": 2}],
        model=changes,
        train={"min_batches": 5},
    )
    features, texts = Features((base,), [1], settings.pool), ["a cat sits", "Dogs run!"]

    def new(parent=None, **changes):
        own = settings.usable_model.model_copy(update=changes)
        return new_model(own, features, {}, videos.numpy(), texts, None, parent)

    model = new()
    before = model.log_prob(videos, texts)[0]
    torch.testing.assert_close(before, untuned.log_prob(videos, ["A cat sits.", "Dogs run!"])[0])
    examples = Examples.without_lists(videos.numpy(), np.arange(2), texts)
    fit(model, examples, None, settings.train.without_lists(), 0, Checkpoints(tmp_path / "last", ""), 1e9)
    after = model.log_prob(videos, texts)[0]
    assert (after > before).all()

    write_card(tmp_path, Card.of(settings.usable_model, features, model.save(tmp_path)))
    assert all(".1.self_attn." in name and "lora_" in name for name in load_file(tmp_path / WEIGHTS))
    for again in (load_model(tmp_path, read_card(tmp_path), CPU), new(tmp_path)):
        torch.testing.assert_close(again.log_prob(videos, texts)[0], after, rtol=1e-4, atol=1e-3)
    with pytest.raises(UserError, match=r"does not fit the settings model\.adapter_rank"):
        new(tmp_path, adapter_rank=3)
    further = {"experiments": {"tuned": {"train": {"init_from": str(tmp_path)}}}}
    assert load_config(further).experiments["tuned"].is_pretrained


def test_rows_that_are_divided_and_computed_again_give_the_same_gradient(tiny, monkeypatch):
    model, _, _, videos = tiny
    weight, found = model.network.get_decoder().layers[0].self_attn.q_proj.weight, []
    for tokens in (10_000, 6):
        monkeypatch.setattr("lstm_ls.captioning.backends.transformers.backend.TOKENS_AT_ONCE", tokens)
        kept = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda one, kept=kept: kept.append(one) or one, lambda one: one
        ):
            totals = model.log_prob(videos, SENTENCES, np.array([1, 1, 0, 1]))[0]
        found.append((totals, torch.autograd.grad(totals.sum(), weight)[0], sum(map(torch.numel, kept))))
    torch.testing.assert_close(found[0][:2], found[1][:2], rtol=1e-3, atol=1e-2)
    assert found[1][2] < found[0][2] / 10


def allows(bans, tokens, size):
    """Whether a search could write these."""
    rows = torch.tensor([tokens])
    return all(bans(rows[:, :n], torch.zeros(1, size))[0, token] == 0 for n, token in enumerate(tokens))


@pytest.mark.parametrize(
    ("caption", "is_allowed"),
    [
        ("一个男人在给另一个男人理发。", True),
        ("Мужчина стрижёт мужчину.", True),
        ("3 men run.", True),
        ('"Stop" is on a sign.', True),
        ("", False),
        ("...", False),
        ("A man and a man and a man and a man.", False),
        ("男人" * 20, False),
    ],
)
def test_a_tuned_model_may_write_any_script_but_no_empty_caption_and_no_loop(tiny, caption, is_allowed):
    model = tiny[0]
    bans = TokenConstraints(model.tokenizer, model.ends, starts_freely=True)
    assert allows(bans, model._encode(caption), len(model.tokenizer)) == is_allowed


@pytest.mark.parametrize(
    ("answer", "is_whole", "one_sentence", "expected"),
    [
        (" a man runs. He falls.", True, True, "A man runs."),
        ("Mr. J. Smith pays 3.5 euros", True, True, "Mr. J. Smith pays 3.5 euros."),
        ("A man runs.\n\nHe falls. Then he ge", False, False, "A man runs. He falls."),
        ("A man runs, and ge", False, False, "A man runs, and."),
        ("red", True, False, "Red"),
    ],
)
def test_an_answer_ends_with_a_sentence_or_a_word(answer, is_whole, one_sentence, expected):
    assert finish(answer, is_whole, 30, one_sentence=one_sentence) == expected


def test_a_sentence_may_end_after_its_third_word_but_not_in_a_phrase():
    assert endings("A man runs, and falls!") == ["A man runs.", "A man runs, and falls!"]
    assert endings("A man is shooting at a.") == ["A man is shooting."]
    assert endings("Rain.") == ["Rain."]


@given(
    st.lists(st.sampled_from(["Cat", "sits", "down.", "Oh,"]), min_size=2), st.integers(1, 9), st.booleans()
)
def test_a_word_that_may_be_cut_is_never_kept(words, most, one_sentence):
    found = finish(" ".join([*words, "unfini"]), False, most, one_sentence=one_sentence)
    assert "unfini" not in found and found.endswith(".") and 1 <= len(found.split()) <= most


@given(
    st.lists(st.sampled_from([" Cat", " sits", "s", ".", " Mr", " 3", "5", ",", "\n", "!", '"']), min_size=1),
    st.integers(1, 5),
    st.booleans(),
)
def test_a_search_stops_only_where_the_rest_would_be_thrown_away(pieces, most, is_whole):
    whole = finish("".join(pieces), is_whole, most, one_sentence=True)
    for answer in accumulate(pieces):
        if holds_a_sentence(answer, most):
            assert finish(answer, False, most, one_sentence=True) == whole
    assert holds_a_sentence("".join(pieces) + " cat" * (most + 1), most)


@pytest.mark.parametrize(
    ("folder", "request_", "message"),
    [
        (None, {"style": "long"}, "must be short or detailed"),
        (None, {"style": "short", "prompt": "Why?"}, "not both"),
        (None, {"precision": "int4"}, "must be one of int8, fast, float32"),
        (CHECKOUT / "tests/released/1/model", {"precision": "fast"}, "keeps the precision of its features"),
        (None, {"prompt": " "}, "from 1 to 2,000 characters"),
        (CHECKOUT / "tests/released/1/model", {"style": "detailed"}, "takes no style or prompt"),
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
        ({"lists": {"source": "own"}}, "need a model to write them: set warm_up.epochs"),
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
    def published(prompt):
        settings = experiment(extends="pretrained", model={"prompt": prompt}, generate=generate)
        card = Card.untrained(settings.usable_model, Features((tiny[1],), [1], settings.pool))
        write_card(tmp_path, card.model_copy(update={"generate": settings.generate}))
        return read_card(tmp_path)

    workflow, command = published(prompt), asked(published("Why?"), None if prompt else "short", prompt)
    model = load_model(None, workflow, CPU)
    answer = model.tokenizer(" cat" * 200, add_special_tokens=False)["input_ids"]
    with patch(
        "lstm_ls.captioning.backends.transformers.backend.beam_search",
        return_value=[[Hypothesis(answer, 0.0)]],
    ):
        (found,) = model.generate(tiny[3][:1], 200, workflow.generate.max_words)
    assert max(len(one.caption.split()) for one in found) == limit
    assert workflow == command


@pytest.mark.parametrize(("name", "stage"), [("pretrained", "adopt"), ("tuned", "train")])
def test_the_default_prompt_is_in_the_card_and_in_the_keys(tiny, tmp_path, name, stage):
    config = load_config({})
    step = Plan(config).result("publish", "msvd", experiment=name).one(f"score/{stage}")
    features = Features((tiny[1],), [1], config.experiments[name].pool)
    write_card(tmp_path, Card.untrained(step.settings["model"], features))
    prompt = json.loads((tmp_path / "model.json").read_text())["model"]["prompt"]
    assert prompt == step.record["settings"]["model"]["prompt"]
    assert "very short caption" in prompt
    sent = load_model(None, read_card(tmp_path), CPU)
    assert prompt in sent.tokenizer.decode(sent.question)


@pytest.mark.parametrize("precision", ["float32", "mixed"])
@torch.no_grad()
def test_an_adapter_is_rounded_to_bfloat16_unless_float32_is_asked_for(
    tiny, tmp_path, monkeypatch, precision
):
    settings, videos = experiment(extends="tuned"), tiny[3]
    features = Features((tiny[1].model_copy(update={"precision": precision}),), [1], settings.pool)
    monkeypatch.setattr(layers, "LEAST_ROUNDED_WIDTH", 1)

    def scores(has_bfloat16):
        monkeypatch.setattr(layers, "has_bfloat16", lambda: has_bfloat16)
        new = new_model(settings.usable_model, features, {}, videos.numpy(), SENTENCES)
        loaded = load_model(tmp_path, Card.of(settings.usable_model, features, new.save(tmp_path)), CPU)
        return [model.log_prob(videos, SENTENCES[:2])[0] for model in (new, loaded)]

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


def test_the_command_captions_a_real_clip_with_no_model(shared, capsys):
    assert main(["caption", str(shared / "msvd/YouTubeClips/lvFYUmDSOvU_34_38.avi")]) == 0
    caption = capsys.readouterr().out.split("\t")[1]
    assert caption[0].isupper() and caption.endswith(".\n") and caption.count(".") == 1
    assert "horse" in caption
