"""A job's models: from their plans and the job's files to a `ModelPackage`, and on to a `Captioner`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lstm_ls.captioning.card import Card
from lstm_ls.captioning.folder import Member, ModelPackage
from lstm_ls.features.spec import with_views
from lstm_ls.storage.documents import read_document
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.files import feature_spec, read_spec
from lstm_ls.workflow.planning.steps import CaptionerPlan, ModelPlan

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

    def member(plan: ModelPlan) -> Member:
        if not plan.training:
            return Member(new_card(plan, backbones))
        card, folder = Member.read(models.of(plan.training))
        # A self-taught model is trained on more views than it may caption from.
        features = tuple(with_views(spec, plan.views) for spec in card.features)
        return Member(card.model_copy(update={"features": features}), folder)

    return list(map(member, plans))


def package_of(
    plan: CaptionerPlan,
    backbones: Files,
    models: Files = NO_FILES,
    reranker: Path | None = None,
    probe: Path | None = None,
) -> ModelPackage:
    """Return the model that a plan describes: the user's folder, or one of the run's own files."""
    if folder := plan.ensemble[0].folder:
        return ModelPackage.read(folder, plan.effort)
    assert plan.generate
    judge = read_spec(backbones.of(plan.judge)) if plan.judge else None
    members = members_of(plan.ensemble, backbones, models)
    return ModelPackage(members, plan.generate, reranker, rank=plan.rank, judge=judge, probe=probe)


def load_captioner(job: Job, package: ModelPackage) -> "Captioner":
    """Load a model. Only this imports torch, so a job whose results are cached never waits for it."""
    from lstm_ls.captioning.captioner import Captioner

    return Captioner.from_config(package, job.config)
