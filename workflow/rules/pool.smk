rule import_features:
    """Read features that were extracted elsewhere. Its output stands in for that of extract."""
    input:
        changes,  # to their file
    output:
        stored=directory("work/{dataset}/import_features/{key}/features"),
    log: "work/{dataset}/import_features/{key}/import_features.log"
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("pool.import_features")


rule pool:
    """Average each clip's frames, and concatenate the backbones."""
    input:
        clips=step("usable").clips,
        sources=steps("extract").stored,
    output:
        pooled=directory("work/{dataset}/pool/{key}/pooled.zarr"),
    log: "work/{dataset}/pool/{key}/pool.log"
    threads: 4
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("pool.pool")
