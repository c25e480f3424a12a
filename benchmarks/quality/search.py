"""Text-to-clip recall on the test clips, with the weights chosen on as many training clips."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import apart
from benchmarks.quality.clips import UNCUT, Clip, clips_of, link, run
from lstm_ls.collection.search import RECORD, ScoreWeights, word_scores
from lstm_ls.collection.table import Scene, open_table
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.storage.documents import read_document

QUERIES = 3  # of each clip: its first captions
WEIGHTS = (0, 0.01, 0.02, 0.03, 0.05, 0.08, 0.12)


def measure(msvd: Path, scratch: Path) -> Iterator[dict[str, Any]]:
    test = clips_of(msvd, "test")
    for split, clips in (("train", clips_of(msvd, "train")[: len(test)]), ("test", test)):
        link((project := scratch / f"search-{split}") / "videos", clips)
        run(project, UNCUT | {"datasets": {"custom": {"videos": "videos", "scenes": True, "search": True}}})
        recall = recalls(project, clips, lambda clip, scene: scene.video == clip.path.name)
        tried = {f"captions at {weight}": ScoreWeights(caption=weight) for weight in WEIGHTS}
        chosen = {
            "picture": ScoreWeights(caption=0),
            "captions": ScoreWeights(picture=0),
            "both": ScoreWeights(),
        }
        variants = tried if split == "train" else chosen
        yield {"split": split, "clips": len(clips)} | {
            name: recall(weights) for name, weights in variants.items()
        }


def recalls(
    project: Path, clips: Sequence[Clip], is_right: Callable[[Clip, Scene], bool]
) -> Callable[[ScoreWeights], dict[str, float]]:
    """Return a function from weights to the recall of `lstm-ls search`. Ties are broken at random."""
    from lstm_ls.collection.nearest import cosines

    asked = [(clip, text) for clip in clips for text in clip.captions[:QUERIES]]
    vectors = apart(_embedded, project, [text.lower() for _, text in asked])
    with open_table(project / "results/custom/scenes.sqlite") as table:
        scenes = [scene for scene in table.all() if scene.key]
        words = [word_scores(table, [], text, ScoreWeights(caption=1)) for _, text in asked]
    pictures = [cosines(project / "results/custom/index", vector, len(scenes), []) for vector in vectors]
    by_picture, by_words = (
        np.array([[one[s.vector_id or 0] for s in scenes] for one in part]) for part in (pictures, words)
    )
    right = np.array([[is_right(clip, scene) for scene in scenes] for clip, _ in asked])
    noise = 1e-9 * np.random.default_rng(0).random(right.shape)

    def recall(weights: ScoreWeights) -> dict[str, float]:
        order = np.argsort(noise - weights.picture * by_picture - weights.caption * by_words)
        hits = np.take_along_axis(right, order, 1)
        return {f"at {top}": round(100 * hits[:, :top].any(1).mean(), 1) for top in (1, 5)}

    return recall


def _embedded(project: Path, texts: list[str]) -> np.ndarray:
    from lstm_ls.features.text_encoder import TextEncoder
    from lstm_ls.runtime.devices import choose_device

    backbone = read_document(project / "results/custom/index" / RECORD, "index")["backbone"]
    cache = project.with_name("cache")
    return TextEncoder(BackboneSpec.model_validate(backbone), choose_device("auto"), cache_dir=cache)(texts)
