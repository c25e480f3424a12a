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

from lstm_ls.collection.decisions import Decision
from lstm_ls.collection.table import REJECTED, WORDS, Scene, Table, plain_words, reviewed
from lstm_ls.data.tokens import tokenize
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import file_digest
from lstm_ls.storage.documents import read_document

INDEX, RECORD = "index", "index.json"
QUERY_CHARACTERS, MOST_RESULTS = 1000, 10_000
MOST_MATCHES = 20_000  # scenes; a word that more of them have tells little, and costs time
_TURN = threading.Lock()  # at FAISS, for the review page's threads


class Mix(NamedTuple):
    """A score is the picture's cosine, plus the square of the query's share that is found in each text."""

    picture: float = 1.0
    caption: float = 0.02  # a model's; chosen on training clips
    people: float = 0.15  # their captions and speech: about a good cosine, so that their words are found


class Found(NamedTuple):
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

        _faiss()  # it starts while the tower loads
        self.folder = folder
        backbone = BackboneSpec.model_validate(read_document(folder / RECORD, "index")["backbone"])
        self.tower = QueryEncoder.open(backbone, sha256) or _whole_tower(backbone, device)

    def search(
        self,
        table: Table,
        decisions: Mapping[str, Decision],
        query: str,
        top: int,
        among: Set[int] | None = None,
    ) -> list[Found]:
        # The tower was trained on lower case.
        return best(self.folder, table, decisions, query, self.tower([query.lower()])[0], top, Mix(), among)


def best(
    folder: Path,
    table: Table,
    decisions: Mapping[str, Decision],
    query: str,
    vector: np.ndarray,
    top: int,
    mix: Mix,
    among: Set[int] | None = None,
) -> list[Found]:
    """Of all, or `among` these ids. One that neither its picture nor its words bring up cannot win."""
    decided = [scene.decided(decisions) for scene in table.having("place", decisions)]
    rejected = {scene.id for scene in decided if scene.by == REJECTED}
    worded = dict(word_scores(table, decided, query, mix).most_common(MOST_MATCHES))
    seen = _cosines(folder, vector, top + len(rejected), list(worded if among is None else among))
    ids = (*seen, *worded) if among is None else among
    scores = Counter({n: mix.picture * seen.get(n, 0) + worded.get(n, 0) for n in ids})
    wanted = [number for number, _ in scores.most_common(top + len(rejected))]
    found = [Found(one, scores[one.id or 0]) for one in reviewed(table.having("id", wanted), decisions)]
    return sorted(found, key=lambda one: -one.score)[:top]


def word_scores(table: Table, decided: Sequence[Scene], query: str, mix: Mix) -> Counter[int]:
    """By id. A word weighs more, the fewer scenes have it; its endings and accents do not matter."""
    ask, people = table.database.execute, {scene.id: plain_words(scene.caption) for scene in decided}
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
            number: mix.caption * (written[number] / total) ** 2 + mix.people * (said[number] / total) ** 2
            for number in (*written, *said)
        }
    )


def _whole_tower(backbone: BackboneSpec, device: str) -> Callable[[Sequence[str]], np.ndarray]:
    from lstm_ls.features.text_encoder import TextEncoder
    from lstm_ls.runtime.devices import choose_device

    return TextEncoder(backbone, choose_device(device))


@cache
def _faiss() -> "subprocess.Popen[str]":
    """One for all queries. It ends with its input, and so with this process."""
    command, pipe = [sys.executable, "-P", "-m", "lstm_ls.collection.nearest"], subprocess.PIPE
    program = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)
    atexit.register(program.kill)
    return program


def _cosines(folder: Path, vector: np.ndarray, top: int, also: list[int]) -> dict[int, float]:
    with _TURN:
        program = _faiss()
        assert program.stdin and program.stdout and program.stderr
        with suppress(BrokenPipeError):
            print(json.dumps([str(folder.absolute()), vector.tolist(), top, also]), file=program.stdin)
            program.stdin.flush()
        if (answer := program.stdout.readline()).endswith("\n"):
            return dict(json.loads(answer))
        _faiss.cache_clear()
        raise UserError(program.stderr.read().strip().removeprefix("Error: ") or f"FAISS died on {folder}.")
