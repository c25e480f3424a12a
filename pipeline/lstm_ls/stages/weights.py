"""Make sure of a backbone's weights, and write down what it is."""

from pathlib import Path

from lstm_ls.config.settings import Backbone
from lstm_ls.features.description import Description
from lstm_ls.features.extraction import describe, described_weights
from lstm_ls.stages.job import Job
from lstm_ls.storage.documents import write_document


def run(
    job: Job, backbone: Backbone | Description, model: Path | None = None, flow: bool = False, **_: str
) -> None:
    """With `model`, the backbone is that model folder's, and is described already."""
    if isinstance(backbone, Backbone):
        backbone = describe(backbone).model_copy(update={"flow": flow})
    else:
        described_weights(backbone, model)
    write_document(job.outputs[0], "backbone", backbone.model_dump(mode="json"))
