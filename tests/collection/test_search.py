"""Search on made-up vectors, against brute force."""

import json
import shutil
import subprocess
import sys

import numpy as np
import psutil
import pytest
from safetensors.torch import load_file, save_file

from defaults import backbone
from lstm_ls.collection.decisions import Decision
from lstm_ls.collection.search import RECORD, Index, ScoreWeights, top_scenes, word_scores
from lstm_ls.collection.table import Scene, open_table, vector_id_of, write_scenes
from lstm_ls.features.pinning import describe
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import write_document
from weightfiles import write_tiny_siglip

KEYS = [digest(number, 32) for number in range(300)]
TEXTS = {
    7: ("Two dogs run on a beach.", None),
    8: ("A café at night.", None),
    9: ("A man talks.", "we moved the budget to October"),
    10: ("犬が走る", None),
}
BUILD = """
import sys, pathlib, numpy as np
from lstm_ls.collection import nearest
folder, nearest.MOST_EXACT = pathlib.Path(sys.argv[1]), int(sys.argv[2])
made = np.load(folder / "made.npz")
nearest.write_index(folder, zip(made["ids"].tolist(), made["vectors"]), len(made["ids"]))
"""
SEARCH = """
import sys, pathlib
from lstm_ls.collection import search, table
with table.open_table(pathlib.Path("scenes.sqlite")) as opened:
    found = search.Index(pathlib.Path("index"), "cpu").search(opened, {}, "a red wall", 5)
print([hit.score for hit in found])
assert not {"torch", "faiss"} & sys.modules.keys()
"""


@pytest.fixture(scope="module")
def vectors():
    made = np.random.default_rng(0).normal(size=(len(KEYS), 256)).astype(np.float32)
    return made / np.linalg.norm(made, axis=1, keepdims=True)


def build(folder, vectors, most_exact):
    """FAISS must not meet torch, which other tests load."""
    np.savez(folder / "made.npz", ids=list(map(vector_id_of, KEYS)), vectors=vectors)
    subprocess.run([sys.executable, "-c", BUILD, folder, str(most_exact)], check=True)
    return folder


@pytest.fixture(scope="module")
def index(tmp_path_factory, vectors):
    return build(tmp_path_factory.mktemp("index"), vectors, 1000)


@pytest.fixture
def table(tmp_path):
    scenes = [
        Scene("a.mp4", n, n + 1, key, key, caption, "model", speech=speech)
        for n, key in enumerate(KEYS)
        for caption, speech in [TEXTS.get(n, ("A man sits on a chair.", None))]
    ]
    write_scenes(tmp_path / "scenes.sqlite", scenes, {}, {})
    with open_table(tmp_path / "scenes.sqlite") as opened:
        yield opened


@pytest.mark.parametrize("query", ["a dog running", "the budget", "giraffe"])
def test_the_results_equal_those_of_brute_force(index, table, vectors, query):
    vector, words = 0.2 * vectors[50], word_scores(table, [], query, ScoreWeights())
    scores = vectors @ vector + [words[vector_id_of(key)] for key in KEYS]
    found = top_scenes(index, table, {}, query, vector, 5, ScoreWeights())
    assert [hit.scene.start for hit in found] == np.argsort(-scores)[:5].tolist()
    assert [hit.score for hit in found] == pytest.approx(np.sort(scores)[:-6:-1], abs=1e-6)


@pytest.mark.parametrize(
    ("query", "number"),
    [("DOG running", 7), ("cafe", 8), ("budget in october", 9), ("犬", 10), ('beach" OR NOT (caption: *', 7)],
)
def test_words_match_in_any_form_and_are_never_syntax(table, query, number):
    assert word_scores(table, [], query, ScoreWeights()).most_common(1)[0][0] == vector_id_of(KEYS[number])


def test_decisions_count_at_once(index, table, vectors):
    decisions = {
        KEYS[50]: Decision(1, KEYS[50], "", "rejected"),
        KEYS[7]: Decision(2, KEYS[7], "", "written", "Two foxes"),
        KEYS[20]: Decision(3, KEYS[20], "", "written", "A beach"),
    }
    found = top_scenes(index, table, decisions, "beach", 0.05 * vectors[50], 4, ScoreWeights())
    assert len(found) == 4 and (found[0].scene.caption, found[0].scene.by) == ("A beach", "reviewer")
    assert found[1].score < 0.1 and 50 not in [hit.scene.start for hit in found]


def test_a_large_index_takes_a_byte_a_number_and_a_damaged_one_is_named(tmp_path, table, vectors):
    file = build(tmp_path, vectors, 100) / "pictures.faiss"
    assert file.stat().st_size < 1.1 * vectors.size
    ((scene, score, _),) = top_scenes(tmp_path, table, {}, "giraffe", vectors[250], 1, ScoreWeights())
    assert (scene.start, score) == (250, pytest.approx(1, abs=0.02))
    file.write_bytes(file.read_bytes()[:50])
    with pytest.raises(UserError, match="is damaged"):
        top_scenes(tmp_path, table, {}, "giraffe", vectors[250], 1, ScoreWeights())


def test_queries_share_one_process_and_a_dead_one_is_replaced(index, table, vectors):
    def nearest(number):
        return top_scenes(index, table, {}, "giraffe", vectors[number], 1, ScoreWeights())[0].scene.start

    def programs():
        children = (one for one in psutil.Process().children() if one.status() != psutil.STATUS_ZOMBIE)
        return [one for one in children if "lstm_ls.collection.nearest" in one.cmdline()]

    assert nearest(1) == 1
    (program,) = programs()
    assert (nearest(2), programs()) == (2, [program])
    program.kill()
    with pytest.raises(UserError, match=r"\(FAISS\) stopped unexpectedly"):
        nearest(3)
    assert nearest(3) == 3


def test_a_search_loads_no_torch_unless_its_weights_need_it(index, table, tmp_path):
    folder = shutil.copytree(index, tmp_path / "index")
    weights = write_tiny_siglip(tmp_path / "siglip", width=256)["weights"]

    def record():
        described = describe(backbone("siglip2", weights=weights)).model_dump(mode="json")
        write_document(folder / RECORD, "index", {"backbone": described})

    record()
    done = subprocess.run([sys.executable, "-c", SEARCH], cwd=tmp_path, capture_output=True, check=True)
    file = tmp_path / "siglip/model.safetensors"
    save_file({name: tensor.double() for name, tensor in load_file(file).items()}, file, {"format": "pt"})
    with pytest.raises(UserError, match="not the weight file"):
        Index(folder, "cpu").search(table, {}, "a red wall", 5)
    record()
    found = Index(folder, "cpu").search(table, {}, "a red wall", 5)
    assert json.loads(done.stdout) == pytest.approx([hit.score for hit in found], abs=1e-5)


def test_among_some_scenes_the_farthest_are_found_too(index, table, vectors):
    farthest = np.argsort(vectors @ vectors[50])[:3].tolist()
    found = top_scenes(
        index, table, {}, "giraffe", vectors[50], 2, ScoreWeights(), {vector_id_of(KEYS[n]) for n in farthest}
    )
    assert [hit.scene.start for hit in found] == farthest[:0:-1]


def test_many_copies_crowd_out_no_other_scene(index, vectors, tmp_path):
    first, *others = np.argsort(-vectors @ vectors[50]).tolist()
    scenes = [
        Scene("a.mp4", n, n + 1, key, duplicate_of="a.mp4#t=50,51" if n in others[:40] else None)
        for n, key in enumerate(KEYS)
    ]
    scenes[first] = scenes[first]._replace(duplicate_of="a.mp4#t=50,51")
    write_scenes(tmp_path / "scenes.sqlite", scenes, {}, {})
    with open_table(tmp_path / "scenes.sqlite") as table:
        found = top_scenes(index, table, {}, "", vectors[50], 3, ScoreWeights())
    assert [hit.scene.start for hit in found] == [first, *others[40:42]]
