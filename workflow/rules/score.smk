rule score:
    """Score every seed's captions with pycocoevalcap."""
    input:
        predictions=steps("generate").predictions,
        details=steps("generate").details,
        captions=step("catalog").captions,
        notes=step("catalog").notes,
        parts=steps("split").clips,  # one, or one for each fold
        split_summary=step("split").summary,
        left_out=step("usable").left_out,
        histories=steps("train").history,
    output:
        scores="work/{dataset}/score/{key}/scores.json",
        clip_scores=directory("work/{dataset}/score/{key}/clips.zarr"),
    log: "work/{dataset}/score/{key}/score.log"
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("score.score")
