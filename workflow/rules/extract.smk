# Ahead of decoding, so that frames do not pile up on the disk.
rule extract:
    """Run a backbone, and add its features to the store."""
    input:
        launch.inputs,
    output:
        launch.outputs("extract"),
    params:
        command=jobs.command("extract"),
    log:
        launch.log("extract"),
    threads: 8
    priority: 10
    resources:
        **jobs.resources("extract"),
    conda:
        jobs.environment
    shell:
        RUN


rule import_features:
    """Read features that were extracted elsewhere."""
    input:
        launch.inputs,
    output:
        directory(launch.outputs("import_features")),
    params:
        command=jobs.command("import_features"),
    log:
        launch.log("import_features"),
    resources:
        **jobs.resources("import_features"),
    conda:
        jobs.environment
    shell:
        RUN


rule pool:
    """Average each clip's frames, and concatenate the backbones."""
    input:
        launch.inputs,
    output:
        directory(launch.outputs("pool")),
    params:
        command=jobs.command("pool"),
    log:
        launch.log("pool"),
    threads: 4
    resources:
        **jobs.resources("pool"),
    conda:
        jobs.environment
    shell:
        RUN
