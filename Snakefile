"""Clips and captions in, a trained and scored captioner out. The settings are in config.yaml."""

from lstm_ls.config.load import NAME
from lstm_ls.launching.execution import Execution
from lstm_ls.launching.launch import Launch
from lstm_ls.planning.steps import STAGES
from lstm_ls.launching.targets import Targets

launch = Launch(config, workflow.is_main_process)
jobs = Execution(workflow, launch)
targets = Targets(launch)
RUN = "{params.command:q} --threads {threads} --log {log:q}"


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
include: "workflow/rules/catalog.smk"
include: "workflow/rules/decode.smk"
include: "workflow/rules/extract.smk"
include: "workflow/rules/lists.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/rank.smk"
include: "workflow/rules/generate.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/publish.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/targets.smk"


onstart:
    jobs.on_start()


onerror:
    jobs.on_error()
