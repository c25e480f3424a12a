"""A job's models: from their plans and the job's files to a `ModelPackage`, and on to a `Captioner`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lstm_ls.captioning.card import Card
from lstm_ls.captioning.folder import Member, ModelPackage
from lstm_ls.config.settings import Generate
from lstm_ls.storage.documents import read_document
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.files import feature_spec
from lstm_ls.workflow.planning.steps import ModelPlan

if TYPE_CHECKING:
    from lstm_ls.captioning.captioner import Captioner


def new_card(plan: ModelPlan, backbones: Files) -> Card:
    """Return the card of a model before any training."""
    pinned = read_document(backbones.of(plan.base_model), "base_model") if plan.base_model else None
    return Card.new(
        plan.model, [feature_spec(source, backbones) for source in plan.sources], plan.pool, pinned
    )


def members_of(plans: Sequence[ModelPlan], backbones: Files, models: Files = NO_FILES) -> list[Member]:
    """Return an ensemble's models. `models` are the folders of their trainings."""
    return [
        Member.read(models.of(one.training)) if one.training else Member(new_card(one, backbones))
        for one in plans
    ]


def collection_model(
    base: ModelPlan, generate: Generate | None, backbones: Files, finetuned: Path | None = None
) -> ModelPackage:
    """Return the model that captions a collection: its reviews', the user's folder, or `pretrained`."""
    if folder := finetuned or base.folder:
        return ModelPackage.read(folder)
    assert generate
    return ModelPackage(members_of([base], backbones), generate)


def load_captioner(job: Job, package: ModelPackage) -> "Captioner":
    """Load a model. Only this imports torch, so a job whose results are cached never waits for it."""
    from lstm_ls.captioning.captioner import Captioner

    return Captioner.from_config(package, job.config)
