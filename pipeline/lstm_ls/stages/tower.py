"""Make sure of a backbone's text tower and tokenizer, before any video work."""

from pathlib import Path

import torch

from lstm_ls.features.text_tower import TextTower
from lstm_ls.model.ranker.ranker import ranks_by_text
from lstm_ls.planning.steps import Step
from lstm_ls.runtime.errors import UserError
from lstm_ls.stages.job import Job
from lstm_ls.stages.records import read_description
from lstm_ls.storage.documents import write_document

WITHOUT = (
    "To do without the text tower, set `model: {concepts: false}` and take `text` out of `rank.evidence`."
)


def run(job: Job, model: Path | None, weights: Step) -> None:
    """With `model`, the backbone is that model folder's."""
    description = read_description(weights)
    try:
        if model is None or ranks_by_text(model):
            TextTower(description, torch.device("cpu"), model)(["a"])
    except UserError as error:
        raise UserError(str(error) if model else f"{error}\n{WITHOUT}") from error
    write_document(job.outputs[0], "backbone", description.model_dump(mode="json"))
