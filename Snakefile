"""Clips and captions in, a trained and scored captioner out. The settings are in config.yaml.

In a rule, `step("split").clips` is that output of the `split` step that the job needs, and `steps` is a list
of such. "a|b" is whichever of two stages the data set has, and "a/b" is the `b` that `a` needs. An input is
absent if the job needs no such step: lstm_ls.workflow.planning.graph decides that. {key} is a hash of a step's
settings and of the steps before it. `call` names the job's function in lstm_ls.workflow.jobs, which takes
the named files. An input without a name only orders the jobs:

  changes        reruns a job for what no file shows, such as an edit to the videos or the reviews
  download       waits for `fetch`, if the data is absent
  passed_check   waits for `check`, so that a missing video stops a run before any decoding

A rule that writes to results/ has no {key}, so it gets its `step` and `steps` from `Inputs(launch, stage)`.
The output `stored` is a manifest of features in cache_dir for `extract`, and a store for `import_features`.
"""

from lstm_ls.config.load import NAME
from lstm_ls.workflow.execution.commands import Execution, named_files
from lstm_ls.workflow.snakefile.inputs import Inputs
from lstm_ls.workflow.snakefile.launch import Launch
from lstm_ls.workflow.planning.steps import STAGES
from lstm_ls.workflow.snakefile.targets import Targets

launch = Launch(config, rules, workflow.is_main_process)
execution, targets, inputs = Execution(workflow, launch), Targets(launch), Inputs(launch)
call, environment, resources = execution.call, execution.environment, execution.resources
step, steps, changes = inputs.step, inputs.steps, inputs.changes
download, passed_check = inputs.download, inputs.passed_check


container: execution.image


wildcard_constraints:
    dataset=NAME,
    experiment=NAME,
    study=NAME,
    key="[0-9a-f]+",
    shard=r"\d+-of-\d+",


rule all:
    input:
        targets.default,


include: "workflow/rules/fetch.smk"
include: "workflow/rules/inventory.smk"
include: "workflow/rules/catalog.smk"
include: "workflow/rules/extract.smk"
include: "workflow/rules/lists.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/rank.smk"
include: "workflow/rules/motion.smk"
include: "workflow/rules/generate.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/publish.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/study.smk"
include: "workflow/rules/match.smk"
include: "workflow/rules/scenes.smk"
include: "workflow/rules/speech.smk"
include: "workflow/rules/caption.smk"
include: "workflow/rules/collection.smk"
include: "workflow/rules/teach.smk"
include: "workflow/rules/review.smk"
include: "workflow/rules/targets.smk"


onstart:
    execution.on_start()


onsuccess:
    execution.on_end()


onerror:
    execution.on_end()
