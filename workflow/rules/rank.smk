rule retrieve:
    """Find the training clips that are like each of the ranker's clips."""
    input:
        launch.inputs,
    output:
        launch.outputs("retrieve"),
    params:
        command=jobs.command("retrieve"),
    log:
        launch.log("retrieve"),
    threads: 8
    resources:
        **jobs.resources("retrieve"),
    conda:
        jobs.environment
    shell:
        RUN


rule rank:
    """Learn to choose among candidate captions."""
    input:
        launch.inputs,
    output:
        launch.outputs("rank"),
    params:
        command=jobs.command("rank"),
    log:
        launch.log("rank"),
    threads: 8
    resources:
        **jobs.resources("rank"),
    conda:
        jobs.environment
    shell:
        RUN
