"""Several systems' captions, scored on the clips that all of them have, and compared with the first's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.scoring.metrics import score
from lstm_ls.scoring.statistics import CIDER, ClipScores, covers_seeds, intervals
from lstm_ls.scoring.trust import FEW_CLIPS, caption_warnings


@dataclass(frozen=True)
class Side:
    name: str
    seeds: Sequence[Mapping[str, str]]  # each one's captions, by clip
    best: int = 0  # the position of the seed whose captions are shown
    is_trained: bool = True  # or else every seed would write the same


def compare(
    sides: Sequence[Side],
    references: Mapping[str, Sequence[str]],
    *,
    meteor: bool,
    top: int,
    comparisons: int = 1,
) -> dict[str, Any]:
    """Return each side's scores and its differences from the first, with the `top` clips that differ most.

    All are scored anew, since CIDEr's weights depend on the set of clips.
    """
    clips = sorted(set(references).intersection(*(seed for side in sides for seed in side.seeds)))
    if not clips:
        examples = [f"{side.name} has clips like '{next(iter(side.seeds[0]))}'" for side in sides]
        raise UserError(
            f"The runs or files have no clip in common, so they cannot be compared:\n{listing(examples)}\n"
            "Compare results on the same split. `lstm-ls runs` shows each run's split."
        )
    sets = [{clip: seed[clip] for clip in clips} for side in sides for seed in side.seeds]
    scored = score(sets, references, meteor=meteor)
    totals, parts = iter(scored.scores), iter(scored.parts)
    by_clip = [
        ClipScores(clips, np.stack([next(parts) for _ in side.seeds]), side.is_trained) for side in sides
    ]
    systems: list[dict[str, Any]] = []
    for side, own in zip(sides, by_clip, strict=True):
        seeds = [next(totals) for _ in side.seeds]
        means = {metric: fmean(seed[metric] for seed in seeds) for metric in seeds[0]}
        systems.append({"name": side.name, "seeds": len(seeds), "scores": means})
        if len(systems) > 1:
            found = intervals(own, by_clip[0])
            systems[-1]["covers_seeds"] = covers_seeds(own, by_clip[0])
            systems[-1]["differences"] = {
                metric: found[metric]._asdict() if metric in found else {"value": mean - first}
                for (metric, mean), first in zip(means.items(), systems[0]["scores"].values(), strict=True)
            }
            systems[-1]["widened"] = intervals(own, by_clip[0], comparisons)
            systems[-1]["clips"] = _most_different((sides[0], side), (by_clip[0], own), references)[:top]
    return {
        "clips": len(clips),
        "comparisons": comparisons,
        "systems": systems,
        "warnings": list(dict.fromkeys(_warnings(sides, clips, references))),
        "notes": list(scored.notes),
    }


def _most_different(
    pair: tuple[Side, Side], scores: tuple[ClipScores, ClipScores], references: Mapping[str, Sequence[str]]
) -> list[dict[str, Any]]:
    ciders = np.array([own.parts[side.best, :, CIDER] for side, own in zip(pair, scores, strict=True)]).T
    found = [
        {
            "clip": clip,
            "captions": [side.seeds[side.best][clip] for side in pair],
            "cider": both,
            "reference": references[clip][0],
        }
        for clip, both in zip(scores[0].clips, ciders.tolist(), strict=True)
        if both[0] != both[1]
    ]
    return sorted(found, key=lambda one: -abs(one["cider"][1] - one["cider"][0]))


def _warnings(
    sides: Sequence[Side], clips: Sequence[str], references: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    count = len(clips)
    for side in sides:
        by_seed = (list(caption_warnings({one: own[one] for one in clips}, references)) for own in side.seeds)
        if warned := list(filter(None, by_seed)):
            seeds = f", in {len(warned)} of {len(side.seeds)} seeds" * (len(side.seeds) > 1)
            yield from (f"{side.name}{seeds}: {text}" for text in max(warned, key=len))
    if more := [f"{side.name} has {len(side.seeds[0]):,}" for side in sides if len(side.seeds[0]) > count]:
        yield (
            f"Only the {count:,} clips that all the runs or files share are compared; {', '.join(more)}. "
            "These scores are not those of the whole sets."
        )
    if single := list(dict.fromkeys(side.name for side in sides if side.is_trained and len(side.seeds) == 1)):
        yield (
            f"There is a single seed of {' and of '.join(single)}, so the variation between training runs "
            "is not measured. If the other side of a comparison has several seeds, the interval uses their "
            "variation. Otherwise it compares only these captions, and not the settings that made them."
        )
    if count < FEW_CLIPS:
        yield f"Too few clips are compared: {count}. Below {FEW_CLIPS}, only large differences can be shown."
