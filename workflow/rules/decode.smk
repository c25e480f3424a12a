rule inventory:
    """List a shard's video files."""
    input:
        launch.inputs,
    output:
        launch.outputs("inventory"),
    params:
        command=jobs.command("inventory"),
    log:
        launch.log("inventory"),
    localrule: True
    conda:
        jobs.environment
    shell:
        RUN


rule probe:
    """Hash each file, and decode its first frame."""
    input:
        launch.inputs,
    output:
        launch.outputs("probe"),
    params:
        command=jobs.command("probe"),
    log:
        launch.log("probe"),
    threads: 8
    resources:
        **jobs.resources("probe"),
    conda:
        jobs.environment
    shell:
        RUN


rule decode:
    """Sample the frames of clips whose features are not stored yet."""
    input:
        launch.inputs,
        ancient(launch.gate),
    output:
        temp(directory(launch.outputs("decode"))),
    params:
        command=jobs.command("decode"),
    log:
        launch.log("decode"),
    threads: 8
    resources:
        **jobs.resources("decode"),
    conda:
        jobs.environment
    shell:
        RUN
