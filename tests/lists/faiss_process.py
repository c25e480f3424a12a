"""Serves searches and tables as lines of JSON, since FAISS must stay out of a process that loads torch."""

import io
import json
import sys
import traceback
from contextlib import ExitStack, redirect_stderr
from types import SimpleNamespace
from unittest.mock import patch

import faiss
import numpy as np
import pandas as pd

from lstm_ls.config.settings import Lists
from lstm_ls.lists import bounds, neighbours
from lstm_ls.lists.sources import ListInputs, make_lists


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


def search(sentences, clips, settings, device="cpu", threads=1, gpu=False, bits=None, constants=None):
    searches = []
    with ExitStack() as stack:
        messages = stack.enter_context(redirect_stderr(io.StringIO()))
        no_gpu = patch.object(faiss, "get_num_gpus", lambda: 0, create=True)
        stack.enter_context(pretend_gpu(searches) if gpu else no_gpu)
        stack.enter_context(patch.object(bounds, "gpu_fault", lambda: None))  # its process has no such GPU
        stack.enter_context(patch.object(bounds, "BITS", bits or bounds.BITS))
        if constants:
            stack.enter_context(patch.multiple(neighbours, **constants))
        members, distances = neighbours.nearest_sentences(
            sentences, clips, Lists(**settings, order="binary"), device=device, threads=threads
        )
    assert members.dtype == distances.dtype == np.int32
    assert members.shape == distances.shape == (len(sentences), settings["k"])
    return {
        "members": members.tolist(),
        "distances": distances.tolist(),
        "messages": messages.getvalue(),
        "gpu_searches": searches,
    }


def table(captions, settings):
    found = make_lists(ListInputs(Lists(**settings), None, pd.DataFrame(captions), None))
    return found.to_dict("list")


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            function, arguments = json.loads(line)
            reply = {"search": search, "table": table}[function](**arguments)
            assert "torch" not in sys.modules
        except Exception:
            reply = {"error": traceback.format_exc()}
        print(json.dumps(reply), flush=True)
