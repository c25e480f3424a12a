"""Finding scenes for a text: by their pictures, their captions and what is said in them."""

import atexit
import json
import math
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lstm_ls.collection.camera_query import split_camera
from lstm_ls.collection.decisions import Decision
from lstm_ls.collection.table import REJECTED, WORDS, Scene, Table, plain_words, reviewed
from lstm_ls.data.tokens import has_words, tokenize
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import file_digest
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


def check_query(query: str) -> str:
    if len(query) > QUERY_CHARACTERS:
        raise UserError(f"The query has {len(query):,} characters; the limit is {QUERY_CHARACTERS:,}.")
    if not any(map(str.isalnum, query)):
        raise UserError('The query has no words. Say what to look for, as in "a dog on a beach".')
    return " ".join(query.encode(errors="replace").decode().split())


class Index:
    def __init__(self, folder: Path, device: str, sha256: Callable[[Path], str] = file_digest) -> None:
        from lstm_ls.features.query_encoder import QueryEncoder

        _faiss_process()  # it starts while the text encoder loads
        self.folder = folder
        backbone = BackboneSpec.model_validate(read_document(folder / RECORD, "index")["backbone"])
        self.text_encoder = QueryEncoder.open(backbone, sha256) or _torch_text_encoder(backbone, device)

    def search(
        self,
        table: Table,
        decisions: Mapping[str, Decision],
        query: str,
        top: int,
        among: Set[int] | None = None,
    ) -> list[Hit]:
        """Return the best scenes. A query that names a camera movement finds only the scenes that have it."""
        camera, rest = split_camera(query)
        if camera and (filmed := table.ids_with_camera(camera)) is not None:
            query, among = rest if has_words(rest) else query, filmed if among is None else filmed & among
        (vector,) = self.text_encoder([query.lower()])  # it was trained on lower case
        return top_scenes(self.folder, table, decisions, query, vector, top, ScoreWeights(), among)


def top_scenes(
    folder: Path,
    table: Table,
    decisions: Mapping[str, Decision],
    query: str,
    vector: np.ndarray,
    top: int,
    weights: ScoreWeights,
    among: Set[int] | None = None,
) -> list[Hit]:
    """Return the `top` scenes for a query and its vector: of all scenes, or of the vector ids `among`.

    Only the nearest pictures and the scenes with matching words are scored, since no other can win.
    """
    decided = [scene.decided(decisions) for scene in table.with_scene_ids(decisions)]
    rejected = {scene.vector_id for scene in decided if scene.by == REJECTED}
    by_words = dict(word_scores(table, decided, query, weights).most_common(MOST_MATCHES))
    by_picture = _cosines(folder, vector, top + len(rejected), list(by_words if among is None else among))
    ids = (*by_picture, *by_words) if among is None else among
    scores = Counter({n: weights.picture * by_picture.get(n, 0) + by_words.get(n, 0) for n in ids})
    wanted = [number for number, _ in scores.most_common(top + len(rejected))]
    found = [
        Hit(one, scores[one.vector_id or 0]) for one in reviewed(table.with_vector_ids(wanted), decisions)
    ]
    return sorted(found, key=lambda one: -one.score)[:top]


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


def _cosines(folder: Path, vector: np.ndarray, top: int, also: list[int]) -> dict[int, float]:
    with _FAISS_LOCK:
        program = _faiss_process()
        assert program.stdin and program.stdout and program.stderr
        with suppress(BrokenPipeError):
            print(json.dumps([str(folder.absolute()), vector.tolist(), top, also]), file=program.stdin)
            program.stdin.flush()
        if (answer := program.stdout.readline()).endswith("\n"):
            return dict(json.loads(answer))
        _faiss_process.cache_clear()
        raise UserError(program.stderr.read().strip().removeprefix("Error: ") or f"FAISS died on {folder}.")
