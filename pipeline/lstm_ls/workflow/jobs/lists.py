"""The training sentences: their words, their ranked lists, and those lists' triplet matrices."""

import logging
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from lstm_ls.captioning.backends.lstm.vocabulary import SIGNS, vocabulary_record
from lstm_ls.captioning.folder import Member, ModelPackage
from lstm_ls.config.settings import Generate, Lists, Vocabulary
from lstm_ls.data.tokens import tokenize
from lstm_ls.data.unpaired import unpaired_captions
from lstm_ls.lists.sources import ListInputs, make_lists
from lstm_ls.lists.triplets import triplets_of
from lstm_ls.runtime.errors import UserError
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.arrays import write_arrays
from lstm_ls.storage.documents import write_document
from lstm_ls.storage.tables import read_table, write_table
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.clips import UNPAIRED, captions_of, clips_of, open_clips
from lstm_ls.workflow.jobs.models import load_captioner

logger = logging.getLogger(__name__)


def vocabulary(
    job: Job,
    settings: Vocabulary,
    unpaired: Path | None,
    *,
    clips: Path,
    captions: Path,
    catalogued: Path | None = None,
    usable: Path | None = None,
    words: Path,
    sentences: Path,
) -> None:
    texts = captions_of(captions, clips_of(clips, "train")["clip"])[["clip", "caption"]]
    if unpaired and catalogued and usable:
        more = unpaired_captions(
            unpaired, read_table(catalogued, "clips"), read_table(usable, "clips")["clip"]
        )
        names = [f"{UNPAIRED}{number}" for number in range(len(more))]
        texts = pd.concat([texts, pd.DataFrame({"clip": names, "caption": more})], ignore_index=True)
    table = texts.assign(words=texts["caption"].map(tokenize))
    table = table[table["words"].map(len) > 0]
    if wordless := len(texts) - len(table):
        logger.warning("%d training captions hold no word, and are not trained on.", wordless)
    record = vocabulary_record(texts["caption"], table["words"], settings.min_count)
    if record["words"] == SIGNS and job.step.one("split").settings["selections"]:
        record = vocabulary_record(texts["caption"], table["words"], 1)  # a tiny fold must not stop the run
    if record["words"] == SIGNS and not job.step.all("split/reviews"):  # reviews may have nothing to teach
        raise UserError(
            f"No word occurs {settings.min_count} times in the {len(texts)} training captions. "
            "Add captions, or lower vocabulary.min_count."
        )
    write_document(words, "vocabulary", record)
    write_table(sentences, "sentences", table)


def lists(
    job: Job,
    settings: Lists,
    max_words: int | None = None,
    *,
    clips: Path,
    sentences: Path,
    features: Files = NO_FILES,
    backbones: Files = NO_FILES,
    warmed_up: Path | None = None,
    table: Path,
) -> None:
    rows = clips_of(clips, "train")

    def generate() -> Iterator[list[str]]:
        assert warmed_up
        search = Generate(beam_size=settings.k, max_words=max_words, length_penalty=0)
        captioner = load_captioner(job, ModelPackage([Member.read(warmed_up)], search))
        found = captioner.candidates(open_clips(job, rows, features, backbones, captioner.frame_requests))
        for candidates in progress_bar("lists", len(rows), "clip", iterable=found):
            yield [one.caption for one in candidates]

    captions = read_table(sentences, "sentences")
    inputs = ListInputs(settings, rows, captions, generate, job.config.device, job.threads)
    write_table(table, "lists", make_lists(inputs))


def triplets(job: Job, graded: bool, *, lists: Path, matrices: Path) -> None:
    write_arrays(matrices, "triplets", {"triplets": triplets_of(read_table(lists, "lists"), graded)})
