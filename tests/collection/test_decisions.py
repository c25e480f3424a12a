"""A reviewer's candidates, what is kept of their decisions, and the held-out evaluation of a new model."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from lstm_ls.captioning.diversity import diverse_alternatives
from lstm_ls.collection.decisions import Decision, Outdated, last_id, record, standing, undo
from lstm_ls.collection.evaluation import compare_models, count_tested, folds_of
from lstm_ls.collection.table import Scene
from lstm_ls.collection.training_data import reviewed_tables
from lstm_ls.lists.sources import ListInputs, make_lists
from lstm_ls.lists.table import lists_of_captions
from lstm_ls.lists.triplets import triplets_of
from lstm_ls.runtime.errors import UserError
from lstm_ls.training.dataset import TrainingSet
from lstm_ls.workflow.planning.graph.collection import REVIEW_LISTS

pytestmark = pytest.mark.quick


def written(scene_id, caption, last=0, model_caption=None):
    return Decision(last, scene_id, "a.mp4", "written", caption, model_caption=model_caption)


def training_set(decisions, given=None):
    """Return what is trained on for these decisions. Scenes are named as their keys, which `given` is by."""
    given, by_id = given or {}, {one.scene_id: one for one in decisions}
    scenes = [Scene("a.mp4", None, None, key, key) for key in {**by_id, **given}]
    clips, captions = reviewed_tables(scenes, by_id, given, given)
    table = make_lists(ListInputs(REVIEW_LISTS, clips, captions, list))
    lists = lists_of_captions(captions, table, triplets_of(table, graded=False))
    return TrainingSet.of(list(clips["clip"]), list(clips["clip"]), captions, lists)


def test_undoing_goes_back_a_step_and_a_run_reads_the_file_as_it_was(tmp_path):
    file = tmp_path / "reviews/a.sqlite"
    first = record(file, written("x", "one"))
    second = record(file, written("x", "two", first.id))
    with pytest.raises(Outdated):
        record(file, written("x", "from a tab that saw only the first", first.id))
    with pytest.raises(Outdated):
        undo(file, "x", first.id)
    assert undo(file, "x", second.id).caption == standing(file)["x"].caption == "one"
    assert standing(file, until=second.id) == {"x": second}
    undo(file, "y", record(file, written("y", "three")).id)
    assert list(standing(file)) == ["x"] and last_id(file) == 5


def test_many_writers_lose_nothing_even_as_the_file_is_made(tmp_path):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: record(tmp_path / "reviews/a.sqlite", written(str(n), "one")), range(24)))
    assert len(standing(tmp_path / "reviews/a.sqlite")) == 24


def test_a_newer_or_damaged_file_is_refused_and_left_as_it_is(tmp_path):
    record(file := tmp_path / "reviews/a.sqlite", written("x", "one"))
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE about SET value = 2 WHERE name = 'format_version'")
    with pytest.raises(UserError, match="Upgrade lstm-ls"):
        standing(file)
    file.write_bytes(b"something else" * 99)
    with pytest.raises(UserError, match="left as it is"):
        record(file, written("y", "two"))
    assert file.read_bytes() == b"something else" * 99


def test_a_decision_is_a_ranked_list_with_ties_where_nothing_was_said():
    candidates = ("a", "b", "c")
    decisions = [
        Decision(1, "x", "", "corrected", "b!", "b", candidates),
        Decision(2, "y", "", "chosen", "c", "c", candidates),
        Decision(3, "w", "", "rejected", None, None, candidates),
    ]
    data = training_set(decisions, {"z": ["of a file"], "w": ["rejected with its scene"]})
    assert data.captions == ["b!", "c", "of a file"]
    orders = [
        {(one.sentences[i], one.sentences[j]) for i, j in np.argwhere(one.triplets > 0)} for one in data.lists
    ]
    assert orders == [
        {("b!", "a"), ("b!", "b"), ("b!", "c"), ("b", "a"), ("b", "c")},
        {("c", "a"), ("c", "b")},
        set(),
    ]


def test_a_reviewers_candidates_are_the_best_that_are_unlike_the_caption_and_each_other():
    ranking = {
        "A man is cooking.": False,
        "A man is cooking rice in a pan.": False,  # it only goes on
        "A man stirs food.": True,
        "A man stirs the food.": False,
        "...": False,
        "A chef is working.": True,
        "A cook in an apron stands at a black stove.": True,
        "Someone eats noodles.": True,
        "Steam rises.": True,
        "A kitchen.": False,  # there are enough
    }
    assert diverse_alternatives("A man is cooking.", ranking) == [one for one in ranking if ranking[one]]
    assert diverse_alternatives(None, ["A kitchen.", "A kitchen"]) == ["A kitchen."]


def evaluation_of(pairs, kept=False):
    """`pairs` hold each model's log probabilities, a token, of the reviewer's caption and of the others."""
    decision = written("x", "a cat", model_caption="a cat" if kept else "a dog")
    return compare_models(
        [(decision, *([(one, 1) for one in model] for model in pair)) for pair in pairs], 30
    )


@pytest.mark.parametrize(
    ("new", "kept", "is_better"),
    [
        ([(-2, -2)] * 22 + [(-3.5, -1)] * 8, False, True),
        ([(-2, -2)] * 3 + [(-3, -1)] * 27, False, False),
        ([(-9, -9)] * 30, False, False),
        ([(-2.5, -0.1)] * 30, False, False),
        ([(-2, -2)] * 30, True, False),
    ],
    ids=["better", "too little evidence", "ruined", "no closer to the choice", "nothing was corrected"],
)
def test_thirty_decisions_can_decide_and_only_a_clear_gain_does(new, kept, is_better):
    found = evaluation_of([((-3, -1), one) for one in new], kept)
    assert found["is_better"] == is_better == ("lstm-ls revert" in found["verdict"])


def test_choices_made_at_random_seldom_pass_even_if_the_new_model_finds_them_all_likelier():
    random = np.random.default_rng(0)
    draws = (random.normal([[-3], [-1]], [[1], [0.2]], (30, 2, 6)) for _ in range(100))
    assert np.mean([evaluation_of(pairs)["is_better"] for pairs in draws]) <= 0.05


def test_a_failed_test_is_not_repeated_after_each_decision():
    tested = {19: 0, 20: 20, 29: 20, 30: 30, 59: 30, 60: 60, 119: 60, 500: 480}
    assert {new: count_tested(new) for new in tested} == tested


def test_a_videos_scenes_are_held_out_together():
    made = [written(f"{video}@{n}.000-{n + 1}.000", "a cat") for n in range(7) for video in "abc"]
    assert [{one.scene_id[0] for one in fold} for fold in folds_of(made)] == [{"a"}, {"b"}, {"c"}]


def test_each_decision_is_held_out_once_and_is_not_among_its_folds_examples():
    made = [written(str(n), f"cat {n}")._replace(candidates=(f"dog {n}",)) for n in range(20)]
    assert sorted(one for fold in folds_of(made) for one in fold) == sorted(made)
    kept = training_set(made[:3]).without_clips(np.array([1]))
    assert sorted(kept.sentences) == ["cat 0", "cat 2", "dog 0", "dog 2"] and kept.owners.tolist() == [0, 2]
    assert [one.sentences for one in kept.lists] == [["cat 0", "dog 0"], ["cat 2", "dog 2"]]


@pytest.mark.parametrize("loss", ["deleted", "emptied", "without rows", "with its folder"])
def test_a_lost_file_is_refused_until_it_is_restored_or_given_up(tmp_path, loss):
    first = record(file := tmp_path / "reviews/a.sqlite", written("x", "one"))
    backup = file.read_bytes()
    if loss == "without rows":
        with closing(sqlite3.connect(file)) as database, database:
            database.execute("DELETE FROM decisions")
    elif loss == "emptied":
        file.write_bytes(b"")
    else:
        shutil.rmtree(file.parent) if loss == "with its folder" else file.unlink()
    for use in (standing, lambda file: record(file, written("y", "two"))):
        with pytest.raises(UserError, match=r"(?s)Restore that file.*delete the folder .*results/a/reviewed"):
            use(file)
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(backup)
    assert standing(file) == {"x": first}
    file.unlink()
    shutil.rmtree(tmp_path / "results/a/reviewed")
    assert standing(file) == {}
