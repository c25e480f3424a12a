"""The training sentences: their words, each one's ranking list, and its triplet matrix."""

import logging
from pathlib import Path

import pandas as pd

from lstm_ls.config import settings as sections
from lstm_ls.config.settings import Lists
from lstm_ls.data.read import read_captions
from lstm_ls.data.tokens import tokenize
from lstm_ls.lists.orders import tfidf_distances
from lstm_ls.lists.own import own_lists
from lstm_ls.lists.triplets import graded_matrices, triplet_matrices
from lstm_ls.model.folder import read_card
from lstm_ls.model.lstm.casing import opens_with_capital, usual_casing
from lstm_ls.model.lstm.vocabulary import SIGNS, build_vocabulary
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.arrays import read_arrays, write_arrays
from lstm_ls.storage.documents import write_document
from lstm_ls.storage.tables import read_table, write_table
from lstm_ls.workflow.jobs import Job
from lstm_ls.workflow.jobs.splits import UNPAIRED, captions_of, clips_of, sentences_of, videos_of

logger = logging.getLogger(__name__)


def vocabulary(
    job: Job,
    settings: sections.Vocabulary,
    unpaired: Path | None,
    captions: Path,
    clips: Path,
    catalogued: Path,
    words: Path,
    sentences: Path,
    all_clips: Path | None = None,
    as_written: bool = False,
) -> None:
    texts = captions_of(captions, clips_of(clips, "train"), clips)
    if unpaired and all_clips:
        texts = pd.concat([texts, _unpaired_captions(unpaired, catalogued, all_clips)], ignore_index=True)
    table = texts.assign(words=texts["caption"].map(tokenize))
    table = table[table["words"].map(len) > 0]
    if wordless := len(texts) - len(table):
        logger.warning("%d training captions hold no word, and are not trained on.", wordless)
    chosen = build_vocabulary(table["words"], settings.min_count).words
    if chosen == SIGNS and job.step.one("usable").stage != "usable":  # a tiny part must not stop the run
        chosen = build_vocabulary(table["words"], 1).words
    if chosen == SIGNS and job.step.one("usable").stage != "choices":  # reviews may have nothing to teach
        raise UserError(
            f"No word occurs {settings.min_count} times in the {len(texts)} training captions. "
            "Add captions, or lower vocabulary.min_count."
        )
    usual = usual_casing(texts["caption"])
    casing = {word: usual[word] for word in chosen if word in usual}
    capitalise = opens_with_capital(texts["caption"])
    write_document(words, "vocabulary", {"words": chosen, "capitalise": capitalise, "casing": casing})
    write_table(sentences, "sentences", table[["clip", "words", *["caption"] * as_written]])


def neighbours(job: Job, settings: Lists, sentences: Path, lists: Path) -> None:
    from lstm_ls.lists.neighbours import nearest_sentences

    table = read_table(sentences, "sentences")
    words, clips = list(map(list, table["words"])), list(table["clip"])
    members, distances = nearest_sentences(
        words, clips, settings, device=job.config.device, threads=job.threads
    )
    write_arrays(lists, "lists", {"members": members, "squared_distances": distances})


def propose(
    job: Job,
    k: int,
    max_words: int | None,
    *,
    clips: Path,
    features: Path,
    sentences: Path,
    model_folder: Path,
    lists: Path,
    candidates: Path,
) -> None:
    from lstm_ls.model.families import load_model
    from lstm_ls.runtime.devices import choose_device

    names, (paired, unpaired) = clips_of(clips, "train"), sentences_of(sentences)
    device = choose_device(job.config.device)
    model = load_model(model_folder, read_card(model_folder), device, job.config.allow_import)
    found = model.generate(model.tensor(videos_of(features, names)), k, max_words)
    beams = [[one.caption for one in beam] for beam in found]
    rows = pd.Index(names).get_indexer(pd.Index(paired["clip"]))
    members, distances = own_lists(beams, list(paired["words"]), rows, k, len(unpaired))
    write_arrays(lists, "lists", {"members": members, "squared_distances": distances})
    write_table(
        candidates, "candidates", pd.DataFrame({"caption": [text for beam in beams for text in beam]})
    )


def triplets(job: Job, order: str, graded: bool, lists: Path, sentences: Path, matrices: Path) -> None:
    found = read_arrays(lists, "lists")
    distances, arrays = found["squared_distances"], {}
    if order != "binary":
        table = read_table(sentences, "sentences")
        distances = arrays["distances"] = tfidf_distances(
            list(table["words"]), list(table["clip"]), found["members"], to_clip=order == "consensus"
        )
    arrays["triplets"] = graded_matrices(distances) if graded else triplet_matrices(distances)
    write_arrays(matrices, "triplets", arrays)


def _unpaired_captions(path: Path, catalogued: Path, all_clips: Path) -> pd.DataFrame:
    """The file may be the data set's own. Of its clips, only training clips that have no features count."""
    clips, kept = read_table(catalogued, "clips"), read_table(all_clips, "usable")["clip"]
    clips = clips[(clips["split"] != "train") | clips["clip"].isin(kept)]
    barred, captions = {*clips["clip"], *clips["alias"]} - {""}, read_captions(path)
    is_barred = captions["clip"].isin(barred) | captions["alias"].isin(barred)
    if is_barred.any():
        logger.warning(
            "%s: %d captions are of this data set's clips, and are left out.", path, is_barred.sum()
        )
    texts = [caption for caption in captions["caption"][~is_barred] if tokenize(caption)]
    if not texts:
        raise UserError(
            f"unpaired: {path} holds no caption that the data set does not have. Name another file."
        )
    return pd.DataFrame({"clip": [f"{UNPAIRED}{number}" for number in range(len(texts))], "caption": texts})
