"""What a reviewer is offered, what is kept of their decisions, and how the outcome is judged."""

import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from lstm_ls.captioning.diversity import varied
from lstm_ls.collection.decisions import Decision, Outdated, last_id, record, standing, undo
from lstm_ls.collection.evaluation import count_tested, folds_of, judge
from lstm_ls.lists.triplets import triplet_matrices
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.arrays import read_arrays
from lstm_ls.storage.tables import read_table, write_table
from lstm_ls.training.dataset import Examples
from lstm_ls.workflow.jobs.review import rankings


def written(place, caption, last=0, before=None):
    return Decision(last, place, "a.mp4", "written", caption, before=before)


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


def test_a_decision_is_a_ranked_list_with_ties_where_nothing_was_said(tmp_path):
    offered = ("a", "b", "c")
    decisions = [
        Decision(1, "x", "", "corrected", "b!", "b", offered),
        Decision(2, "y", "", "chosen", "c", "c", offered),
    ]
    table = pd.DataFrame(
        {"clip": ["x", "y", "z"], "ranking": [*(json.dumps(one.ranking) for one in decisions), "{}"]}
    )
    write_table(tmp_path / "clips", "usable", table)
    write_table(tmp_path / "sentences", "sentences", table[["clip"]])
    rankings(None, *(tmp_path / name for name in ("clips", "sentences", "lists", "candidates")))
    texts = ["b!", "c", "of a file", *read_table(tmp_path / "candidates", "candidates")["caption"], None]
    lists = read_arrays(tmp_path / "lists", "lists")
    orders = [
        {(texts[own[i]], texts[own[j]]) for i, j in zip(*(matrix > 0).nonzero(), strict=True)}
        for own, matrix in zip(lists["members"], triplet_matrices(lists["squared_distances"]), strict=True)
    ]
    assert orders == [
        {("b!", "a"), ("b!", "b"), ("b!", "c"), ("b", "a"), ("b", "c")},
        {("c", "a"), ("c", "b")},
        set(),
    ]


def test_candidates_differ_in_frame_subject_and_length():
    middle = [
        "A man is cooking.",
        "A man is cooking rice.",
        "A man is cooking rice in a pan.",
        "The man is cooking.",
        "A man stirs food.",
        "A chef is working.",
        "A cook in an apron stands at a black stove.",
    ]
    pools = [[(text, -place) for place, text in enumerate(middle)], [("A man eats noodles.", -50)]]
    assert varied("A man is cooking.", pools) == [
        "A man eats noodles.",
        "The man is cooking.",
        "A cook in an apron stands at a black stove.",
        "A man stirs food.",
        "A chef is working.",
    ]


def verdict_on(pairs, kept=False):
    """`pairs` hold each model's log probabilities, a token, of the reviewer's caption and of the others."""
    decision = written("x", "a cat", before="a cat" if kept else "a dog")
    return judge([(decision, *([(one, 1) for one in model] for model in pair)) for pair in pairs], 30)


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
    found = verdict_on([((-3, -1), one) for one in new], kept)
    assert found["is_better"] == is_better == ("lstm-ls revert" in found["verdict"])


def test_choices_made_at_random_seldom_pass_even_if_the_new_model_finds_them_all_likelier():
    random = np.random.default_rng(0)
    draws = (random.normal([[-3], [-1]], [[1], [0.2]], (30, 2, 6)) for _ in range(100))
    assert np.mean([verdict_on(pairs)["is_better"] for pairs in draws]) <= 0.05


def test_a_failed_test_is_not_repeated_after_each_decision():
    assert [count_tested(new) for new in (19, 20, 29, 30, 59, 60, 119, 500)] == [
        0,
        20,
        20,
        30,
        30,
        60,
        60,
        480,
    ]


def test_a_videos_scenes_are_held_out_together():
    made = [written(f"{video}@{n}.000-{n + 1}.000", "a cat") for n in range(7) for video in "abc"]
    assert [{one.place[0] for one in fold} for fold in folds_of(made)] == [{"a"}, {"b"}, {"c"}]


def test_each_decision_is_held_out_once_and_is_not_among_its_folds_examples():
    made = [written(str(n), "a cat") for n in range(20)]
    assert sorted(one for fold in folds_of(made) for one in fold) == sorted(made)
    members = np.array([[0, 3, -1], [1, 4, 5], [2, 6, -1]], np.int32)
    examples = Examples(np.eye(3), np.arange(3), list("abcdefg"), members, np.arange(27).reshape(3, 3, 3))
    kept = examples.without_clips(np.array([1]))
    assert sorted(kept.sentences) == list("acdg") and kept.clips.tolist() == [0, 2]
    assert kept.texts(kept.members[:, :2]) == list("adcg") and (kept.members[:, 2] == -1).all()
    assert (kept.triplets == examples.triplets[[0, 2]]).all()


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
