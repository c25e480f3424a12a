rule decode:
    """Sample the frames of clips whose features are not stored yet."""
    input:
        ancient(passed_check),
        backbone=step("weights").spec,
        probed=step("scenes|probe").probed,
        sampled=step("sample").clips,  # where only those are needed
    output:
        frames=temp(directory("work/{dataset}/decode/{key}/{shard}.frames")),
    log: "work/{dataset}/decode/{key}/{shard}.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("extract.decode")


# Its priority is above that of decode, so that frames do not pile up on the disk.
rule extract:
    """Run a backbone, add its features to the store in cache_dir, and write a manifest."""
    input:
        changes,  # stored features were lost, or a video that failed is to be tried again
        backbone=step("weights").spec,
        probed=step("scenes|probe").probed,
        sampled=step("sample").clips,  # where only those are needed
        frames=step("decode").frames,
    output:
        stored="work/{dataset}/extract/{key}/{shard}.json",
    log: "work/{dataset}/extract/{key}/{shard}.log"
    threads: 8
    priority: 10
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("extract.extract")


rule import_features:
    """Read features that were extracted elsewhere."""
    input:
        changes,  # to their file
    output:
        stored=directory("work/{dataset}/import_features/{key}/features"),
    log: "work/{dataset}/import_features/{key}/import_features.log"
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("extract.import_features")
