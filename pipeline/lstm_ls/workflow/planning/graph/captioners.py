"""The steps that a captioner needs beside its models: its judge, and the teaching of a self-taught one."""

from collections.abc import Iterable, Sequence
from typing import Any

from lstm_ls.config.experiment import Experiment
from lstm_ls.config.settings import Backbone
from lstm_ls.features.spec import MOTION_SPEC
from lstm_ls.workflow.planning.graph.features import extraction_step, model_plan, text_encoder_steps
from lstm_ls.workflow.planning.graph.training import Recipe, training_step
from lstm_ls.workflow.planning.steps import CaptionerPlan, ModelPlan, Step, Steps


def untrained_captioner(
    experiment: Experiment, clips: Step, sample: Steps = ()
) -> tuple[CaptionerPlan, Steps]:
    """Return the plan of an experiment's model before any training, and the steps that captioning needs."""
    backbones = [source for source in experiment.sources if isinstance(source, Backbone)]
    sources = tuple(extraction_step(clips, one, views=experiment.views, sample=sample) for one in backbones)
    model = model_plan(clips.dataset, experiment.usable_model, experiment.pool, sources)
    return captioner_plan(experiment, [model], clips, sample=sample)


def captioner_plan(
    experiment: Experiment, ensemble: Sequence[ModelPlan], clips: Step | None, **extraction: Any
) -> tuple[CaptionerPlan, Steps]:
    """Return the plan of an ensemble with the experiment's reranker, and the steps that captioning needs."""
    rank, judge = (
        experiment.usable_rank if experiment.has_reranker else None,
        judge_steps(experiment, clips, **extraction),
    )
    encoder = text_encoder_steps(judge)
    generate = experiment.generate
    if experiment.model.server:  # each further candidate would be a request, and only the first is used
        generate = generate.model_copy(update={"beam_size": 1})
    plan = CaptionerPlan(tuple(ensemble), generate, rank, next(iter(encoder), None))
    states_camera = ensemble[0].model.states_camera
    return plan, (
        *needs_of(ensemble),
        *([extraction_step(clips, MOTION_SPEC, **extraction)] if clips and states_camera else ()),
        *encoder,
        *(judge if experiment.generate.effort == "careful" else ()),
    )


def judge_steps(experiment: Experiment, clips: Step | None, **extraction: Any) -> Steps:
    """Return the step that extracts the features of the experiment's `judge`, or no step."""
    judge = experiment.usable_judge
    return (extraction_step(clips, judge, **extraction),) if judge and clips else ()


def needs_of(plans: Iterable[ModelPlan]) -> Steps:
    return tuple({step.key: step for plan in plans for step in plan.needs}.values())


def self_teaching_step(experiment: Experiment, clips: Step, among: Step, seed: int) -> Step:
    """Return the step that trains on careful captions of a sample of `among`: a split, or the scenes."""
    name = clips.dataset
    sample = Step(name, "sample", {"count": experiment.lists.clips}, (among,))
    teacher, needs = untrained_captioner(experiment.teacher, clips, (sample,))
    careful = Step(name, "caption", {"captioner": teacher}, (clips, sample, *needs))
    judged = Step(name, "judged", {"k": experiment.lists.k}, (sample, careful))
    student = model_plan(name, experiment.usable_model, experiment.pool, teacher.ensemble[0].sources)
    return training_step(
        student, Recipe.of(experiment), Step(name, "split", {"selections": ()}, (judged,)), seed
    )
