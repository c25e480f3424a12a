"""A FAISS index of 256-bit codes whose Hamming distance never exceeds the distance between word sets.

Each word flips one bit of its sentence's code. Words that two sentences share cancel, and each other word
changes the number of differing bits by one, up or down.
"""

import heapq
import sys
from typing import Any

import faiss
import numpy as np
from scipy.sparse import csr_array

from lstm_ls.config.settings import Device

BITS = 256


def fold(vectors: csr_array) -> np.ndarray:
    """(sets, words) binary vectors -> (sets, BITS / 8) uint8 codes."""
    rows, words = vectors.nonzero()
    bits = _share_out_bits(np.bincount(words, minlength=vectors.shape[1]))[words]
    codes = np.zeros((vectors.shape[0], BITS // 8), np.uint8)
    np.bitwise_xor.at(codes, (rows, bits // 8), (1 << (bits % 8)).astype(np.uint8))
    return codes


def build_index(codes: np.ndarray, device: Device, threads: int) -> "faiss.IndexBinary":
    faiss.omp_set_num_threads(threads)
    index = faiss.IndexBinaryFlat(BITS)
    index.add(codes)
    if device != "cpu" and hasattr(faiss, "StandardGpuResources") and faiss.get_num_gpus() > 0:
        resources: Any = faiss.StandardGpuResources()  # FAISS's stubs leave out its base class
        return faiss.index_binary_cpu_to_gpu(resources, 0, index)
    if device == "cuda":
        print(
            "FAISS finds no GPU (it needs faiss-gpu in place of faiss-cpu), so neighbours are searched on "
            "the CPU. The lists are the same.",
            file=sys.stderr,
        )
    return index


def _share_out_bits(frequencies: np.ndarray) -> np.ndarray:
    """Each word's bit. The bound is loose where words collide, so each takes the least used bit in turn."""
    bits = np.empty(len(frequencies), np.int32)
    loads = [(0, bit) for bit in range(BITS)]
    for word in np.argsort(-frequencies, kind="stable"):
        load, bits[word] = loads[0]
        heapq.heapreplace(loads, (load + int(frequencies[word]), loads[0][1]))
    return bits
