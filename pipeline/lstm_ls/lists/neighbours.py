"""Each training caption's ranked list: its exact nearest sentences, by distance between binary TF vectors.

The squared Euclidean distance between two such vectors is the number of words that only one of them has.
FAISS proposes candidates by a lower bound on it, and their true distances are then measured. A list is
accepted only when everything that was not proposed is provably farther than its last member, so it does
not depend on the order in which FAISS returns ties. The other lists are measured against the whole pool.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from lstm_ls.config.settings import Device, Lists
from lstm_ls.lists.bounds import binary_codes, open_search
from lstm_ls.lists.word_sets import WordSets, distinct_word_sets
from lstm_ls.runtime.progress import progress_bar

CANDIDATES_PER_MEMBER = 8  # at the largest k, still under the 1,024 that any GPU build of FAISS returns
# Together these limit the memory: each thread holds a few arrays of this many numbers.
BATCH_CELLS = 1 << 19
MOST_THREADS = 8
# A scan's batches are this many times larger: its numbers are small, and it keeps few unless all tie.
SCAN_FACTOR = 3
COMMON_WORDS = 128
# The key of a word set that is not a candidate; it sorts last.
ABSENT = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Queries:
    """The distinct searches; captions that must get the same neighbours share one."""

    sets: np.ndarray  # (queries,) the word set to search from
    groups: np.ndarray  # (queries,) its row of `excluded`
    excluded: csr_array  # (groups, sets) the word sets that cannot be neighbours


class Scan:
    """Exact distances to the whole pool, for the lists that a bound cannot settle.

    A distance is the two sets' lengths, less two for each shared word. Nearly all sharing is of a few
    common words. Each of those is a dense row of small integers, which a processor adds many at a time; a
    sparse product counts the others.
    """

    def __init__(self, vectors: csr_array) -> None:
        lengths = np.diff(vectors.indptr)
        small = np.min_scalar_type(-2 * int(lengths.max()) - 1)
        common, rare = np.split(np.argsort(-vectors.sum(0), kind="stable"), [COMMON_WORDS])
        self.lengths = lengths.astype(small)
        self.common, self.rare = vectors[:, common].astype(small), vectors[:, rare].astype(small)
        self.common_users, self.rare_users = -2 * self.common.T.toarray(order="C"), -2 * self.rare.T.tocsr()

    def within(self, sets: np.ndarray, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return (index in `sets`, word set, distance) of each pair that is within its limit."""
        distances = self.common[sets] @ self.common_users  # (sets, pool)
        rare = (self.rare[sets] @ self.rare_users).tocoo()
        distances[rare.coords] += rare.data
        distances += self.lengths
        distances += self.lengths[sets, None]
        limits = np.minimum(limits, np.iinfo(distances.dtype).max).astype(distances.dtype)
        rows, others = np.divmod(np.flatnonzero(distances <= limits[:, None]), len(self.lengths))
        return rows, others, distances[rows, others]


def nearest_sentences(
    sentences: Sequence[Sequence[str]], clips: Sequence[str], settings: Lists, *, device: Device, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the members and the squared distances of every caption's list, nearest first, int32 (N, k).

    `sentences` are the tokenised training captions, repeats included, and `clips` names each one's clip.
    Members index `sentences`. Both arrays hold -1 where the pool has too few word sets.
    """
    if len(sentences) != len(clips):
        raise ValueError(f"{len(sentences)} sentences need as many clips, not {len(clips)}")
    members = np.full((len(sentences), settings.k), -1, np.int32)
    distances = members.copy()
    if len(sentences) == 0:
        return members, distances
    start = int(settings.include_self)
    if settings.include_self:
        members[:, 0], distances[:, 0] = np.arange(len(sentences)), 0

    pool = distinct_word_sets(sentences, settings.seed)
    queries, query_of = _distinct_queries(pool, clips, settings.same_clip)
    keys = _search(pool.vectors, queries, settings.k - start, device, threads)

    size = len(pool.representatives)
    squared, steps = np.divmod(keys, size)
    neighbours = pool.representatives[(queries.sets[:, None] + steps) % size]
    members[:, start:] = np.where(keys == ABSENT, -1, neighbours)[query_of]
    distances[:, start:] = np.where(keys == ABSENT, -1, squared)[query_of]
    return members, distances


def _keys(distances: np.ndarray, origins: np.ndarray, candidates: np.ndarray, size: int) -> np.ndarray:
    """Return sort keys: by distance, and then by the steps round the pool from the query's position.

    Starting from the query's own position keeps a few lucky sentences from winning the ties of every list.
    """
    steps = candidates - origins
    return distances * np.int64(size) + np.where(steps < 0, steps + size, steps)


def _distinct_queries(pool: WordSets, clips: Sequence[str], same_clip: bool) -> tuple[Queries, np.ndarray]:
    size = len(pool.representatives)
    group_of = pool.set_of if same_clip else np.unique(clips, return_inverse=True)[1]
    pairs, query_of = np.unique(group_of * size + pool.set_of, return_inverse=True)
    groups, sets = np.divmod(pairs, size)
    excluded = csr_array((np.ones(len(pairs), bool), (groups, sets)), shape=(groups.max() + 1, size))
    return Queries(sets, groups, excluded), query_of


def _search(vectors: csr_array, queries: Queries, count: int, device: Device, threads: int) -> np.ndarray:
    """Return the sort keys of the nearest word sets, in order, (queries, count)."""
    size = vectors.shape[0]
    codes, scan = binary_codes(vectors), Scan(vectors)
    search = open_search(codes, device)
    keys = np.full((len(queries.sets), count), ABSENT)
    width = min(CANDIDATES_PER_MEMBER * (count + 1), size)

    def settle(batch: np.ndarray) -> int:
        bounds, candidates = search(codes[queries.sets[batch]], width)
        keys[batch] = _best_candidates(vectors, queries, batch, candidates, bounds, count)
        limits = keys[batch, -1] // size
        # A word set that ties with the last member might come before it.
        for rows in _batches(np.flatnonzero(limits >= bounds[:, -1]), size // SCAN_FACTOR):
            keys[batch[rows]] = _best_of_all(scan, queries, batch[rows], limits[rows], count)
        return len(batch)

    with (
        ThreadPoolExecutor(min(threads, MOST_THREADS)) as workers,
        progress_bar("neighbours", len(keys), "list") as bar,
    ):
        # Narrow searches get no larger batches, so that there are enough to keep every thread busy.
        for done in workers.map(settle, _batches(np.arange(len(keys)), max(width, 512))):
            bar.update(done)
    return keys


def _batches(rows: np.ndarray, cells_per_row: int) -> list[np.ndarray]:
    step = max(1, BATCH_CELLS // max(1, cells_per_row))
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def _best_candidates(
    vectors: csr_array,
    queries: Queries,
    batch: np.ndarray,
    candidates: np.ndarray,
    bounds: np.ndarray,
    count: int,
) -> np.ndarray:
    """Return the sort keys of the nearest among the candidates that FAISS proposed."""
    size = vectors.shape[0]
    keys = np.full(candidates.shape, ABSENT)

    def measure(chosen: np.ndarray) -> None:
        for cells in _batches(np.flatnonzero(chosen), 1 + vectors.nnz // size):
            rows, columns = np.divmod(cells, chosen.shape[1])
            origins, others = queries.sets[batch[rows]], candidates[rows, columns]
            distances = np.diff((vectors[origins] != vectors[others]).indptr)
            keys[rows, columns] = _keys(distances, origins, others, size)

    groups = np.repeat(queries.groups[batch], candidates.shape[1])
    allowed = ~queries.excluded[groups, candidates.ravel()].reshape(candidates.shape)
    # The first few give a distance to beat, and most of the others' bounds already exceed it.
    first = allowed & (allowed.cumsum(axis=1) <= 2 * count)
    measure(first)
    measure(allowed & ~first & (bounds <= _smallest(keys, count)[:, -1:] // size))
    return _smallest(keys, count)


def _best_of_all(
    scan: Scan, queries: Queries, batch: np.ndarray, limits: np.ndarray, count: int
) -> np.ndarray:
    """Return the sort keys of the nearest in the whole pool, which are no farther than `limits`."""
    rows, others, distances = scan.within(queries.sets[batch], limits)
    found = _keys(distances, queries.sets[batch[rows]], others, len(scan.lengths))
    found[queries.excluded[queries.groups[batch[rows]], others]] = ABSENT
    columns = np.arange(len(rows)) - np.searchsorted(rows, rows)
    keys = np.full((len(batch), columns.max() + 1), ABSENT)
    keys[rows, columns] = found
    return _smallest(keys, count)


def _smallest(keys: np.ndarray, count: int) -> np.ndarray:
    if keys.shape[1] < count:
        keys = np.pad(keys, ((0, 0), (0, count - keys.shape[1])), constant_values=ABSENT)
    return np.sort(np.partition(keys, count - 1, axis=1)[:, :count], axis=1)
