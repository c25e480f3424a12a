rule match:
    """Find each video's decisions, also after it was encoded again. Its output stands in for probe's."""
    input:
        changes,  # to the scenes that are reviewed
        videos=step("probe").probed,
        every_shard=inputs.shards("probe").probed,
    output:
        probed="work/{dataset}/match/{key}/{shard}.json",
    log: "work/{dataset}/match/{key}/{shard}.log"
    localrule: True  # it adds fingerprints to the review file
    params: files=named_files
    conda: environment
    shell: call("match.match")
