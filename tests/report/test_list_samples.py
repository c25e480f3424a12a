"""The ranked lists that the page shows."""

import re

import pytest

from comparisons import comparison, system
from lstm_ls.lists.table import RankedSentence, lists_table
from lstm_ls.lists.triplets import triplets_of
from lstm_ls.report.list_samples import sample_lists
from lstm_ls.report.page import Origin, render


def samples(rows, source, graded=False):
    table = lists_table([RankedSentence(*row) for row in rows], source)
    return sample_lists(table, triplets_of(table, graded))


@pytest.mark.parametrize("graded", [False, True])
def test_a_list_is_shown_best_first_with_its_matrix_in_that_order(graded):
    rows = [("a", "poor", 0.1), ("a", "good", 0.9), ("a", "as poor", 0.1), ("b", "alone", 0.5)]
    long, short = sorted(samples(rows, "own", graded), key=lambda one: one.clip)
    assert (long.sentences, long.scores) == (["good", "poor", "as poor"], [0.9, 0.1, 0.1])
    assert (long.signs, short.signs) == ([[0, 1, 1], [-1, 0, 0], [-1, 0, 0]], [[0]])


@pytest.mark.parametrize(
    ("source", "caption", "heading", "meaning"),
    [
        ("captions", "A dog", "For the caption A dog", "minus the distance"),
        ("own", "", "For the clip clip7", "agreement with that clip"),
        ("another", "", "For the clip clip7", "lists.source: another"),
    ],
)
def test_the_page_says_whose_list_it_is_and_what_its_scores_mean(source, caption, heading, meaning):
    lists = samples([("clip7", "A cat", -2, caption), ("clip7", "A dog", 0, caption)], source)
    one = system("a", [[1, 2]], losses=[])
    origin = Origin("Run", "a", "1.0", None)
    page = render(comparison(one), {clip: ["A reference"] for clip in one.captions}, {}, lists, {}, origin)
    text = " ".join(re.sub("<[^>]*>", " ", page.partition('id="lists"')[2]).split())
    assert meaning in text and f"{heading} A dog score 0 A cat score −2" in text
