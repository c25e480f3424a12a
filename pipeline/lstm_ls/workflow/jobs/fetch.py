"""What a run needs from elsewhere: weights and data."""

from pathlib import Path
from typing import Literal

from lstm_ls.config.settings import MOTION, Backbone, Model
from lstm_ls.features.pinning import describe, is_built_in, pinned_weights
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.features.text_tokens import TOKENIZER_FILES
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.documents import write_document
from lstm_ls.workflow.execution.locks import uses_cluster
from lstm_ls.workflow.jobs import Job
from lstm_ls.workflow.jobs.files import read_spec

WITHOUT_TEXT_ENCODER = (
    "To do without the text encoder, set `model: {concepts: false}` and take `text` out of `rank.evidence`, "
    "or give it 0 in `rank.weights`."
)


def weights(
    job: Job, backbone: Backbone | BackboneSpec, flow: bool, views: int, model: Path | None, spec: Path
) -> None:
    """Fetch and check the weights, and write their spec. A backbone of the folder `model` has one already."""
    if backbone.family != MOTION:
        if isinstance(backbone, Backbone):
            backbone = describe(backbone).model_copy(update={"flow": flow, "views": views})
        else:
            pinned_weights(backbone, model)
    write_document(spec, "backbone", backbone.model_dump(mode="json"))


def base_model(job: Job, model: Model, spec: Path) -> None:
    from lstm_ls.captioning.backends.loading import pin_base_model

    device = None if uses_cluster() else job.config.device  # the submitting machine does not run the model
    write_document(spec, "base_model", pin_base_model(model, device))


def text_encoder(job: Job, model: Path | None, backbone: Path, spec: Path) -> None:
    """Fetch and check the text encoder. The folder `model` needs it only if its reranker has `text`."""
    found = read_spec(backbone)
    try:
        if not model or _reads_text(model):
            pinned_weights(found, model, TOKENIZER_FILES)
            if not is_built_in(found):
                _try_text_encoder(found, model)
    except UserError as error:
        raise UserError(str(error) if model else f"{error}\n{WITHOUT_TEXT_ENCODER}") from error
    write_document(spec, "backbone", found.model_dump(mode="json"))


def fetch(job: Job, root: Path, part: Literal["captions", "videos"], receipt: Path) -> None:
    from lstm_ls.data import demo
    from lstm_ls.data.download import msvd

    if job.dataset.layout == "demo":
        demo.render(root)
    else:
        msvd.fetch(root, job.dataset.sources, part)
    write_document(receipt, "fetched", {"root": str(root), "part": part})


def _reads_text(model: Path) -> bool:
    from lstm_ls.captioning.folder import ModelPackage
    from lstm_ls.captioning.reranking.reranker import reranker_of

    return not (reranker := reranker_of(ModelPackage.read(model))) or bool(reranker.final_weights)


def _try_text_encoder(spec: BackboneSpec, model: Path | None) -> None:
    from lstm_ls.features.text_encoder import TextEncoder
    from lstm_ls.runtime.devices import choose_device

    TextEncoder(spec, choose_device("cpu"), model)(["a"])
