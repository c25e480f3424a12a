rule match:
    """Give reviews to videos that were retagged, remuxed or encoded again. It stands in for probe."""
    input:
        changes,  # to the videos that are reviewed
        videos=step("probe").probed,
        every_shard=inputs.shards("probe").probed,
    output:
        probed="work/{dataset}/match/{key}/{shard}.json",
    log: "work/{dataset}/match/{key}/{shard}.log"
    localrule: True  # it adds fingerprints to the review file
    params: files=named_files
    conda: environment
    shell: call("match.match")
