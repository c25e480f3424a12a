"""Tokenise the usable training clips' captions: they are the sentence pool, and give the words."""

import logging
from pathlib import Path

import pandas as pd

from lstm_ls.config import settings as sections
from lstm_ls.datasets.read import read_captions
from lstm_ls.errors import UserError
from lstm_ls.planning.steps import Step
from lstm_ls.stages.job import Job
from lstm_ls.stages.splits import UNPAIRED, captions_of, clips_of
from lstm_ls.storage.documents import write_document
from lstm_ls.storage.tables import write_table
from lstm_ls.text.casing import opens_with_capital, usual_casing
from lstm_ls.text.tokens import tokenize
from lstm_ls.text.vocabulary import SIGNS, build_vocabulary

logger = logging.getLogger(__name__)


def run(job: Job, settings: sections.Vocabulary, catalog: Step, usable: Step, unpaired: Path | None) -> None:
    captions = captions_of(catalog, clips_of(usable, "train"))
    if unpaired:
        extra = read_captions(unpaired)["caption"]
        names = [f"{UNPAIRED}{number}" for number in range(len(extra))]
        captions = pd.concat([captions, pd.DataFrame({"clip": names, "caption": extra})], ignore_index=True)
    sentences = captions.assign(words=captions["caption"].map(tokenize))
    sentences = sentences[sentences["words"].map(len) > 0]
    if wordless := len(captions) - len(sentences):
        logger.warning("%d training captions hold no word, and are not trained on.", wordless)
    vocabulary = build_vocabulary(sentences["words"], settings.min_count)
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
