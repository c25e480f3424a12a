"""CIDEr on captions that are already tokens: what training watches after every epoch."""

from collections.abc import Mapping, Sequence

from pycocoevalcap.cider.cider import Cider


def cider(
    predictions: Mapping[str, Sequence[str]], references: Mapping[str, Sequence[Sequence[str]]]
) -> float:
    """CIDEr-D in percent. Only the predicted clips' references count, also for the n-grams' weights."""
    # pycocoevalcap fails where there is not a single word to weigh.
    if not any(any(references[clip]) for clip in predictions):
        return 0.0
    mean, _ = Cider().compute_score(
        {clip: [" ".join(words) for words in references[clip]] or [""] for clip in predictions},
        {clip: [" ".join(words)] for clip, words in predictions.items()},
    )
    return 100 * float(mean)
