import hashlib
import json
import os
import random
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lstm_ls.lists.orders import tfidf_distances
from lstm_ls.lists.triplets import graded_matrices, triplet_matrices
from rankedlists import captions_table, lists_for

DEFAULTS = {"k": 4, "include_self": True, "same_clip": True, "seed": 0}
# Loose bounds, few candidates and small batches, so that a small pool takes every path that a large one does.
CRAMPED = {"bits": 8, "constants": {"COMMON_WORDS": 4, "CANDIDATES_PER_MEMBER": 2, "BATCH_CELLS": 1024}}


@pytest.fixture(scope="module")
def call():
    """Calls a function of faiss_process.py, in its own process."""
    command = [sys.executable, Path(__file__).with_name("faiss_process.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def ask(function, **arguments):
            print(json.dumps([function, arguments]), file=child.stdin, flush=True)
            reply = json.loads(child.stdout.readline())
            assert "error" not in reply, reply["error"]
            return reply

        yield ask


@pytest.fixture(scope="module")
def search(call):
    def ask(sentences, clips=None, **options):
        chosen = {name: options.pop(name, default) for name, default in DEFAULTS.items()}
        clips = clips or [str(number) for number in range(len(sentences))]
        return SimpleNamespace(**call("search", sentences=sentences, clips=clips, settings=chosen, **options))

    return ask


def brute_force(sentences, clips, rows, *, k, include_self, same_clip, seed):
    """The definition in lists/neighbours.py, for the captions in `rows`."""
    uses = defaultdict(list)
    for index, sentence in enumerate(sentences):
        uses[frozenset(sentence)].append(index)
    place = {
        words: int(hashlib.sha256(" ".join([str(seed), *sorted(words)]).encode()).hexdigest(), 16)
        for words in uses
    }

    def representative(words):
        counts = Counter(tuple(sentences[index]) for index in uses[words])
        return min(uses[words], key=lambda i: (-counts[tuple(sentences[i])], sentences[i], i))

    members, distances = [], []
    for row in rows:
        own = frozenset(sentences[row])
        excluded = {own}
        if not same_clip:
            excluded |= {frozenset(s) for s, clip in zip(sentences, clips, strict=True) if clip == clips[row]}
        ranked = sorted((len(own ^ w), (place[w] - place[own]) % 2**256, w) for w in uses.keys() - excluded)
        found = [(row, 0)] * include_self + [(representative(w), d) for d, _, w in ranked[:k]]
        found = (found + [(-1, -1)] * k)[:k]
        members.append([member for member, _ in found])
        distances.append([distance for _, distance in found])
    return members, distances


def zipf_corpus(seed, size, words, longest):
    rng = random.Random(seed)
    vocabulary, weights = [f"w{n}" for n in range(words)], [1 / (n + 1) for n in range(words)]
    sentences = [rng.choices(vocabulary, weights, k=rng.randint(1, longest)) for _ in range(size)]
    return sentences, [f"clip{rng.randrange(1 + size // 8)}" for _ in sentences]


def split(*captions):
    return [caption.split() for caption in captions]


list_settings = st.fixed_dictionaries(
    {
        "k": st.integers(2, 6),
        "include_self": st.booleans(),
        "same_clip": st.booleans(),
        "seed": st.integers(0, 2**32 - 1),
    }
)
corpora = st.builds(
    zipf_corpus, st.integers(0, 1000), st.integers(40, 150), st.sampled_from([6, 12, 40]), st.integers(2, 9)
)
tiny_captions = st.lists(
    st.tuples(st.lists(st.sampled_from(["a", "b", "c", "é", "猫"]), max_size=4), st.sampled_from("xyz")),
    max_size=12,
)


@given(tiny_captions, list_settings)
def test_tiny_pools_equal_brute_force(search, captions, chosen):
    sentences, clips = [sentence for sentence, _ in captions], [clip for _, clip in captions]
    found = search(sentences, clips, **chosen, **CRAMPED)
    assert (found.members, found.distances) == brute_force(sentences, clips, range(len(clips)), **chosen)


@settings(max_examples=60)
@given(corpora, list_settings, st.booleans(), st.integers(1, 3))
def test_larger_pools_equal_brute_force_however_ties_come_back(search, corpus, chosen, gpu, threads):
    found = search(*corpus, **chosen, **CRAMPED, device="auto", gpu=gpu, threads=threads)
    assert (found.members, found.distances) == brute_force(*corpus, range(len(corpus[0])), **chosen)


@pytest.mark.parametrize("changes", [{}, {"k": 64, "include_self": False, "same_clip": False}])
def test_long_sentences_equal_brute_force_at_the_real_widths(search, changes):
    corpus = zipf_corpus(0, size=1500, words=2000, longest=60)
    found = search(*corpus, **changes, threads=2)
    expected = brute_force(*corpus, range(0, 1500, 25), **DEFAULTS | changes)
    assert (found.members[::25], found.distances[::25]) == expected


@pytest.mark.parametrize("length", [63, 64, 127, 128, 300])
def test_distances_do_not_overflow(search, length):
    sentences = [[f"{kind}{number}" for number in range(length)] for kind in "abc"]
    sentences.append(sentences[0][1:])
    found = search(sentences)
    assert found.distances[0] == [0, 1, 2 * length, 2 * length]


def test_msvd_equals_brute_force(search, shared):
    lines = (shared / "msvd/sents_train_lc_nopunc.txt").read_text(encoding="utf-8").splitlines()[:8000]
    clips, sentences = [line.split()[0] for line in lines], [line.split()[1:] for line in lines]
    found = search(sentences, clips, same_clip=False)
    expected = brute_force(sentences, clips, range(0, 8000, 200), **DEFAULTS | {"same_clip": False})
    assert (found.members[::200], found.distances[::200]) == expected


def test_a_word_set_appears_once_in_its_commonest_wording(search):
    sentences = split("a dog runs", "dog bites man", "man bites dog", "man bites dog", "a a dog")
    found = search(sentences)
    assert (found.members[0], found.distances[0]) == ([0, 4, 2, -1], [0, 1, 4, -1])
    assert (found.members[1], found.distances[1]) == ([1, 4, 0, -1], [0, 3, 4, -1])
    assert search(sentences, include_self=False).members[1] == [4, 0, -1, -1]


def test_without_same_clip_no_correct_caption_is_a_neighbour(search):
    sentences = split("a dog runs", "a dog runs fast", "a dog runs fast", "a cat sits")
    found = search(sentences, ["dog", "dog", "other dog", "cat"], same_clip=False)
    assert found.members[0] == [0, 3, -1, -1]
    assert found.members[2] == [2, 0, 3, -1]


@given(corpora, list_settings)
@settings(max_examples=10)
def test_a_smaller_k_gives_the_start_of_the_list(search, corpus, chosen):
    longer = search(*corpus, **chosen | {"k": 9}).members
    assert search(*corpus, **chosen).members == [members[: chosen["k"]] for members in longer]


def test_the_order_of_the_captions_does_not_matter(search):
    sentences, _ = zipf_corpus(1, size=200, words=12, longest=5)

    def wordings(sentences):
        return [[sentences[member] for member in members] for members in search(sentences).members]

    assert wordings(sentences[::-1])[::-1] == wordings(sentences)


def test_ties_follow_the_seed_and_are_shared_out(search):
    sentences = [["clip", str(number)] for number in range(100)]
    first, second = (search(sentences, seed=seed).members for seed in (0, 1))
    assert first != second
    assert set(Counter(member for members in first for member in members).values()) == {4}


@pytest.mark.parametrize(
    ("device", "gpu", "on_gpu", "warned"),
    [
        ("cuda", False, False, True),
        ("auto", False, False, False),
        ("cpu", True, False, False),
        ("auto", True, True, False),
        ("cuda", True, True, False),
    ],
)
def test_the_device_changes_only_where_the_search_runs(search, device, gpu, on_gpu, warned):
    corpus = zipf_corpus(2, size=200, words=20, longest=6)
    found = search(*corpus, device=device, gpu=gpu)
    assert found.members == search(*corpus).members
    assert bool(found.gpu_searches) == on_gpu
    assert ("faiss-gpu" in found.messages) == warned


STANDIN_GPU = """
import os, resource, sys, types, faiss
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
def copy_to_gpu(resources, device, index):
    def search(queries, width):
        if os.environ["GPU"] == "old":
            sys.stderr.write("Faiss assertion failed; details: CUDA error 209 no kernel image\\n")
            sys.stderr.flush()
            os.abort()
        print("on the GPU")
        return index.search(queries, width)
    return types.SimpleNamespace(search=search)
faiss.StandardGpuResources, faiss.get_num_gpus, faiss.index_binary_cpu_to_gpu = object, lambda: 1, copy_to_gpu
"""
ONE_SEARCH = """
import numpy as np
from lstm_ls.lists.bounds import open_search
codes = np.eye(3, 16, dtype=np.uint8)
print(open_search(codes, "auto")(codes, 1)[1].ravel())
"""


@pytest.mark.parametrize("gpu", ["old", "new"])
def test_a_gpu_on_which_faiss_would_abort_is_left_for_the_cpu(tmp_path, gpu):
    (tmp_path / "sitecustomize.py").write_text(STANDIN_GPU)
    environment = os.environ | {"GPU": gpu, "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    done = subprocess.run([sys.executable, "-c", ONE_SEARCH], env=environment, capture_output=True, text=True)
    assert done.stdout == ("[0 1 2]\n" if gpu == "old" else "on the GPU\n[0 1 2]\n"), done.stderr
    assert ("cannot use this GPU (CUDA error 209 no kernel image)" in done.stderr) == (gpu == "old")


@pytest.mark.parametrize("order", ["binary", "tfidf", "consensus"])
@pytest.mark.parametrize("changes", [{}, {"include_self": False, "same_clip": False}])
def test_the_table_gives_each_caption_its_searched_list(call, search, order, changes):
    """Some captions are repeated, within a clip and across clips, and some have no video."""
    sentences, clips = zipf_corpus(3, size=40, words=4, longest=3)
    sentences, clips = (
        [*sentences, *sentences[:2], *2 * sentences[:1]],
        [*clips, *clips[:2], "\x000", "\x001"],
    )
    texts = [" ".join(words).capitalize() + "." for words in sentences]
    captions = captions_table(zip(clips, texts, strict=True))
    settings = DEFAULTS | changes | {"order": order}
    table = pd.DataFrame(call("table", captions=captions.to_dict("list"), settings=settings))

    found = search(sentences, clips, **changes)
    members, distances = np.array(found.members), np.array(found.distances)
    if order != "binary":
        distances = tfidf_distances(sentences, clips, members, to_clip=order == "consensus")
    listed = [[texts[member] for member in row if member >= 0] for row in members]
    assert [one.sentences for one in lists_for(captions, table)] == listed
    for graded, matrices in ((False, triplet_matrices), (True, graded_matrices)):
        triplets = [one.triplets for one in lists_for(captions, table, graded)]
        np.testing.assert_allclose(triplets, matrices(distances), atol=1e-6)


def test_nothing_else_in_the_package_imports_faiss_or_torch():
    modules = ", ".join(f"lstm_ls.lists.{name}" for name in ("triplets", "sources.own", "sources.ranked"))
    code = f"import sys, {modules}; assert not {{'faiss', 'torch'}} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
