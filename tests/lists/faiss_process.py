"""Serves `nearest_sentences` as lines of JSON, since FAISS must stay out of a process that loads torch."""

import io
import json
import sys
import traceback
from contextlib import ExitStack, redirect_stderr
from types import SimpleNamespace
from unittest.mock import patch

import faiss
import numpy as np

from lstm_ls.config.settings import Lists
from lstm_ls.lists import bounds, neighbours


def pretend_gpu(searches):
    """The GPU calls, answered by a CPU index that returns ties in the opposite order."""

    def copy_to_gpu(resources, device, index):
        backwards = faiss.IndexBinaryFlat(index.d)
        backwards.add(np.ascontiguousarray(index.reconstruct_n(0, index.ntotal)[::-1]))

        def search(queries, width):
            searches.append(width)
            distances, labels = backwards.search(queries, width)
            return distances, index.ntotal - 1 - labels

        return SimpleNamespace(search=search)

    return patch.multiple(
        faiss,
        create=True,
        StandardGpuResources=object,
        get_num_gpus=lambda: 1,
        index_binary_cpu_to_gpu=copy_to_gpu,
    )


def answer(
    sentences,
    clips,
    settings,
    device="cpu",
    threads=1,
    gpu=False,
    bits=None,
    constants=None,
):
    searches = []
    with ExitStack() as stack:
        messages = stack.enter_context(redirect_stderr(io.StringIO()))
        no_gpu = patch.object(faiss, "get_num_gpus", lambda: 0, create=True)
        stack.enter_context(pretend_gpu(searches) if gpu else no_gpu)
        stack.enter_context(patch.object(bounds, "BITS", bits or bounds.BITS))
        if constants:
            stack.enter_context(patch.multiple(neighbours, **constants))
        members, distances = neighbours.nearest_sentences(
            sentences, clips, Lists(**settings, order="binary"), device=device, threads=threads
        )
    assert members.dtype == distances.dtype == np.int32
    assert members.shape == distances.shape == (len(sentences), settings["k"])
    assert "torch" not in sys.modules
    return {
        "members": members.tolist(),
        "distances": distances.tolist(),
        "messages": messages.getvalue(),
        "gpu_searches": searches,
    }


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            reply = answer(**json.loads(line))
        except Exception:
            reply = {"error": traceback.format_exc()}
        print(json.dumps(reply), flush=True)
