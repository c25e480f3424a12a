"""python -m benchmarks.quality.absent --msvd FOLDER --msrvtt FOLDER --scratch FOLDER

How often search calls an absent thing absent, and a present one present, by the pictures alone. Each split
of each data set is one collection. The MSR-VTT folder has clips/<clip>.mp4, and captions.csv with `clip`,
`split` and `caption`.

A clip shows a noun if a third of its captions have it. A noun is absent from a collection if none of its
captions has it. A sentence is a caption that names what its clip shows most surely, and it is absent from
another collection if that noun is.
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.quality.clips import Clip, clips_of
from benchmarks.quality.nouns import PERSONS, nouns_of, unsupported
from lstm_ls.collection import relevance
from lstm_ls.collection.vectors import picture_vector
from lstm_ls.config.load import load_config
from lstm_ls.features.extractors import load_extractor
from lstm_ls.features.pinning import describe
from lstm_ls.features.query_encoder import QueryEncoder
from lstm_ls.storage.cache import Cache
from lstm_ls.storage.digests import digest
from lstm_ls.video.clips import lasting_decoder
from lstm_ls.video.requests import Span

QUERIES = 40  # of each kind, for each collection
RANDOM_LETTERS = "asdfgh qwertz xkcdvb zzzzzz blorptang jjkkll mnbvcx fnordle wxyzq hgfdsa".split()  # noqa: SIM905
GERMAN = {  # translated by a model
    **{"dog": "hund", "cat": "katze", "horse": "pferd", "monkey": "affe", "fish": "fisch", "bird": "vogel"},
    **{"car": "auto", "motorcycle": "motorrad", "bicycle": "fahrrad", "airplane": "flugzeug", "boat": "boot"},
    **{"guitar": "gitarre", "piano": "klavier", "onion": "zwiebel", "potato": "kartoffel", "egg": "ei"},
    **{"meat": "fleisch", "water": "wasser", "knife": "messer", "bowl": "schüssel", "stage": "bühne"},
    **{"kitchen": "küche", "road": "straße", "gun": "pistole", "bread": "brot", "rabbit": "kaninchen"},
}


class Encoder:
    """The search's backbone. What it computes is kept in `scratch`."""

    def __init__(self, scratch: Path) -> None:
        self.scratch, self.spec = scratch, describe(load_config({}).search.features)

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        encoder = QueryEncoder.open(self.spec)
        assert encoder
        cache = Cache(self.scratch, "queries", self.spec.sha256)
        found = cache.get_or_compute(texts, lambda new: (encoder([one.lower()])[0].tolist() for one in new))
        return np.array([found[text] for text in texts])

    def picture(self, clip: Clip) -> np.ndarray:
        if not (file := self.scratch / "features" / f"{clip.name}.npy").exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            request = "decode", Span(clip.path), self.spec.sampling, self.spec.geometry
            np.save(file, self._extractor(lasting_decoder(600).ask(*request).pixels))
        return picture_vector(np.load(file))

    @cached_property
    def _extractor(self) -> Callable[[np.ndarray], np.ndarray]:
        return load_extractor(self.spec, None, "cpu", ())


def collections(msvd: Path, msrvtt: Path) -> dict[str, list[Clip]]:
    found = {f"MSVD {split}": clips_of(msvd, split) for split in ("train", "test")}
    table = pd.read_csv(msrvtt / "captions.csv")
    for split in ("train", "test"):
        found[f"MSR-VTT {split}"] = [
            Clip(str(name), msrvtt / f"clips/{name}.mp4", list(captions))
            for name, captions in table[table["split"] == split].groupby("clip")["caption"]
        ]
    return found


def shown(clip: Clip) -> list[str]:
    """Return the nouns that a clip shows, the surest first, without the words for people."""
    captions = clip.captions[:20]
    counts = Counter(noun for caption in captions for noun in nouns_of(caption) if noun not in PERSONS)
    return [noun for noun, count in counts.most_common() if 3 * count >= len(captions)]


def queries(name: str, sets: dict[str, list[Clip]], nouns: dict[str, list[str]]) -> dict[str, list[str]]:
    """Return a collection's queries by kind. Those for a training split come from training clips alone."""
    split = name.split()[-1]
    pool = [clip for other, clips in sets.items() if other.endswith(split) for clip in clips]
    references = (caption for clip in sets[name] for caption in clip.captions)
    absent = set(unsupported({noun for clip in pool for noun in nouns[clip.name]}, references))

    def sentences(clips: Iterable[Clip]) -> Iterator[str]:
        for clip in clips:
            for noun in nouns[clip.name][:1]:
                yield next(caption for caption in clip.captions if noun in nouns_of(caption))

    kinds = {
        "present nouns": {noun for clip in sets[name] for noun in nouns[clip.name]},
        "absent nouns": absent,
        "present sentences": set(sentences(sets[name])),
        "absent sentences": set(sentences(one for one in pool if absent & set(nouns[one.name][:1]))),
        "absent nonsense": set(RANDOM_LETTERS[split == "test" :: 2]),
    }
    return {kind: sorted(texts, key=digest)[:QUERIES] for kind, texts in kinds.items()}


def measure(msvd: Path, msrvtt: Path, scratch: Path) -> Iterator[dict[str, object]]:
    """Yield, for each collection, how many queries of each kind get the right answer."""
    sets, encoder = collections(msvd, msrvtt), Encoder(scratch)
    nouns = {clip.name: shown(clip) for clips in sets.values() for clip in clips}
    (nonsense,) = encoder.texts([relevance.NONSENSE])
    for name, clips in sets.items():
        pictures, figures = np.stack([encoder.picture(clip) for clip in clips]), dict[str, object]()
        for kind, texts in queries(name, sets, nouns).items():
            right = sum(
                kind.startswith("present")
                == (
                    (pictures @ one).max() >= relevance.GOOD_TEXT and not relevance.is_nonsense(one, nonsense)
                )
                for one in encoder.texts(texts)
            )
            figures[kind] = f"{right} of {len(texts)}"
        english = [noun for noun in GERMAN if any(noun in nouns[clip.name] for clip in clips)]
        for language, texts in {"English": english, "German": [GERMAN[noun] for noun in english]}.items():
            firsts = (encoder.texts(texts) @ pictures.T).argmax(1)
            right = sum(
                not unsupported([noun], clips[n].captions) for noun, n in zip(english, firsts, strict=True)
            )
            figures[f"first hit names the noun, in {language}"] = f"{right} of {len(texts)}"
        yield {"collection": name, "clips": len(clips)} | figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    for option in ("--msvd", "--msrvtt", "--scratch"):
        parser.add_argument(option, type=Path, required=True)
    for found in measure(**{name: path.absolute() for name, path in vars(parser.parse_args()).items()}):
        print(json.dumps(found), flush=True)
