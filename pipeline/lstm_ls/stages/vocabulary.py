"""Tokenise the usable training clips' captions: they are the sentence pool, and give the words."""

import logging
from pathlib import Path

import pandas as pd

from lstm_ls.config import settings as sections
from lstm_ls.data.read import read_captions
from lstm_ls.data.tokens import tokenize
from lstm_ls.model.lstm.casing import opens_with_capital, usual_casing
from lstm_ls.model.lstm.vocabulary import SIGNS, build_vocabulary
from lstm_ls.planning.steps import Step
from lstm_ls.runtime.errors import UserError
from lstm_ls.stages.job import Job
from lstm_ls.stages.splits import UNPAIRED, captions_of, clips_of
from lstm_ls.storage.documents import write_document
from lstm_ls.storage.tables import read_table, write_table

logger = logging.getLogger(__name__)


def run(job: Job, settings: sections.Vocabulary, catalog: Step, usable: Step, unpaired: Path | None) -> None:
    captions = captions_of(catalog, clips_of(usable, "train"))
    if unpaired:
        captions = pd.concat([captions, _unpaired_captions(unpaired, catalog, usable)], ignore_index=True)
    sentences = captions.assign(words=captions["caption"].map(tokenize))
    sentences = sentences[sentences["words"].map(len) > 0]
    if wordless := len(captions) - len(sentences):
        logger.warning("%d training captions hold no word, and are not trained on.", wordless)
    vocabulary = build_vocabulary(sentences["words"], settings.min_count)
    if vocabulary.words == SIGNS and usable.stage == "fold":
        vocabulary = build_vocabulary(
            sentences["words"], 1
        )  # a fold of a tiny data set must not stop the run
    if vocabulary.words == SIGNS:
        raise UserError(
            f"No word occurs {settings.min_count} times in the {len(captions)} training captions. "
            "Add captions, or lower vocabulary.min_count."
        )
    casing = usual_casing(captions["caption"])
    write_document(
        job.outputs[0],
        "vocabulary",
        {
            "words": vocabulary.words,
            "capitalise": opens_with_capital(captions["caption"]),
            "casing": {word: casing[word] for word in vocabulary.words if word in casing},
        },
    )
    write_table(job.outputs[1], "sentences", sentences[["clip", "words"]])


def _unpaired_captions(path: Path, catalog: Step, usable: Step) -> pd.DataFrame:
    """The file may be the data set's own. Of its clips, only training clips that have no features count."""
    while usable.stage == "fold":
        usable = usable.parents[0]
    clips, kept = read_table(catalog.outputs()[0], "clips"), read_table(usable.outputs()[0], "usable")["clip"]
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
