rule vocabulary:
    """Tokenise the training captions, and choose the words."""
    input:
        launch.inputs,
    output:
        launch.outputs("vocabulary"),
    params:
        command=launch.command("vocabulary"),
    log:
        launch.log("vocabulary"),
    shell:
        RUN


rule neighbours:
    """Find each training caption's K nearest sentences."""
    input:
        launch.inputs,
    output:
        directory(launch.outputs("neighbours")),
    params:
        command=launch.command("neighbours"),
    log:
        launch.log("neighbours"),
    threads: 8
    shell:
        RUN


rule triplets:
    """Turn each list into the K x K matrix of Eq. 7."""
    input:
        launch.inputs,
    output:
        directory(launch.outputs("triplets")),
    params:
        command=launch.command("triplets"),
    log:
        launch.log("triplets"),
    shell:
        RUN


rule embed:
    """Run a backbone's text tower on the words, and on captions that have no video."""
    input:
        launch.inputs,
    output:
        directory(launch.outputs("embed")),
    params:
        command=launch.command("embed"),
    log:
        launch.log("embed"),
    threads: 8
    shell:
        RUN
