rule score:
    """Score every seed's captions with pycocoevalcap."""
    input:
        launch.inputs,
    output:
        launch.outputs("score")[0],
        directory(launch.outputs("score")[1]),
    params:
        command=jobs.command("score"),
    log:
        launch.log("score"),
    resources:
        **jobs.resources("score"),
    conda:
        jobs.environment
    shell:
        RUN
