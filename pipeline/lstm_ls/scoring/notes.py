"""What a reader should know before comparing scores."""

from collections.abc import Mapping, Sequence

import regex

from lstm_ls.data.tokens import has_unspaced, has_words

_NOT_LATIN = regex.compile(r"(?V1)[\p{L}--\p{Latin}--\p{Common}]")
# A stray foreign name among English captions calls for no note.
_NOTABLE_SHARE = 0.05


def score_notes(
    predictions: Sequence[Mapping[str, str]], references: Mapping[str, Sequence[str]], *, meteor: bool
) -> tuple[str, ...]:
    captions = [caption for group in references.values() for caption in group]
    notable = _NOTABLE_SHARE * len(captions)
    notes = []
    if not meteor:
        notes.append(
            "METEOR is left out, and a Python tokenizer stands in for the PTB one: "
            "the scores of punctuated captions can differ slightly from pycocoevalcap's."
        )
    elif sum(bool(_NOT_LATIN.search(caption)) for caption in captions) > notable:
        notes.append(
            "METEOR is meant for English only. These references use another script, "
            "in which it matches only identical words."
        )
    else:
        notes.append("METEOR is meant for English only: its stems, synonyms and paraphrases are English.")
    if sum(map(has_unspaced, captions)) > notable:
        notes.append(
            "Scripts without spaces are scored by character or letter cluster, "
            "so these scores do not compare with scores by word."
        )
    if any(len(group) == 1 for group in predictions):
        notes.append("CIDEr is 0 for a single clip, because it weighs n-grams by their rarity among clips.")
    if empty := sum(not has_words(caption) for group in predictions for caption in group.values()):
        notes.append(
            f"Predictions without a word, which match nothing: {empty} of {sum(map(len, predictions))}."
        )
    if wordless := sum(not has_words(caption) for caption in captions):
        notes.append(f"References without a word, which were left out: {wordless} of {len(captions)}.")
    return tuple(notes)
