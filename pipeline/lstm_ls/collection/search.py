"""Finding scenes for a text, by their pictures, captions and speech, or for a picture or another scene."""

import atexit
import json
import math
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from lstm_ls.collection import relevance
from lstm_ls.collection.camera_query import split_camera
from lstm_ls.collection.decisions import Decision
from lstm_ls.collection.duplicates import without_copies
from lstm_ls.collection.photos import as_frames
from lstm_ls.collection.table import REJECTED, WORDS, Scene, Table, plain_words, reviewed
from lstm_ls.collection.vectors import picture_vector
from lstm_ls.data.tokens import has_words, tokenize
from lstm_ls.features.extractors import load_extractor
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.documents import read_document

INDEX, RECORD = "index", "index.json"
QUERY_CHARACTERS, MOST_RESULTS = 1000, 10_000
MOST_MATCHES = 20_000  # scenes; a word that more of them have tells little, and costs time
_FAISS_LOCK = threading.Lock()  # the review page searches from several threads


class ScoreWeights(NamedTuple):
    """The weights of a score's terms: the picture's cosine, and the squared share of the query in a text."""

    picture: float = 1.0
    caption: float = 0.02  # a model's; chosen on training clips
    people: float = 0.15  # their captions and speech: about a good cosine, so that their words are found


class Hit(NamedTuple):
    scene: Scene
    score: float
    is_good: bool = True  # the good hits come first; the others are only the nearest scenes


Query = str | Image.Image | Scene


def check_query(query: str) -> str:
    if len(query) > QUERY_CHARACTERS:
        raise UserError(f"The query has {len(query):,} characters; the limit is {QUERY_CHARACTERS:,}.")
    if not any(map(str.isalnum, query)):
        raise UserError('The query has no words. Say what to look for, as in "a dog on a beach".')
    return " ".join(query.encode(errors="replace").decode().split())


class Index:
    """A collection's search index. It loads each encoder when a query first needs it."""

    def __init__(self, folder: Path, device: str) -> None:
        _faiss_process()  # it starts while an encoder loads
        self.folder, self._device = folder, device
        self.backbone = BackboneSpec.model_validate(read_document(folder / RECORD, "index")["backbone"])
        self.is_calibrated = self.backbone.sha256 == relevance.CALIBRATED  # if not, every hit counts as good

    def search(
        self,
        table: Table,
        decisions: Mapping[str, Decision],
        query: Query,
        top: int,
        among: Set[int] | None = None,
    ) -> list[Hit]:
        """Return the best scenes for a text, a picture or a scene, with one of each set of copies.

        A text that names a camera movement finds only the scenes that have it. A scene finds itself first.
        """
        text, least = "", relevance.GOOD_PICTURE
        vector: np.ndarray | int
        if isinstance(query, str):
            text, least, (camera, rest) = query, relevance.GOOD_TEXT, split_camera(query)
            if camera and (filmed := table.ids_with_camera(camera)) is not None:
                among = filmed if among is None else filmed & among
                text, least = (rest, least) if has_words(rest) else (query, -math.inf)
            (vector,) = self.text_encoder([text.lower()])  # it was trained on lower case
            if self.is_calibrated and relevance.is_nonsense(vector, self._nonsense):
                least = max(least, ScoreWeights().people)  # unless it is a word that people wrote or said
        elif isinstance(query, Scene):
            vector = query.vector_id or 0
        else:
            vector = picture_vector(self._image_encoder(as_frames(query, self.backbone.geometry)))
        hits = top_scenes(self.folder, table, decisions, text, vector, top, ScoreWeights(), among)
        return [hit._replace(is_good=hit.score >= least or not self.is_calibrated) for hit in hits]

    def title_cards(self, scenes: Iterable[Scene]) -> set[Scene]:
        """Return those of the scenes that are title cards, credits or slides."""
        if not self.is_calibrated:
            raise UserError("--skip text works only with the default search.features, siglip2.")
        ids = {scene: scene.vector_id or 0 for scene in scenes}
        margins = _cosines(self.folder, self._card_direction, 1, list(ids.values()))
        return {scene for scene, number in ids.items() if margins.get(number, 0) >= relevance.CARD_MARGIN}

    def shows_title_card(self, pixels: np.ndarray) -> bool:
        """Return whether frames that were sampled for `backbone` are what `title_cards` looks for."""
        return bool(
            picture_vector(self._image_encoder(pixels)) @ self._card_direction >= relevance.CARD_MARGIN
        )

    @cached_property
    def _card_direction(self) -> np.ndarray:
        return relevance.card_direction(self.text_encoder)

    @cached_property
    def text_encoder(self) -> Callable[[Sequence[str]], np.ndarray]:
        from lstm_ls.features.query_encoder import QueryEncoder

        without_torch = QueryEncoder.open(self.backbone)
        return without_torch or _torch_text_encoder(self.backbone, self._device)

    @cached_property
    def _image_encoder(self) -> Callable[[np.ndarray], np.ndarray]:
        return load_extractor(self.backbone, None, self._device, ())

    @cached_property
    def _nonsense(self) -> np.ndarray:
        return np.ravel(self.text_encoder([relevance.NONSENSE]))


def top_scenes(
    folder: Path,
    table: Table,
    decisions: Mapping[str, Decision],
    query: str,
    vector: np.ndarray | int,
    top: int,
    weights: ScoreWeights,
    among: Set[int] | None = None,
) -> list[Hit]:
    """Return the `top` scenes, without copies: of all scenes, or of the vector ids `among`.

    `vector` is the query's, or the id of a stored one. Only the nearest pictures and the scenes with matching
    words are scored, since no other can win.
    """
    decided = [scene.decided(decisions) for scene in table.with_scene_ids(decisions)]
    by_words = dict(word_scores(table, decided, query, weights).most_common(MOST_MATCHES))
    count = 2 * top + sum(scene.by == REJECTED for scene in decided)
    while True:
        by_picture = _cosines(folder, vector, count, list(by_words if among is None else among))
        ids = (*by_picture, *by_words) if among is None else among
        scores = Counter({n: weights.picture * by_picture.get(n, 0) + by_words.get(n, 0) for n in ids})
        best = dict(scores.most_common(count))
        scenes = reviewed(table.with_vector_ids(best), decisions)
        scenes.sort(key=lambda scene: (-best[scene.vector_id or 0], scene.duplicate_of is not None))
        if len(scenes := without_copies(scenes)) >= top or len(best) < count:
            return [Hit(scene, best[scene.vector_id or 0]) for scene in scenes[:top]]
        count *= 4  # most were copies


def word_scores(table: Table, decided: Sequence[Scene], query: str, weights: ScoreWeights) -> Counter[int]:
    """Return, by vector id, how well each scene's caption and speech match the query.

    A word weighs more, the fewer scenes have it. Its endings and accents do not matter.
    """
    ask, people = table.database.execute, {scene.vector_id: plain_words(scene.caption) for scene in decided}
    ask("DROP TABLE IF EXISTS temp.people")
    ask(f"CREATE VIRTUAL TABLE temp.people USING {WORDS}")
    table.database.executemany("INSERT INTO people (rowid, person) VALUES (?, ?)", people.items())

    def having(name: str, column: str, word: str) -> set[int]:
        phrase = '{} : "{}"'.format(column, word.replace('"', '""'))
        return {n for (n,) in ask(f"SELECT rowid FROM {name}(?) LIMIT ?", (phrase, MOST_MATCHES + 1))}

    total, written, said = 0.0, Counter[int](), Counter[int]()
    for word in sorted(set(tokenize(query))):
        model, given, speech = (having("words", column, word) for column in ("model", "person", "speech"))
        if max(len(model), len(given), len(speech)) <= MOST_MATCHES:
            model -= people.keys()
            theirs = given - people.keys() | having("people", "person", word) | speech
            total += (weight := math.log(1 + table.facts["count"] / (len(model | theirs) + 1)))
            written.update(dict.fromkeys(model, weight))
            said.update(dict.fromkeys(theirs, weight))
    table.database.rollback()
    return Counter(
        {
            number: weights.caption * (written[number] / total) ** 2
            + weights.people * (said[number] / total) ** 2
            for number in (*written, *said)
        }
    )


def _torch_text_encoder(backbone: BackboneSpec, device: str) -> Callable[[Sequence[str]], np.ndarray]:
    from lstm_ls.features.text_encoder import TextEncoder
    from lstm_ls.runtime.devices import choose_device

    return TextEncoder(backbone, choose_device(device))


@cache
def _faiss_process() -> "subprocess.Popen[str]":
    """Return the subprocess that answers all queries. It ends with its input, and so with this process."""
    command, pipe = [sys.executable, "-P", "-m", "lstm_ls.collection.nearest"], subprocess.PIPE
    program = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)
    atexit.register(program.kill)
    return program


def _cosines(folder: Path, vector: np.ndarray | int, top: int, also: list[int]) -> dict[int, float]:
    query = vector if isinstance(vector, int) else vector.tolist()
    with _FAISS_LOCK:
        program = _faiss_process()
        assert program.stdin and program.stdout and program.stderr
        with suppress(BrokenPipeError):
            print(json.dumps([str(folder.absolute()), query, top, also]), file=program.stdin)
            program.stdin.flush()
        if (answer := program.stdout.readline()).endswith("\n"):
            return dict(json.loads(answer))
        _faiss_process.cache_clear()
        raise UserError(
            program.stderr.read().strip().removeprefix("Error: ")
            or f"The search process (FAISS) stopped unexpectedly while it searched the index in {folder}."
        )
