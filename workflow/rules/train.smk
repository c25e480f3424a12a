rule train:
    """Train one seed."""
    input:
        launch.inputs,
    output:
        directory(launch.outputs("train")[0]),
        launch.outputs("train")[1],
    params:
        command=jobs.command("train"),
    log:
        launch.log("train"),
    threads: 8
    resources:
        **jobs.resources("train"),
    conda:
        jobs.environment
    shell:
        RUN
