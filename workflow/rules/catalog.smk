rule catalog:
    """Read the captions."""
    input:
        launch.inputs,
    output:
        launch.outputs("catalog"),
    params:
        command=launch.command("catalog"),
    log:
        launch.log("catalog"),
    shell:
        RUN


rule check:
    """Stop if a captioned clip has no video that decodes."""
    input:
        launch.inputs,
    output:
        launch.outputs("check"),
    params:
        command=launch.command("check"),
    log:
        launch.log("check"),
    shell:
        RUN


rule usable:
    """List the clips that have all their features."""
    input:
        launch.inputs,
    output:
        launch.outputs("usable"),
    params:
        command=launch.command("usable"),
    log:
        launch.log("usable"),
    shell:
        RUN


rule fold:
    """Split the training and validation clips anew, for cross-validation."""
    input:
        launch.inputs,
    output:
        launch.outputs("fold"),
    params:
        command=launch.command("fold"),
    log:
        launch.log("fold"),
    shell:
        RUN
