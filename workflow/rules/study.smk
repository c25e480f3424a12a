rows = Inputs(launch, "tabulate")


rule tabulate:
    """A study's table, each row's metrics, and the predictions and table of clips of each of its seeds."""
    input:
        rows.changes,  # to the study, or damage to these outputs
        captions=rows.step("score/catalog").captions,
        scores=rows.steps("score").scores,
        clip_scores=rows.steps("score").clip_scores,
        predictions=rows.steps("score/generate").predictions,
        details=rows.steps("score/generate").details,
        histories=rows.steps("score/train").history,
        sentences=rows.steps("score/train/vocabulary").sentences,
    output:
        markdown=update("results/{dataset}/studies/{study}/table.md"),
        csv=update("results/{dataset}/studies/{study}/table.csv"),
        latex=update("results/{dataset}/studies/{study}/table.tex"),
        row_folders=update(directory("results/{dataset}/studies/{study}/rows")),
    log: "work/{dataset}/selected/studies/{study}/table.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("study.tabulate")
