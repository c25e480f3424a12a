"""Choosing the clips that the report shows."""

from collections.abc import Iterator
from itertools import combinations
from statistics import fmean

from lstm_ls.report.comparison import Comparison

GALLERY_CLIPS = 1000
FEWEST_EXTREMES = 12  # a page of the gallery


def gallery_clips(comparison: Comparison) -> list[str]:
    """Return the clips to show, by their mean CIDEr over the systems, worst first.

    Of too many, those at both ends of every order that the gallery offers are kept, and the others are
    thinned out evenly.
    """
    systems = comparison.systems
    means = {
        clip: fmean(system.ciders[clip] for system in systems if clip in system.ciders)
        for clip in {clip for system in systems for clip in system.ciders}
    }
    order = sorted(means, key=lambda clip: (means[clip], clip))
    depth, kept = extremes(comparison), set[str]()
    for values in _orders(comparison):
        ranked = sorted((clip for clip in order if clip in values), key=values.__getitem__)
        kept.update(ranked[:depth], ranked[-depth:])
    others = [clip for clip in order if clip not in kept]
    count = min(len(others), GALLERY_CLIPS - len(kept))
    kept.update(others[place * len(others) // count] for place in range(count))
    return [clip for clip in order if clip in kept]


def extremes(comparison: Comparison) -> int:
    """Return how many clips are kept at each end of each order. Together they fill half of the gallery."""
    ends = len(comparison.systems) * (len(comparison.systems) + 1)  # two for each system and each pair
    return max(FEWEST_EXTREMES, GALLERY_CLIPS // 2 // ends)


def _orders(comparison: Comparison) -> Iterator[dict[str, float]]:
    """Yield each system's CIDEr by clip, then each pair's difference."""
    ciders = [system.ciders for system in comparison.systems]
    yield from ciders
    for ours, theirs in combinations(ciders, 2):
        yield {clip: cider - theirs[clip] for clip, cider in ours.items() if clip in theirs}
