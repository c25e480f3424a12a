"""Training sets and tables of ranked lists, made as the jobs make them. It imports no torch."""

import pandas as pd

from lstm_ls.data.tokens import tokenize
from lstm_ls.lists.table import RankedSentence, lists_of_captions, lists_table
from lstm_ls.lists.triplets import triplets_of


def captions_table(pairs):
    """The training sentences, from pairs of a clip's name and a caption."""
    table = pd.DataFrame(list(pairs), columns=["clip", "caption"], dtype="str")
    return table.assign(words=table["caption"].map(tokenize))


def lists_for(captions, table, graded=False):
    return lists_of_captions(captions, table, triplets_of(table, graded))


def training_set(clips, owners, captions, members, distances):
    """Each caption's list is a row of `members`, which index `captions`, with -1 for padding."""
    from lstm_ls.training.dataset import TrainingSet

    table = captions_table(zip(map(str, owners), captions, strict=True))
    rows = [
        RankedSentence(str(owner), captions[member], -distance, caption)
        for owner, caption, *listed in zip(owners, captions, members, distances, strict=True)
        for member, distance in zip(*listed, strict=True)
        if member >= 0
    ]
    names = list(map(str, range(len(clips))))
    return TrainingSet.of(clips, names, table, lists_for(table, lists_table(rows, "test")))
