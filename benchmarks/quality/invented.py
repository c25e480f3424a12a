"""How often captions name objects that no reference supports, after CHAIR (Rohrbach et al., 2018).

    python -m benchmarks.quality.invented FIRST.json OTHER.json --references captions.csv
    python -m benchmarks.quality.invented FIRST.json OTHER.json --dataset msvd --configfile mine.yaml

It prints a line of JSON for each file of predictions, on the clips that all of them have. The rates are
percentages: of the nouns that are invented, and of the captions with an invented noun. A `difference` from
the first file is followed by the ends of its paired 95% interval over source videos. The nouns and their
support come from the texts alone: nouns.py has the rules.

References leave out much that is in a clip, so the rates overstate the errors, and a longer caption's most.
"""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.quality.nouns import nouns_of, unsupported
from lstm_ls.config.datasets import Dataset
from lstm_ls.config.files import read_yaml
from lstm_ls.config.load import dataset_settings, load_config
from lstm_ls.config.sections import unknown
from lstm_ls.data.formats.document import Options
from lstm_ls.data.read import read_catalog
from lstm_ls.data.tokens import tokenize
from lstm_ls.runtime.errors import UserError, plain_errors
from lstm_ls.scoring.matching import pair_with
from lstm_ls.scoring.statistics import FEWEST_SOURCES, RESAMPLES, ClipScores, intervals

COMMONEST = 10  # invented nouns that are shown


@dataclass(frozen=True)
class Rates(ClipScores):
    """The two rates, as `intervals` takes them. A clip's `parts` count its nouns, and the invented ones."""

    videos: Sequence[str] = ()  # each clip's source, which a caption file may give where its name does not

    @cached_property
    def sources(self) -> np.ndarray:
        return np.unique(self.videos, return_inverse=True)[1]

    @cached_property
    def resampled(self) -> dict[str, np.ndarray]:
        count = len(set(self.videos))
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        weights = np.vstack([np.ones(count), draws])[:, self.sources].T  # (clips, samples)
        nouns, invented = self.parts[..., 0], self.parts[..., 1]
        return {
            "invented nouns": 100 * (invented @ weights) / np.maximum(nouns @ weights, 1),
            "captions with one": 100 * ((invented > 0) @ weights) / weights.sum(0),
        }


def measure(dataset: Dataset, files: Sequence[Path]) -> Iterator[dict[str, Any]]:
    """Yield the figures of each file of predictions."""
    catalog = read_catalog(dataset)
    for note in catalog.notes:
        print(f"Note: {note}", file=sys.stderr)
    references = {str(clip): list(some) for clip, some in catalog.captions.groupby("clip")["caption"]}
    runs = [_predictions(file, references) for file in files]
    clips = sorted(set(references).intersection(*runs))
    videos = list(catalog.clips.set_index("clip").loc[clips, "source"])
    if len(set(videos)) < FEWEST_SOURCES:
        raise UserError(
            f"The clips that every file has are from {len(set(videos))} source videos, and an interval needs "
            f"{FEWEST_SOURCES}. Take predictions of one split."
        )
    first = None
    for file, captions in zip(files, runs, strict=True):
        nouns = {clip: nouns_of(captions[clip]) for clip in clips}
        invented = {clip: unsupported(nouns[clip], references[clip]) for clip in clips}
        counts = [[len(nouns[clip]), len(invented[clip])] for clip in clips]
        rates = Rates(clips, np.array([counts]), videos=videos)
        figures: dict[str, Any] = {"predictions": str(file), "clips": len(clips), "sources": len(set(videos))}
        figures |= {name: round(one.value, 2) for name, one in intervals(rates).items()}
        figures["words a caption"] = round(fmean(len(tokenize(captions[clip])) for clip in clips), 2)
        figures["nouns a caption"] = round(fmean(map(len, nouns.values())), 2)
        if first:
            differences = intervals(rates, first).items()
            figures["difference"] = {name: np.round(one, 2).tolist() for name, one in differences}
        commonest = Counter(noun for some in invented.values() for noun in some).most_common(COMMONEST)
        yield figures | {"commonest": dict(commonest)}
        first = first or rates


def _predictions(file: Path, references: Mapping[str, Sequence[str]]) -> dict[str, str]:
    found = pair_with(file, references, None, Options(side="predictions"), check_language=False)
    for note in found.notes:
        print(f"{file}: {note}", file=sys.stderr)
    return found.predictions


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("predictions", type=Path, nargs="+", help="the first is the control")
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("--references", type=Path, metavar="CAPTIONS", help="a caption file")
    given.add_argument("--dataset", metavar="NAME", help="a data set of the settings")
    parser.add_argument("--configfile", type=Path, help="your settings, for --dataset")
    arguments = parser.parse_args(words)
    if arguments.references:
        dataset = dataset_settings(captions=arguments.references)
    else:
        datasets = load_config(read_yaml(arguments.configfile) if arguments.configfile else {}).datasets
        if arguments.dataset not in datasets:
            raise UserError(unknown("data set", arguments.dataset, datasets))
        dataset = datasets[arguments.dataset]
    for figures in measure(dataset, arguments.predictions):
        print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    with plain_errors():
        main()
