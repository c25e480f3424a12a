rule match:
    """Find each video's decisions, also after it was encoded again."""
    input:
        changes,  # to the scenes that are reviewed
        probed=step("probe").probed,
        every_shard=inputs.shards("probe").probed,
    output:
        matched="work/{dataset}/match/{key}/{shard}.json",
    log: "work/{dataset}/match/{key}/{shard}.log"
    localrule: True  # it adds fingerprints to the review file
    params: files=named_files
    conda: environment
    shell: call("match.match")
