rule scenes:
    """Divide each video into scenes."""
    input:
        changes,  # to the scenes that are reviewed, which stay as they are
        videos=step("probe").probed,
        matched=step("match").matched,
        words=step("transcribe").words,  # a blank picture with speech is a scene
    output:
        probed="work/{dataset}/scenes/{key}/{shard}.json",  # as probe's, with a record for each scene
    log: "work/{dataset}/scenes/{key}/{shard}.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("scenes.scenes")
