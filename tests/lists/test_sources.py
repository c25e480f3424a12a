"""The sources of ranked lists. That of the nearest captions needs FAISS, and is in test_neighbours.py."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls.collection.decisions import Decision
from lstm_ls.config.registry import LIST_SOURCES, ListSourceEntry
from lstm_ls.config.settings import Lists
from lstm_ls.lists.sources import ListInputs, make_lists
from lstm_ls.scoring.agreement import NgramWeights
from rankedlists import captions_table, lists_for

pytestmark = pytest.mark.quick

SENTENCES = st.lists(
    st.lists(st.sampled_from(["a", "cat", "dog", "runs"]), min_size=1, max_size=5), min_size=1, max_size=3
)
TOY_SOURCE = """
from lstm_ls.lists.table import RankedSentence

def shortest(inputs):
    for clip, caption, words in inputs.captions.itertuples(index=False):
        yield RankedSentence(clip, caption, -len(words))
"""


def lists_from(source, clips, captions, beams=None):
    """Each caption's list. `clips` are the columns of the table of clips."""
    settings = Lists(source=source, k=3, include_self=True, same_clip=True, order="binary", seed=0)
    captions = captions_table(captions)
    table = make_lists(ListInputs(settings, pd.DataFrame(clips), captions, lambda: iter(beams)))
    assert set(table["source"]) <= {source}
    return lists_for(captions, table)


def test_own_candidates_are_the_list_of_each_of_the_clips_captions():
    captions = [("dog", "A dog runs"), ("cat", "A cat sits"), ("dog", "The dog runs"), ("no video", "A cow")]
    beams = [["A cat sits.", "A dog runs."], ["A cat sits."], ["Its captions hold no word."]]
    found = lists_from("own", {"clip": ["dog", "cat", "wordless"]}, captions, beams)
    assert [one.sentences for one in found] == [beams[0], beams[1], beams[0], []]
    assert found[0].triplets.tolist() == [[0, -1], [1, 0]]


@given(st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=4))
def test_a_candidates_score_is_its_mean_agreement_with_the_clips_captions(data):
    words = [caption for own, _ in data for caption in own]
    owners = np.repeat(np.arange(len(data)), [len(own) for own, _ in data])
    found = lists_from(
        "own",
        {"clip": list(map(str, range(len(data))))},
        zip(map(str, owners), map(" ".join, words), strict=True),
        [list(map(" ".join, beam)) for _, beam in data],
    )
    weights = NgramWeights(words, owners)
    for listed, owner in zip(found, owners, strict=True):
        own, beam = data[owner]
        vectors = weights.vectors([*beam, *own]).toarray()
        expected = (vectors[: len(beam)] @ vectors[len(beam) :].T).mean(1)
        assert listed.scores == pytest.approx(expected, abs=1e-5)


def test_a_review_ranks_the_written_caption_then_the_chosen_and_ties_the_rest():
    decision = Decision(**dict.fromkeys(Decision._fields))
    decision = decision._replace(caption="written", chosen="chosen", candidates=["one", "chosen", "two"])
    clips = {"clip": ["reviewed", "given"], "ranking": [json.dumps(decision.ranking), "{}"]}
    reviewed, given = lists_from("reviews", clips, [("reviewed", "written"), ("given", "a caption")])
    assert (reviewed.caption, reviewed.sentences) == ("written", ["written", "one", "chosen", "two"])
    assert reviewed.triplets.tolist() == [[0, 1, 1, 1], [-1, 0, -1, 0], [-1, 1, 0, 1], [-1, 0, -1, 0]]
    assert given.sentences == [] and not given.triplets.any()


def test_a_new_source_is_one_file_and_one_line_in_the_table(tmp_path, monkeypatch):
    (tmp_path / "toy_source.py").write_text(TOY_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(LIST_SOURCES, "shortest", ListSourceEntry("toy_source:shortest"))
    found = lists_from("shortest", {"clip": ["x"]}, [("x", "a dog runs"), ("x", "a dog")])
    assert [one.triplets.tolist() for one in found] == 2 * [[[0, -1], [1, 0]]]
