rule generate:
    """Caption the test clips by beam search."""
    input:
        launch.inputs,
    output:
        launch.outputs("generate"),
    params:
        command=jobs.command("generate"),
    log:
        launch.log("generate"),
    threads: 8
    resources:
        **jobs.resources("generate"),
    conda:
        jobs.environment
    shell:
        RUN


rule caption:
    """Caption a shard's videos with a given model."""
    input:
        launch.inputs,
    output:
        launch.outputs("caption"),
    params:
        command=jobs.command("caption"),
    log:
        launch.log("caption"),
    threads: 8
    resources:
        **jobs.resources("caption"),
    conda:
        jobs.environment
    shell:
        RUN
