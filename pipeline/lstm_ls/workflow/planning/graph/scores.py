"""The steps behind an experiment's scores: its splits, ensembles, reranker and captions."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

from lstm_ls.config.experiment import Experiment
from lstm_ls.config.project import Config
from lstm_ls.config.settings import ImportedFeatures, Score
from lstm_ls.features.spec import MOTION_SPEC
from lstm_ls.runtime.errors import UserError
from lstm_ls.workflow.planning.graph.captioners import (
    captioner_plan,
    judge_steps,
    needs_of,
    self_teaching_step,
)
from lstm_ls.workflow.planning.graph.features import (
    catalog_step,
    extraction_step,
    model_plan,
    probe_step,
    source_steps,
    text_encoder_steps,
)
from lstm_ls.workflow.planning.graph.training import Recipe, training_step
from lstm_ls.workflow.planning.steps import ModelPlan, Step, Steps


def _narrowed(split: Step, selection: Mapping[str, int | None]) -> Step:
    """Return the `split` step that makes one more selection: a fold, or a subset."""
    return replace(split, settings={"selections": (*split.settings["selections"], selection)})


def _folds(split: Step, folds: int | None) -> Steps:
    return tuple(_narrowed(split, {"fold": fold, "folds": folds}) for fold in range(folds or 0))


def score_step(config: Config, name: str, experiment: Experiment, folds: int | None = None) -> Step:
    """Return the step that scores an experiment. With `folds`, it scores all the folds' captions together."""
    dataset = config.datasets[name]
    if dataset.scenes:
        raise UserError(
            f"datasets.{name} has no captions to score against. Ask for results/{name}/captions.csv."
        )
    catalog = catalog_step(name, dataset)
    policy = {"missing_clips": dataset.missing_clips, "trains": experiment.is_trained}
    members = (experiment, *experiment.partners)  # also with no ranker, so that turning it off trains nothing
    if any(one.flow for one in members) and dataset.video_folder is None:
        raise UserError(
            f"datasets.{name}: optical flow needs `videos`. In a study, leave its row out: `skip: [S2VT]`."
        )
    if config.score.reversed and any(
        isinstance(source, ImportedFeatures) for one in members for source in one.sources
    ):
        raise UserError(
            "score.reversed needs videos to play backwards, and this experiment imports features."
        )

    check = None
    if experiment.usable_judge or any(one.reads_videos for one in members):
        check = Step(name, "check", policy, (catalog, probe_step(name, dataset)))
    sources = [source_steps(name, dataset, one, check) for one in members]
    usable = Step(name, "usable", policy, (catalog, *chain(*sources), *filter(None, [check])))

    whole = Step(name, "split", {"selections": ()}, (usable, catalog))
    parts = _folds(whole, folds) or (whole,)
    if experiment.subset.clips or experiment.subset.captions:
        parts = tuple(_narrowed(part, experiment.subset.model_dump()) for part in parts)
    score = config.score.model_copy(update={"split": "test"}) if folds else config.score  # a fold's own
    by_part = [_generations(experiment, part, sources, check, score) for part in parts]
    generations = [step for of_a_seed in zip(*by_part, strict=True) for step in of_a_seed]
    trainings = [step for generate in generations for step in generate.all("train")[:1]]
    return Step(name, "score", {"settings": score}, (catalog, usable, *parts, *trainings, *generations))


def _generations(
    experiment: Experiment, split: Step, sources: list[Steps], check: Step | None, score: Score
) -> list[Step]:
    """Return a `generate` step for each seed. One reranker serves all. `sources` are those of each member."""
    name, rank, probe = split.dataset, experiment.usable_rank, check and check.one("probe")

    def ensemble(clips: Step, seed: int) -> list[ModelPlan]:
        found = []
        for member, own in zip(experiment.members, sources, strict=False):
            plan, training = model_plan(name, member.usable_model, member.pool, own), None
            if member.is_self_taught and probe:
                training = self_teaching_step(member, probe, clips, seed)
            elif member.is_trained:
                training = training_step(plan, Recipe.of(member), clips, seed)
            found.append(replace(plan, training=training))
        return found

    seeds = (
        experiment.seeds if experiment.is_trained else experiment.seeds[:1]
    )  # no seed changes its captions
    by_seed, reranker = {seed: ensemble(split, seed) for seed in seeds}, []
    if experiment.has_reranker and (rank.folds or rank.needs_captions):
        first, held_out = by_seed[seeds[0]], [ensemble(fold, 0) for fold in _folds(split, rank.folds)]
        member, judge = first[experiment.retrieval_member], judge_steps(experiment, probe, check=check)
        assert first[0].training  # only a partner may be untrained
        needs = [split, first[0].training.one("vocabulary"), *needs_of(chain(*held_out)), *judge]
        if rank.needs_captions:
            needs += [
                *member.sources,
                Step(name, "retrieve", {"pool": member.pool}, (split, *member.sources)),
            ]
        needs += text_encoder_steps(judge or member.sources) if "text" in rank.evidence else ()
        settings = {
            "settings": rank,
            "generate": experiment.with_effort("careful").generate,
            "folds": held_out,
        }
        reranker = [Step(name, "rank", settings, tuple(needs))]

    motion = _motion_steps(experiment, split, sources, check) if experiment.has_motion_probe and check else ()

    def generation(seed: int) -> Step:
        captioner, needs = captioner_plan(experiment, by_seed[seed], probe, check=check)
        settings = {"captioner": captioner, "split": score.split, "seed": seed}
        settings |= {"also_reversed": True} if score.reversed else {}
        return Step(
            name,
            "generate",
            settings,
            tuple({one.key: one for one in (split, *needs, *reranker, *motion)}.values()),
        )

    return list(map(generation, by_seed))


def _motion_steps(experiment: Experiment, split: Step, sources: list[Steps], check: Step) -> Steps:
    """Return the step that fits the motion probe, and the extractions that it reads. One serves all seeds."""
    clips, member = check.one("probe"), experiment.retrieval_member
    position = experiment.members[member].text_encoder
    own = () if position is None else (sources[member][position],)
    features = (
        extraction_step(clips, MOTION_SPEC, check=check),
        *(judge_steps(experiment, clips, check=check) or own),
    )
    return Step(split.dataset, "motion_probe", {}, (split, *features)), *features
