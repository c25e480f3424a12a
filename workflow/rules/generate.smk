rule generate:
    """Caption the test clips by beam search."""
    input:
        launch.inputs,
    output:
        launch.outputs("generate"),
    params:
        command=launch.command("generate"),
    log:
        launch.log("generate"),
    threads: 8
    shell:
        RUN


rule caption:
    """Caption a shard's videos with a given model."""
    input:
        launch.inputs,
    output:
        launch.outputs("caption"),
    params:
        command=launch.command("caption"),
    log:
        launch.log("caption"),
    threads: 8
    shell:
        RUN
