"""Warnings, and the baselines."""

from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls.scoring import metrics
from lstm_ls.scoring.baselines import best_constant, score_with_baselines
from lstm_ls.scoring.trust import ONE_SEED, caption_warnings, score_warnings, seed_warnings

WORDS = st.lists(st.sampled_from(["a", "man", "dog", "is", "runs"]), min_size=1, max_size=5).map(" ".join)
CAPTIONS = st.dictionaries(st.sampled_from("uvwxyz"), st.lists(WORDS, min_size=2, max_size=4), min_size=2)
PEOPLE = {f"clip{n}": [f"A man is doing trick{n}.", f"He is showing trick{n}"] for n in range(30)}
REMEDY = (
    "The features may not show how the clips differ. If they differ in motion or in the order of events, "
    "use the experiment "
    "tuned or best, with ten clips or more of each kind, from at least three source videos."
)


def warned(predictions, references=PEOPLE):
    return list(caption_warnings(predictions, references))


def test_a_stock_phrase_is_collapsed_and_cut_off():
    assert warned(dict.fromkeys(PEOPLE, "A man is")) == [
        "The captions have collapsed: 30 of 30 clips get “a man is”. " + REMEDY,
        "The captions look cut off: 30 of 30 seem to end mid-sentence, such as “a man is”.",
    ]


def test_a_few_stock_captions_are_collapsed_too():
    (text,) = warned({clip: f"he is doing trick{n % 4}" for n, clip in enumerate(PEOPLE)})
    assert "30 of 30 clips get one of 4 captions, most often “he is doing trick0”" in text


def test_varied_captions_can_be_cut_off_or_empty():
    (text,) = warned({clip: f"trick{n} is" if n % 2 else "" for n, clip in enumerate(PEOPLE)})
    assert "30 of 30 seem to end mid-sentence, such as an empty caption" in text


def test_a_fault_is_told_once_for_all_the_seeds_that_have_it():
    good = {clip: own[0] for clip, own in PEOPLE.items()}
    by_seed = {3: good, 4: dict.fromkeys(PEOPLE, "a trick1"), 5: dict.fromkeys(PEOPLE, "a man is")}
    collapsed, cut = seed_warnings(by_seed, PEOPLE)
    assert collapsed.endswith(f"with 2 of 3 seeds. With seed 4, 30 of 30 clips get “a trick1”. {REMEDY}")
    assert cut.startswith("The captions look cut off with seed 5: 30 of 30")
    assert list(seed_warnings({5: by_seed[5]}, PEOPLE)) == warned(by_seed[5])


def test_captions_in_another_language_are_flagged():
    (text,) = warned({clip: f"Ein Mann zeigt Kunststück{n}" for n, clip in enumerate(PEOPLE)})
    assert "another language than the references" in text and "“ein mann zeigt kunststück0”" in text


def test_captions_may_repeat_where_peoples_do():
    references = {f"clip{n}": [f"A {'red' if n else 'blue'} wall."] for n in range(30)}
    assert warned({clip: own[0] for clip, own in references.items()}, references) == []


def test_published_systems_pass_and_fail_when_they_are_cut(shared):
    names = dict(
        line.split()[::-1] for line in (shared / "msvd/youtube_mapping.txt").read_text().splitlines()
    )
    references = defaultdict(list)
    for line in (shared / "msvd/sents_test_lc_nopunc.txt").read_text().splitlines():
        references[names[line.split("\t")[0]]].append(line.split("\t")[1])
    for system in ("scn", "stat", "soft_attention"):
        lines = (shared / f"published-captions/{system}.tsv").read_text().splitlines()[1:]
        captions = dict(line.split("\t") for line in lines)
        assert warned(captions, references) == []
    (text,) = warned({clip: " ".join(own.split()[:5]) for clip, own in captions.items()}, references)
    assert "cut off" in text
    assert "collapsed: 670 of 670" in warned(dict.fromkeys(references, "a man is"), references)[0]


@pytest.mark.parametrize(
    ("change", "is_trained", "expected"),
    [
        ({}, True, None),
        ({"clips": 49}, False, "Too few clips were scored: 49."),
        ({"scores": {"cider": 14}}, True, "its CIDEr is 14.0, against 14.0."),
        ({"split": "validation"}, True, "validation clips. They were used to choose the best epoch"),
        ({"seeds": [0]}, True, ONE_SEED),
        ({"seeds": [0], "split": "validation"}, False, None),
    ],
)
def test_warnings_of_the_scores(change, is_trained, expected):
    sound = {"clips": 50, "split": "test", "scores": {"cider": 15}, "seeds": [0, 1]}
    sound["reference"] = {"constant": {"scores": {"cider": 14}}}
    found = list(score_warnings(sound | change, is_trained=is_trained))
    assert [expected in text for text in found] == [True] if expected else not found


@given(CAPTIONS)
def test_the_constant_is_the_best_by_pycocoevalcap(captions):
    texts = sorted({text for group in captions.values() for text in group})
    scored = metrics.score([dict.fromkeys(captions, text) for text in texts], captions, meteor=False)
    ciders = {text: own["cider"] for text, own in zip(texts, scored.scores, strict=True)}
    assert ciders[best_constant(captions)] == pytest.approx(max(ciders.values()))


@given(CAPTIONS)
def test_the_baselines_change_no_score_or_note_and_know_no_order(references):
    references["u"] = [*references.get("u", []), "a dog", "?"]
    predictions = [dict.fromkeys(references, "a man") | {"u": ""}]
    scored, baselines = score_with_baselines(predictions, references, {}, meteor=False)
    alone = metrics.score(predictions, references, meteor=False)
    assert (scored.scores, scored.notes, len(scored.parts)) == (alone.scores, alone.notes, 1)
    turned = {clip: group[::-1] for clip, group in references.items()}
    _, again = score_with_baselines(predictions, turned, {}, meteor=False)
    assert baselines["constant"]["chosen_on"] == "scored"
    assert again["constant"]["caption"] == baselines["constant"]["caption"]
    assert again["human"]["scores"] == pytest.approx(baselines["human"]["scores"])


def test_a_person_is_scored_against_the_others_and_the_constant_is_from_training():
    references = {"a": ["one cat", "one dog"], "b": ["two birds", "two fish"], "c": ["one cow"]}
    predictions, training = [dict.fromkeys(references, "one")], {"d": ["Two pigs."]}
    _, baselines = score_with_baselines(predictions, references, training, meteor=False)
    assert (baselines["human"]["clips"], baselines["human"]["scores"]["bleu1"]) == (2, pytest.approx(50))
    assert (baselines["constant"]["caption"], baselines["constant"]["chosen_on"]) == ("Two pigs.", "training")
    assert baselines["constant"]["scores"]["bleu1"] == pytest.approx(100 / 6)
    single = {clip: group[:1] for clip, group in references.items()}
    assert score_with_baselines(predictions, single, training, meteor=False)[1].keys() == {"constant"}
