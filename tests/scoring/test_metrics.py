import csv
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls.runtime.errors import UserError
from lstm_ls.scoring import meteor, tokenizers
from lstm_ls.scoring.matching import pair_files
from lstm_ls.scoring.metrics import score
from lstm_ls.scoring.statistics import own_scores
from lstm_ls.scoring.validation import References

REFERENCES = {
    "dog": ["A brown dog is running in the park.", "The dog's ball rolls away"],
    "man": ["A MAN IS SLICING an onion", "Someone cuts onions!"],
    "bars": ["left ||| right side of the road"],
    "greek": ["Ο σκύλος τρέχει γρήγορα."],
    "chinese": ["一个男人在跑步。"],
}
CLEAN = {
    "dog": "a dog is running in a field",
    "man": "a man is cutting onions",
    "bars": "left | | | right side of the road",
}
MESSY = {
    "dog": "A dog\ris\u2028running\x0bin\x0ca\x85field.\r\n",
    "man": "a man\x00is CUTTING\u2029onions",
    "bars": "left ||| right side of the road",
}
SETS = {
    "clean": CLEAN,
    "messy": MESSY,
    "perfect": {clip: captions[0] for clip, captions in REFERENCES.items()},
    "empty": {"dog": "", "man": "..."},
    "bars": {"bars": "left ||| right side of the road"},
    "synonym": {"man": "somebody slices onion"},
    "greek anagram": {"greek": "κύσλος χέτρει"},
    "chinese": {"chinese": "一个男人在走路"},
}


@pytest.fixture(scope="module")
def awkward(java, tmp_path_factory):
    """METEOR starts slowly, so one run has it all: an odd install folder, odd locales and odd captions."""
    install = tmp_path_factory.mktemp("site packages é")
    (install / "data").symlink_to(meteor._METEOR_JAR.parent / "data")
    with pytest.MonkeyPatch.context() as patch:
        for module, name in (meteor, "_METEOR_JAR"), (tokenizers, "_PTB_JAR"):
            jar = getattr(module, name)
            patch.setattr(module, name, install / jar.name)
            shutil.copy(jar, install)
        patch.setenv("LC_ALL", "C")
        # Turkish has both a decimal comma and its own lower-case I.
        patch.setenv("_JAVA_OPTIONS", "-Duser.language=tr -Duser.country=TR -Xlog:gc")
        patch.chdir(install)
        install.chmod(0o555)
        before = install.stat().st_mtime_ns
        scored = score(list(SETS.values()), REFERENCES, meteor=True)
        # Root can write to a read-only folder, but not without changing its time.
        assert install.stat().st_mtime_ns == before
        install.chmod(0o755)
    assert scored.tokenizer == "ptb"
    assert "English only" in scored.notes[0]
    by_clip = own_scores(scored.parts[0])["meteor"].tolist()
    return dict(zip(SETS, scored.scores, strict=True)) | {"by clip": dict(zip(CLEAN, by_clip, strict=True))}


def test_perfect_and_empty_predictions_get_the_extremes(awkward):
    assert list(awkward["perfect"]) == ["bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "cider"]
    for metric in "bleu4", "meteor", "rouge_l":
        assert awkward["perfect"][metric] == pytest.approx(100)
    assert max(awkward["empty"].values()) == pytest.approx(0, abs=1e-6)


def test_line_separators_shift_no_caption(awkward):
    assert awkward["messy"] == awkward["clean"]
    assert 20 < awkward["clean"]["meteor"] < 90


def test_bars_split_no_caption(awkward):
    assert awkward["bars"]["meteor"] == pytest.approx(100)


def test_each_clip_has_its_own_meteor(awkward):
    dog, man, bars = awkward["by clip"].values()
    assert bars == pytest.approx(100) and 20 < dog < 90 and 20 < man < 90 and dog != man


def test_meteor_knows_stems_and_synonyms(awkward):
    assert awkward["synonym"]["meteor"] > 50
    assert awkward["synonym"]["bleu1"] < 40


def test_other_scripts_are_scored_by_word_or_character(awkward):
    assert awkward["greek anagram"]["meteor"] == 0
    assert awkward["chinese"]["bleu1"] == pytest.approx(100 * 5 / 7)
    assert 20 < awkward["chinese"]["meteor"] < 70


def test_without_meteor_nothing_needs_java_and_nothing_is_printed(monkeypatch, capfd):
    monkeypatch.setattr("subprocess.Popen", None)
    scored = score([{"chinese": "一个男人在走路"}], REFERENCES, meteor=False)
    assert list(scored.scores[0]) == ["bleu1", "bleu2", "bleu3", "bleu4", "rouge_l", "cider"]
    assert scored.scores[0]["bleu1"] == pytest.approx(100 * 5 / 7)
    assert scored.scores[0]["cider"] == 0
    assert scored.tokenizer == "python"
    assert "single clip" in " ".join(scored.notes)
    assert "without spaces" in " ".join(scored.notes)
    assert capfd.readouterr() == ("", "")


def test_an_empty_prediction_does_not_match_a_wordless_reference():
    scored = score([{"a": ""}], {"a": ["?", "a dog"]}, meteor=False)
    assert scored.scores[0]["rouge_l"] == 0
    assert "left out: 1 of 2" in scored.notes[-1]


@pytest.mark.parametrize("references", [{}, {"a": []}, {"a": ["..."]}])
def test_a_prediction_needs_a_reference(references):
    with pytest.raises(UserError, match="no reference with a word in it:\n  a"):
        score([{"a": "a dog"}], references, meteor=False)


@pytest.mark.parametrize("predictions", [[], [{}]])
def test_nothing_to_score(predictions):
    with pytest.raises(UserError, match="no predictions"):
        score(predictions, REFERENCES, meteor=False)


WORDS = st.sampled_from(["a", "man", "dog", "runs", "狗"])
CLIP = st.tuples(st.lists(WORDS), st.lists(st.lists(WORDS, min_size=1), min_size=1, max_size=3))


@given(st.dictionaries(st.sampled_from("abcde"), CLIP, min_size=1))
def test_cider_is_the_one_that_training_watches_and_sets_do_not_affect_each_other(clips):
    said = {clip: words for clip, (words, _) in clips.items()}
    wanted = {clip: others for clip, (_, others) in clips.items()}
    predictions = {clip: " ".join(words) for clip, words in said.items()}
    references = {clip: list(map(" ".join, others)) for clip, others in wanted.items()}
    [alone] = score([predictions], references, meteor=False).scores
    assert alone["cider"] == pytest.approx(
        References(list(wanted.values())).score(list(said.values())).cider, abs=1e-6
    )
    assert score([CLEAN, predictions], references | REFERENCES, meteor=False).scores[1] == pytest.approx(
        alone
    )


def test_a_published_system_gets_its_published_scores(shared, java):
    folder = shared / "published-captions"
    with (folder / "scores.tsv").open() as file:
        row = next(row for row in csv.DictReader(file, delimiter="\t") if row["clips"] == "670")
    files = shared / "msvd/sents_test_lc_nopunc.txt", shared / "msvd/youtube_mapping.txt"
    paired = pair_files(folder / f"{row['system']}.tsv", *files)
    assert len(paired.predictions) == 670
    (scores,) = score([paired.predictions], paired.references, meteor=True).scores
    assert scores == pytest.approx({metric: float(row[metric]) for metric in list(row)[2:]}, abs=0.05)
