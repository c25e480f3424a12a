rule generate:
    """Caption the test clips."""
    input:
        clips=step("usable").clips,
        models=steps("train").model_folder,  # the experiment's, and its partners'
        features=steps("train/pool").pooled,
        ranker=step("rank").ranker,
    output:
        predictions="work/{dataset}/generate/{key}/predictions.json",
    log: "work/{dataset}/generate/{key}/generate.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("generate.generate")


rule caption:
    """Caption a shard's videos with the data set's `model`."""
    input:
        changes,  # to that model
        step("tower").description,
        probed=step("probe").probed,
        sources=steps("extract").stored,
    output:
        rows="work/{dataset}/caption/{key}/{shard}.json",
    log: "work/{dataset}/caption/{key}/{shard}.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("generate.caption")
