rule catalog:
    """Read the captions."""
    input:
        launch.inputs,
    output:
        launch.outputs("catalog"),
    params:
        command=jobs.command("catalog"),
    log:
        launch.log("catalog"),
    localrule: True
    conda:
        jobs.environment
    shell:
        RUN


rule check:
    """Stop if a captioned clip has no video that decodes."""
    input:
        launch.inputs,
    output:
        launch.outputs("check"),
    params:
        command=jobs.command("check"),
    log:
        launch.log("check"),
    localrule: True
    conda:
        jobs.environment
    shell:
        RUN


rule usable:
    """List the clips that have all their features."""
    input:
        launch.inputs,
    output:
        launch.outputs("usable"),
    params:
        command=jobs.command("usable"),
    log:
        launch.log("usable"),
    localrule: True
    conda:
        jobs.environment
    shell:
        RUN


rule fold:
    """Split the training and validation clips anew, for cross-validation."""
    input:
        launch.inputs,
    output:
        launch.outputs("fold"),
    params:
        command=jobs.command("fold"),
    log:
        launch.log("fold"),
    localrule: True
    conda:
        jobs.environment
    shell:
        RUN
