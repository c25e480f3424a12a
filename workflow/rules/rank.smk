rule retrieve:
    """Find the training clips that are like each of the ranker's clips."""
    input:
        launch.inputs,
    output:
        launch.outputs("retrieve"),
    params:
        command=launch.command("retrieve"),
    log:
        launch.log("retrieve"),
    threads: 8
    shell:
        RUN


rule rank:
    """Learn to choose among candidate captions."""
    input:
        launch.inputs,
    output:
        launch.outputs("rank"),
    params:
        command=launch.command("rank"),
    log:
        launch.log("rank"),
    threads: 8
    shell:
        RUN
