"""A FAISS index of 128-bit codes whose Hamming distance never exceeds the distance between word sets.

Each word flips one bit of its sentence's code. Words that two sentences share cancel, and each other word
changes the number of differing bits by one, up or down.

As a program, it tries one search on the GPU.
"""

import heapq
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

import faiss
import numpy as np
from scipy.sparse import csr_array

from lstm_ls.config.settings import Device

BITS = 128
WIDEST_HEAP = 64  # for wider searches, counting the codes at each distance is quicker
TRIAL_SECONDS = 120

# (query codes, width) -> (bounds in rising order, word sets), both (queries, width)
Search = Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]


def binary_codes(vectors: csr_array) -> np.ndarray:
    """Hash (sets, words) binary vectors to (sets, BITS / 8) uint8 codes."""
    rows, words = vectors.nonzero()
    bits = _assign_bits(np.bincount(words, minlength=vectors.shape[1]))[words]
    codes = np.zeros((vectors.shape[0], BITS // 8), np.uint8)
    np.bitwise_xor.at(codes, (rows, bits // 8), (1 << (bits % 8)).astype(np.uint8))
    return codes


def open_search(codes: np.ndarray, device: Device) -> Search:
    """Index `codes` with FAISS, and return a search of them that several threads may call."""
    index: Any = faiss.IndexBinaryFlat(BITS)  # FAISS's stubs leave out the tuning attributes
    index.add(codes)
    if device != "cpu" and hasattr(faiss, "StandardGpuResources") and faiss.get_num_gpus() > 0:
        if not (fault := gpu_fault()):
            return _on_gpu(index)
        print(
            f"FAISS cannot use this GPU ({fault}), so neighbours are searched on the CPU. "
            "The lists are the same.",
            file=sys.stderr,
        )
    elif device == "cuda":
        print(
            "FAISS finds no GPU (it needs faiss-gpu in place of faiss-cpu, and a cluster gives it none), so "
            "neighbours are searched on the CPU. The lists are the same.",
            file=sys.stderr,
        )
    counting: Any = faiss.IndexBinaryFlat(BITS)
    counting.add(codes)
    counting.use_heap, counting.query_batch_size = False, 1

    def search(queries: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
        # The caller's threads are the parallelism. This setting belongs to the thread that makes it.
        faiss.omp_set_num_threads(1)
        return (index if width <= WIDEST_HEAP else counting).search(queries, width)

    return search


def gpu_fault() -> str | None:
    """Return why FAISS cannot search on the GPU that it finds, or None if it can.

    It aborts on a GPU for which it has no kernels, so another process tries first.
    """
    command = [sys.executable, "-P", "-m", __name__]
    try:
        trial = subprocess.run(command, capture_output=True, errors="replace", timeout=TRIAL_SECONDS)
    except subprocess.TimeoutExpired:
        return f"a search took over {TRIAL_SECONDS} seconds"
    if not trial.returncode:
        return None
    return trial.stderr.strip().rpartition("\n")[2].rpartition("details: ")[2] or "a search crashed"


def _try_gpu() -> None:
    codes, index = np.zeros((1, BITS // 8), np.uint8), faiss.IndexBinaryFlat(BITS)
    index.add(codes)
    _on_gpu(index)(codes, 1)


def _on_gpu(index: faiss.IndexBinaryFlat) -> Search:
    resources: Any = faiss.StandardGpuResources()  # FAISS's stubs leave out its base class
    copy = faiss.index_binary_cpu_to_gpu(resources, 0, index)
    lock = threading.Lock()  # a GPU index serves one thread at a time

    def search(queries: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
        with lock:
            return copy.search(queries, width)

    return search


def _assign_bits(frequencies: np.ndarray) -> np.ndarray:
    """Return each word's bit. The bound is loose where words collide, so each takes the least used bit."""
    bits = np.empty(len(frequencies), np.int32)
    loads = [(0, bit) for bit in range(BITS)]
    for word in np.argsort(-frequencies, kind="stable"):
        load, bit = loads[0]
        bits[word] = bit
        heapq.heapreplace(loads, (load + int(frequencies[word]), bit))
    return bits


if __name__ == "__main__":
    _try_gpu()
