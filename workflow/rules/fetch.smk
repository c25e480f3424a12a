# It goes first and takes every core, so that missing weights stop a run before the large download.
rule weights:
    """Find or download a backbone's weights, and prove that they load."""
    input:
        launch.inputs,
    output:
        launch.outputs("weights"),
    params:
        command=jobs.command("weights"),
    log:
        launch.log("weights"),
    threads: workflow.cores
    priority: 100
    localrule: True
    conda:
        jobs.environment
    shell:
        RUN


rule tower:
    """Likewise for its text tower."""
    input:
        launch.inputs,
    output:
        launch.outputs("tower"),
    params:
        command=jobs.command("tower"),
    log:
        launch.log("tower"),
    threads: workflow.cores
    priority: 100
    localrule: True
    conda:
        jobs.environment
    shell:
        RUN


rule fetch:
    """Download MSVD, or render the demo."""
    input:
        launch.inputs,
    output:
        launch.outputs("fetch"),
    params:
        command=jobs.command("fetch"),
    log:
        launch.log("fetch"),
    localrule: True
    conda:
        jobs.environment
    shell:
        RUN
