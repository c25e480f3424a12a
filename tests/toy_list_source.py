"""A whole source of ranked lists in one file. Of a clip's captions, it prefers the longer."""

from lstm_ls.lists.table import RankedSentence


def longest_first(inputs):
    for clip, caption, words in inputs.captions[["clip", "caption", "words"]].itertuples(index=False):
        yield RankedSentence(clip, caption, score=len(words))
