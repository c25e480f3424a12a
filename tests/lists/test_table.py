"""The table of ranked lists, and what training reads from it."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls.lists.table import RankedSentence, lists_of_captions, lists_table
from lstm_ls.lists.triplets import triplets_of
from lstm_ls.storage.arrays import read_arrays, write_arrays
from lstm_ls.storage.tables import read_table, write_table
from rankedlists import captions_table, lists_for

pytestmark = pytest.mark.quick


def table_of(*rows):
    return lists_table([RankedSentence(*row) for row in rows], "test")


@given(st.lists(st.tuples(st.sampled_from("xy"), st.integers(-3, 3), st.sampled_from(["", "a"])), max_size=9))
def test_triplets_compare_the_scores_within_each_list(rows):
    lists = {}
    for clip, score, caption in rows:  # the lists' rows are interleaved
        lists.setdefault((clip, caption), []).append(score)
    size = max([2, *map(len, lists.values())])
    expected = np.zeros((len(lists), size, size))
    for matrix, scores in zip(expected, lists.values(), strict=True):
        matrix[: len(scores), : len(scores)] = np.subtract.outer(scores, scores)
    table = table_of(*((clip, "a sentence", score, caption) for clip, score, caption in rows))
    np.testing.assert_array_equal(triplets_of(table, graded=True), expected.astype(np.float32), strict=True)
    np.testing.assert_array_equal(triplets_of(table, False), np.sign(expected).astype(np.int8), strict=True)


def test_a_caption_takes_its_own_list_or_else_its_clips_or_else_an_empty_one():
    table = table_of(
        ("x", "good", 2), ("x", "bad", 1), ("x", "own", 0, "own"), ("x", "far", -5, "own"), ("y", "other", 1)
    )
    captions = captions_table([("x", "first"), ("x", "own"), ("z", "own"), ("x", "own"), ("x", "last")])
    found = lists_for(captions, table)
    clips, own = ["good", "bad"], ["own", "far"]
    assert [one.sentences for one in found] == [clips, own, [], own, clips]
    assert (found[1].caption, found[1].scores) == ("own", [0, -5])
    assert [one.triplets.tolist() for one in found[1:3]] == [[[0, 1], [-1, 0]], [[0, 0], [0, 0]]]


@pytest.mark.parametrize("graded", [False, True])
def test_ties_teach_nothing(graded):
    (found,) = lists_for(captions_table([("x", "a")]), table_of(("x", "b", 0.1), ("x", "c", 0.1)), graded)
    assert found.triplets.tolist() == [[0, 0], [0, 0]]


def test_graded_gaps_average_one_over_the_captions():
    scores = {"x": 1, "y": 5, "unused": 100}
    table = table_of(*(row for clip, gap in scores.items() for row in ((clip, "a", gap), (clip, "b", 0))))
    captions = captions_table([("x", "one"), ("x", "two"), ("x", "two"), ("y", "three"), ("z", "no list")])
    assert [one.triplets[0, 1] for one in lists_for(captions, table, graded=True)] == [0.5, 0.5, 0.5, 2.5, 0]


@pytest.mark.parametrize("graded", [False, True])
@pytest.mark.parametrize("rows", [[], [("\x000", "NA", 1), ("\x000", "", 0), ("\x001", "b", 0)]])
def test_lists_survive_their_files_even_if_there_is_none(tmp_path, rows, graded):
    write_table(tmp_path / "lists", "lists", table_of(*rows))
    table = read_table(tmp_path / "lists", "lists")
    write_arrays(tmp_path / "triplets", "triplets", {"triplets": triplets_of(table, graded)})
    triplets = read_arrays(tmp_path / "triplets", "triplets")["triplets"]
    found = lists_of_captions(captions_table([("\x000", "a"), ("\x001", "a")]), table, triplets)
    assert [one.sentences for one in found] == ([["NA", ""], ["b"]] if rows else [[], []])
    assert [one.triplets[0].tolist() for one in found] == [[0, 1 if rows else 0], [0, 0]]


@pytest.mark.parametrize("score", [math.nan, -math.inf])
def test_a_score_that_is_not_finite_is_refused(score):
    with pytest.raises(ValueError, match="`test` gave a score that is not finite"):
        table_of(("x", "a", 1), ("x", "b", score))
