"""What a run needs from elsewhere: weights and data."""

from pathlib import Path
from typing import Literal

from lstm_ls.config.settings import Backbone
from lstm_ls.features.description import Description
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.documents import write_document
from lstm_ls.workflow.jobs import Job
from lstm_ls.workflow.jobs.files import read_description

WITHOUT = (
    "To do without the text tower, set `model: {concepts: false}` and take `text` out of `rank.evidence`."
)


def weights(
    job: Job,
    backbone: Backbone | Description,
    description: Path,
    model: Path | None = None,
    flow: bool = False,
) -> None:
    """With `model`, the backbone is that model folder's, and is described already."""
    from lstm_ls.features.extraction import describe, described_weights

    if isinstance(backbone, Backbone):
        backbone = describe(backbone).model_copy(update={"flow": flow})
    else:
        described_weights(backbone, model)
    write_document(description, "backbone", backbone.model_dump(mode="json"))


def tower(job: Job, model: Path | None, backbone: Path, description: Path) -> None:
    from lstm_ls.features.text_tower import TextTower
    from lstm_ls.model.ranker.ranker import ranks_by_text
    from lstm_ls.runtime.devices import choose_device

    described = read_description(backbone)
    try:
        if model is None or ranks_by_text(model):
            TextTower(described, choose_device("cpu"), model)(["a"])
    except UserError as error:
        raise UserError(str(error) if model else f"{error}\n{WITHOUT}") from error
    write_document(description, "backbone", described.model_dump(mode="json"))


def fetch(job: Job, root: Path, part: Literal["captions", "videos"], receipt: Path) -> None:
    from lstm_ls.data import demo
    from lstm_ls.data.download import msvd

    if job.dataset.layout == "demo":
        demo.render(root)
    else:
        msvd.fetch(root, job.dataset.sources, part)
    write_document(receipt, "fetched", {"root": str(root), "part": part})
