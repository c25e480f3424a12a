shown = Inputs(launch, "report")


rule report:
    """One page on the selected experiment. It also reads the videos, for its pictures."""
    input:
        shown.changes,  # to the selection, or damage to the page
        shown.reported,
        clips=shown.step("score/catalog").clips,
        captions=shown.step("score/catalog").captions,
        lists=shown.steps("score/train/lists").table,
        matrices=shown.steps("score/train/triplets").matrices,
        scores=shown.steps("score").scores,
        clip_scores=shown.steps("score").clip_scores,
        predictions=shown.steps("score/generate").predictions,
        details=shown.steps("score/generate").details,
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


use rule report as run_report with:
    output:
        page="results/{dataset}/runs/{experiment}/report.html",
    log: "work/{dataset}/selected/runs/{experiment}/report.log"
