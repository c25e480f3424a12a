"""The reranker: retrieval, candidates' features and learning, each against a plain version."""

import pickle
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from defaults import experiment
from lstm_ls.captioning.backends.interface import Samples
from lstm_ls.captioning.backends.lstm.backend import LstmBackend
from lstm_ls.captioning.backends.lstm.casing import usual_casing
from lstm_ls.captioning.backends.lstm.vocabulary import build_vocabulary
from lstm_ls.captioning.card import read_card
from lstm_ls.captioning.reranking.candidates import CandidateGenerator, CandidateList
from lstm_ls.captioning.reranking.judge import USUAL_GAP, picture_embeddings, with_text_feature
from lstm_ls.captioning.reranking.reranker import Reranker, ranked, read_reranker, write_reranker
from lstm_ls.captioning.reranking.retrieval import CaptionIndex
from lstm_ls.captioning.reranking.similarity import SIMILAR_CLIPS, TEMPERATURE, by_product, directions
from lstm_ls.config.load import load_config
from lstm_ls.features.clips import Clip
from lstm_ls.runtime.errors import Damaged
from lstm_ls.scoring import agreement
from lstm_ls.training.reranker import learn_weights
from tinymodels import FEATURES, MODEL, as_clips, tiny_card

pytestmark = pytest.mark.quick
CAPTIONS = [
    "a cat eats",
    "a cat eats",
    "a cat eats a cat eats",
    "a cat",
    "rare cat",
    "a dog runs",
    "a dog runs",
]
SENTENCES = [caption.split() for caption in CAPTIONS]
INDEX = CaptionIndex(np.eye(3, dtype=np.float32), SENTENCES, np.array([0, 0, 0, 0, 0, 1, 1]))


def faiss_finds(*arguments):
    code = (
        "import pickle, sys; from lstm_ls.captioning.reranking.similarity import by_faiss;"
        "pickle.dump(by_faiss(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(arguments), capture_output=True, check=True
    )
    return pickle.loads(done.stdout)


def test_faiss_equals_the_matrix_product_without_the_clips_own_source():
    random = np.random.default_rng(0)
    sources = np.append(np.zeros(30, int), random.integers(1, 9, 30))
    videos = (random.normal(size=(9, 8))[sources] + random.normal(size=(60, 8))).astype(np.float32)
    clips = directions(videos, videos.mean(0))
    asked = np.append(sources[:-1], 99)  # the last is of a new video
    for query, source, (rows, cosines) in zip(
        clips, asked, faiss_finds(clips, clips, sources, asked), strict=True
    ):
        others = np.flatnonzero(sources != source)
        ((nearest, expected),) = by_product(clips[others], query[None])
        assert (len(rows), rows.tolist()) == (SIMILAR_CLIPS, others[nearest].tolist())
        np.testing.assert_allclose(cosines, expected, atol=1e-5)


def candidates_of(similar, index=INDEX, **rank):
    settings = experiment(
        features=["siglip2"],
        model={"hidden_size": 8, "concepts": True},
        generate={"beam_size": 2, "max_words": 4},
        rank={"folds": 2} | rank,
    )
    vocabulary = build_vocabulary(SENTENCES, 2)
    torch.manual_seed(0)
    model = LstmBackend(
        tiny_card(settings.model).model_copy(update={"feature_size": 3, "words": vocabulary.words})
    )
    model.network.eval().meanings[vocabulary.numbers["cat"], 0] = 1
    clips = as_clips(INDEX.videos[:1])
    (beam,) = model.generate(clips, 2, 4)
    return next(CandidateGenerator([model], index, settings.generate, settings.rank)(clips, similar)), dict(
        beam
    )


def test_candidates_are_the_beam_and_the_nearest_clips_captions_that_it_could_write():
    found, beam = candidates_of(
        INDEX.similar(INDEX.videos[:1]), retrieved=2, evidence=["energy", "similar", "concepts"]
    )
    sentences = list(map(str.split, found.sentences))
    assert found.sentences == list(dict.fromkeys([*beam, "a cat eats", "a cat"]))
    assert -found.features["energy"][:2] == pytest.approx(list(beam.values()), abs=1e-5)
    assert (found.features["concepts"] > 0).tolist() == ["cat" in sentence for sentence in sentences]
    vectors = INDEX.ngrams.vectors([*sentences, *SENTENCES[:5]]).toarray()
    with_nearest = (vectors[: len(sentences)] @ vectors[len(sentences) :].T).mean(1)
    assert found.features["similar"] == pytest.approx(with_nearest, abs=1e-4)


def test_a_clip_with_no_similar_ones_keeps_its_beam():
    found, beam = candidates_of([(np.zeros(0, int), np.zeros(0))], retrieved=8, evidence=["similar"])
    assert (found.sentences, found.features["similar"].tolist()) == (list(beam), [0, 0])


def test_without_an_index_the_candidates_agree_by_their_plain_ngrams():
    found, beam = candidates_of([], None, evidence=["energy", "candidates"])
    assert found.sentences == list(beam)
    vectors = agreement.ngram_vectors(list(map(str.split, beam))).toarray()
    assert found.features["candidates"] == pytest.approx(
        vectors @ vectors.T @ softmax([*beam.values()]), abs=1e-5
    )


def test_plain_agreement_is_the_mean_cosine_over_the_four_lengths():
    first, second = agreement.ngram_vectors([["a", "cat", "eats"], ["a", "cat"]]).toarray()
    assert first @ second == pytest.approx((2 / np.sqrt(3 * 2) + 1 / np.sqrt(2 * 1)) / 4)


def test_no_built_in_experiment_stores_the_training_captions():
    for name, settings in load_config({}).experiments.items():
        assert (name, settings.usable_rank.retrieved) == (name, 0)
        assert "similar" not in settings.usable_rank.evidence


@given(st.permutations(["cat", "meets", "the", "Zoe", "in", "Paris", "by", "boat"]))
def test_the_vocabulary_and_the_casing_table_keep_no_word_order(words):
    def stored(words):
        vocabulary = build_vocabulary([["the", *map(str.lower, words)]], 1)
        return vocabulary.words, list(usual_casing([" ".join(["The", *words])]).items())

    assert stored(words) == stored(sorted(words))


def test_a_reranker_that_needs_no_captions_is_read_without_them(tmp_path):
    reranker = Reranker(experiment().rank, None, {"energy": -1.0}, {"energy": -1.0, "text": 9.0})
    write_reranker(file := tmp_path / "ranker.safetensors", reranker)
    assert read_reranker(file) == reranker


def test_a_reranker_that_needs_captions_and_has_none_is_damaged(tmp_path):
    settings = experiment(rank={"folds": 2, "evidence": ["similar"]}).rank
    write_reranker(file := tmp_path / "ranker.safetensors", Reranker(settings, None, {"similar": 1.0}, None))
    with pytest.raises(Damaged, match=r"ranker\.safetensors is damaged"):
        read_reranker(file)


class Judge:
    """A text encoder that looks up each sentence's cosine with the picture (1, 0), and notes what it read."""

    (spec,) = read_card(Path(__file__).parents[1] / "released/2/model").features

    def __init__(self, cosines):
        self.cosines, self.read = cosines, []

    def __call__(self, texts):
        self.read += texts
        return np.array([[self.cosines[text], np.sqrt(1 - self.cosines[text] ** 2)] for text in texts])


def listed(sentences, features):
    return CandidateList(sentences, features, np.zeros(len(sentences)))


def test_the_text_encoder_is_matched_with_its_own_backbones_features():
    judge = Judge({"a cat": 1, "a dog": 0})
    clips = [
        Clip({FEATURES.identity: np.eye(1), judge.spec.identity: np.array([row])})
        for row in ([3, 4], [0, -2])
    ]
    first, second = (
        with_text_feature(listed(["A cat.", "A dog."], {}), picture, judge).features["text"]
        for picture in picture_embeddings(clips, judge)
    )
    assert [*first, *second] == pytest.approx([0.6, 0.8, 0, -1])


def reranked(samples, weights, judge=None, shortlist=3, name="pretrained"):
    """What a reranker with these weights makes of a model's samples."""
    card = tiny_card(MODEL).model_copy(update={"model": load_config({}).experiments[name].usable_model})
    model = SimpleNamespace(card=card, sample=lambda *_: samples)
    settings = experiment(judge="siglip2", rank={"weights": weights, "samples": 1, "shortlist": shortlist})
    clip = Clip({Judge.spec.identity: np.array([[1.0, 0.0]])})
    (found,) = Reranker.given(settings.usable_rank).rerank([model], [clip], settings.generate, judge)
    return found


@pytest.mark.parametrize(
    ("gaps", "read", "ranking"),
    [
        ((1.1, 2, 3), [], ["cat", "dog", "fox", "owl"]),
        ((0.5, 2, 3), ["cat", "dog"], ["dog", "cat", "fox", "owl"]),
        ((0.1, 0.2, 0.3), ["cat", "dog", "fox"], ["fox", "dog", "cat", "owl"]),
    ],
    ids=["one leads", "two are close", "more than the shortlist are close"],
)
def test_the_judge_reads_only_the_candidates_that_are_near_the_first(gaps, read, ranking):
    judge = Judge({"cat": 0.1, "dog": 0.5, "fox": 0.9, "owl": 1})
    log_probs = {text: -10 * USUAL_GAP * gap for text, gap in zip(judge.cosines, (0, *gaps), strict=True)}
    found = reranked(Samples(list(log_probs), log_probs), {"energy": -1, "text": 10}, judge)
    assert (judge.read, found.ranking, [one.caption for one in found]) == (read, ranking, ranking[:3])


def test_consensus_is_the_mean_agreement_with_every_draw_and_can_outweigh_probability():
    answers = ["A bear eats.", *["A rabbit hops off."] * 2, "A rabbit hops."]
    samples = Samples(answers, {"A bear eats.": -1, "A rabbit hops off.": -2, "A rabbit hops.": -3})
    assert reranked(samples, {"energy": -1})[0].caption == "A bear eats."
    found = reranked(samples, {"energy": -1, "candidates": 20})
    vectors = agreement.ngram_vectors([text.lower().rstrip(".").split() for text in answers]).toarray()
    assert found[0].caption == "A rabbit hops off."
    assert found.consensus == pytest.approx((vectors @ vectors[1]).mean())


def test_the_feature_verb_favours_a_sentence_that_says_what_is_happening():
    log_probs = {"This king in a ring.": -1, "Two men are boxing.": -2}
    found = reranked(Samples(list(log_probs), log_probs), {"energy": -1, "verb": 2})
    assert found.ranking == ["Two men are boxing.", "This king in a ring."]


def test_the_feature_verb_does_not_pull_a_trained_model_towards_english():
    log_probs = {"Ein Mann kocht.": -1, "A man is cooking.": -2}
    found = reranked(Samples(list(log_probs), log_probs), {"energy": -1, "verb": 2}, name="tuned")
    assert found[0].caption == "Ein Mann kocht."


def test_among_paragraphs_the_shortest_does_not_win_by_its_length():
    whole, cut = (" ".join(f"w{number}" for number in range(count)) for count in (60, 25))
    samples = Samples([whole, cut], {whole: -60, cut: -30})
    assert reranked(samples, {"energy": -1, "length": -0.6}, name="tuned")[0].caption == whole


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda _: b"", lambda data: data.replace(b'"weights"', b'"weighs!"')]
)
def test_a_damaged_reranker_is_named(tmp_path, damage):
    write_reranker(file := tmp_path / "ranker.safetensors", Reranker(experiment().rank, INDEX, {}, None))
    assert read_reranker(file).index.sentences == SENTENCES
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(Damaged, match=r"ranker\.safetensors is damaged"):
        read_reranker(file)


def test_a_reranker_is_read_without_going_through_its_captions(tmp_path, monkeypatch):
    write_reranker(file := tmp_path / "ranker.safetensors", Reranker(experiment().rank, INDEX, {}, None))
    with monkeypatch.context() as patch:
        patch.delattr(agreement, "_ngrams")
        index = read_reranker(file).index
    assert (index.ngrams.vectors(SENTENCES) != INDEX.ngrams.vectors(SENTENCES)).nnz == 0


@given(st.lists(st.tuples(st.integers(0, 4), st.lists(st.sampled_from("abc"), min_size=1)), min_size=1))
def test_the_index_agrees_with_all_its_captions_at_once(captions):
    """Some clips have no caption, and a clip's captions need not lie together."""
    clips, sentences = np.array([clip for clip, _ in captions]), [words for _, words in captions]
    index = CaptionIndex(np.eye(5, dtype=np.float32), sentences, clips)
    similar = np.array([4, 0, 2]), np.array([0.9, 0.8, 0.6])
    vectors, shares = index.ngrams.vectors(sentences), softmax(similar[1] / TEMPERATURE)
    counts = np.bincount(clips)[clips]
    expected = (vectors @ vectors.T) @ (shares @ (clips == similar[0][:, None]) / counts)
    assert index.agreement(vectors, similar) == pytest.approx(expected)
    by_words = dict(zip(map(tuple, sentences), expected, strict=True))
    found = [by_words[tuple(words)] for words in index.captions(similar)]
    assert found == pytest.approx(sorted(expected[np.isin(clips, similar[0])], reverse=True))


def test_it_learns_to_follow_the_feature_that_predicts_agreement():
    random = np.random.default_rng(0)
    agreements = [random.random(random.integers(1, 9)) for _ in range(300)]
    features = [
        {"energy": random.random(len(one)), "text": one / 1000, "length": np.ones(len(one))}
        for one in agreements
    ]
    weights = learn_weights(features, agreements)
    chosen = [
        ranked(listed(list(one), found), weights, 1).sentences[0]
        for one, found in zip(agreements, features, strict=True)
    ]
    assert np.mean(chosen) > 0.99 * np.mean([one.max() for one in agreements])
    assert weights["length"] == 0


@given(st.lists(st.lists(st.floats(0, 50), min_size=1, max_size=5), min_size=1, max_size=4))
def test_lists_that_teach_nothing_leave_the_likeliest_caption(energies):
    features = [{"energy": np.array(one), "similar": np.arange(len(one))} for one in energies]
    weights = learn_weights(features, [np.zeros(len(one)) for one in energies])
    assert weights["similar"] == 0
    assert weights["energy"] < 0 or max(np.ptp(one) for one in energies) < 1e-4
