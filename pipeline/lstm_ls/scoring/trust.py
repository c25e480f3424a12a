"""When a score is not to be trusted. Each warning is a sentence or two, with the remedy if there is one."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lstm_ls.data.language import WordCounts
from lstm_ls.data.tokens import has_words, join, tokenize

FEW_CLIPS = 50
STOCK_CAPTIONS, STOCK_REPEATS = 5, 3  # a collapsed model has so few captions, and gives each so often
UNFINISHED_SHARE = 0.2
# A word cannot end a sentence, if the references use it so often and so few of those uses are last.
OPEN_USES, OPEN_ENDINGS = 20, 0.01
ONE_SEED = (
    "One seed was trained, so it is not known how much another training would differ. "
    "Set seeds to [0, 1, 2] before you claim a difference."
)

Words = tuple[str, ...]


def caption_warnings(
    predictions: Mapping[str, str], references: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    """Yield warnings of collapsed, unfinished and foreign captions. The references show what is usual."""
    predicted = {clip: tuple(tokenize(caption)) for clip, caption in predictions.items()}
    wanted = {clip: [tuple(tokenize(caption)) for caption in references[clip]] for clip in predicted}
    yield from _collapsed(predicted, wanted)
    yield from _unfinished(list(predicted.values()), [words for group in wanted.values() for words in group])
    if mismatch := language_mismatch(predictions, references):
        yield f"The captions seem to be in another language than the references: {mismatch}."


def language_mismatch(predictions: Mapping[str, str], references: Mapping[str, Sequence[str]]) -> str | None:
    """Return an example, if the predictions share almost no script or words with their references."""
    wanted = WordCounts.of(caption for clip in predictions for caption in references[clip])
    if not WordCounts.of(predictions.values()).is_foreign_to(wanted):
        return None
    clip = next(clip for clip, caption in predictions.items() if has_words(caption))
    ours, theirs = (_quoted(tuple(tokenize(text))) for text in (predictions[clip], references[clip][0]))
    return f"they share almost no words, and {clip} has the caption {ours} but the reference {theirs}"


def seed_warnings(
    by_seed: Mapping[int, Mapping[str, str]], references: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    """Yield the `caption_warnings` of several seeds, with each fault once however many seeds have it."""
    faults: dict[str, dict[int, str]] = {}
    for seed, predictions in by_seed.items():
        for text in caption_warnings(predictions, references):
            fault, _, detail = text.partition(": ")
            faults.setdefault(fault, {})[seed] = detail
    for fault, details in faults.items():
        first, detail = next(iter(details.items()))
        if len(details) > 1:
            yield f"{fault} with {len(details)} of {len(by_seed)} seeds. With seed {first}, {detail}"
        else:
            yield f"{fault} with seed {first}: {detail}" if len(by_seed) > 1 else f"{fault}: {detail}"


def score_warnings(scores: Mapping[str, Any], *, is_trained: bool) -> Iterator[str]:
    """Yield warnings of a scores.json: no gain on the baseline, few clips, no test clips, or one seed."""
    clips, split = scores["clips"], scores["split"]
    cider, constant = scores["scores"]["cider"], scores["reference"]["constant"]["scores"]["cider"]
    if cider <= constant and constant > 0:
        yield (
            f"The model is no better than giving every clip the same caption: its CIDEr is {cider:.1f}, "
            f"against {constant:.1f}."
        )
    if clips < FEW_CLIPS:
        yield (
            f"Too few clips were scored: {clips}. With fewer than {FEW_CLIPS}, the choice of clips affects a "
            "score more than most changes to a model do."
        )
    if is_trained and split != "test":
        used = "train the model" if split == "train" else "choose the best epoch"
        yield f"These are the {split} clips. They were used to {used}, so the scores are too optimistic."
    if is_trained and len(scores["seeds"]) == 1:
        yield ONE_SEED


def _collapsed(predicted: Mapping[str, Words], wanted: Mapping[str, Sequence[Words]]) -> Iterator[str]:
    """Yield a warning if most clips get one of a few captions. One that is its clip's reference is exempt."""
    counts = Counter(predicted.values())
    stock = {words: n for words, n in counts.most_common(STOCK_CAPTIONS) if n >= STOCK_REPEATS}
    generic = sum(words in stock and words not in wanted[clip] for clip, words in predicted.items())
    if 2 * generic > len(predicted):
        first = _quoted(next(iter(stock)))
        what = first if len(stock) == 1 else f"one of {len(stock)} captions, most often {first}"
        yield (
            f"The captions have collapsed: {sum(stock.values()):,} of {len(predicted):,} clips get {what}. "
            "The features may not show how the clips differ. If they differ in motion or in the order of "
            "events, use the experiment tuned or best, with ten clips or more of each kind, from at least "
            "three source videos."
        )


def _unfinished(predicted: Sequence[Words], wanted: Sequence[Words]) -> Iterator[str]:
    uses = Counter(word for words in wanted for word in words)
    endings = Counter(words[-1] for words in wanted if words)
    open_words = {word for word, n in uses.items() if n >= OPEN_USES and endings[word] < OPEN_ENDINGS * n}
    cut = Counter(words for words in predicted if not words or words[-1] in open_words)
    if cut.total() > UNFINISHED_SHARE * len(predicted):
        yield (
            f"The captions look cut off: {cut.total():,} of {len(predicted):,} seem to end mid-sentence, "
            f"such as {_quoted(cut.most_common(1)[0][0])}."
        )


def _quoted(words: Words) -> str:
    text = join(words) if len(words) <= 12 else f"{join(words[:6])} ... {join(words[-4:])}"
    return f"“{text}”" if words else "an empty caption"
