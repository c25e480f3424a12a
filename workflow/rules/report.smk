shown = Inputs(launch, "report")
rows = Inputs(launch, "tabulate")


rule report:
    """One page on the selected experiment. It also reads the videos, for its pictures."""
    input:
        shown.changes,  # to the selection
        clips=shown.step("score/catalog").clips,
        captions=shown.step("score/catalog").captions,
        lists=shown.steps("score/train/neighbours").lists,
        matrices=shown.steps("score/train/triplets").matrices,
        candidates=shown.steps("score/train/propose").candidates,
        scores=shown.steps("score").scores,
        clip_scores=shown.steps("score").clip_scores,
        predictions=shown.steps("score/generate").predictions,
        histories=shown.steps("score/train").history,
        sentences=shown.steps("score/train/vocabulary").sentences,
    output:
        page="results/{dataset}/report.html",
    log: "work/{dataset}/selected/report.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("report.report")


use rule report as study_report with:
    output:
        page="results/{dataset}/studies/{study}/report.html",
    log: "work/{dataset}/selected/studies/{study}/report.log"


rule tabulate:
    """A study's table."""
    input:
        rows.changes,  # to the study
        scores=rows.steps("score").scores,
        clip_scores=rows.steps("score").clip_scores,
        predictions=rows.steps("score/generate").predictions,
        histories=rows.steps("score/train").history,
        sentences=rows.steps("score/train/vocabulary").sentences,
    output:
        markdown="results/{dataset}/studies/{study}/table.md",
        csv="results/{dataset}/studies/{study}/table.csv",
        latex="results/{dataset}/studies/{study}/table.tex",
    log: "work/{dataset}/selected/studies/{study}/table.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("report.tabulate")
