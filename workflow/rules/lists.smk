rule vocabulary:
    """Tokenise the training captions, and choose the words."""
    input:
        launch.inputs,
    output:
        launch.outputs("vocabulary"),
    params:
        command=jobs.command("vocabulary"),
    log:
        launch.log("vocabulary"),
    localrule: True
    conda:
        jobs.environment
    shell:
        RUN


rule neighbours:
    """Find each training caption's K nearest sentences."""
    input:
        launch.inputs,
    output:
        directory(launch.outputs("neighbours")),
    params:
        command=jobs.command("neighbours"),
    log:
        launch.log("neighbours"),
    threads: 8
    resources:
        **jobs.resources("neighbours"),
    conda:
        jobs.environment
    shell:
        RUN


rule triplets:
    """Turn each list into the K x K matrix of Eq. 7."""
    input:
        launch.inputs,
    output:
        directory(launch.outputs("triplets")),
    params:
        command=jobs.command("triplets"),
    log:
        launch.log("triplets"),
    resources:
        **jobs.resources("triplets"),
    conda:
        jobs.environment
    shell:
        RUN


rule embed:
    """Run a backbone's text tower on the words, and on captions that have no video."""
    input:
        launch.inputs,
    output:
        directory(launch.outputs("embed")),
    params:
        command=jobs.command("embed"),
    log:
        launch.log("embed"),
    threads: 8
    resources:
        **jobs.resources("embed"),
    conda:
        jobs.environment
    shell:
        RUN
