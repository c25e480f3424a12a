rule report:
    """One page on the selected experiment."""
    input:
        launch.comparison,
    output:
        "results/{dataset}/report.html",
    params:
        command=jobs.command("report"),
    log:
        "work/{dataset}/selected/report.log",
    threads: 8
    resources:
        **jobs.resources("report"),
    conda:
        jobs.environment
    shell:
        RUN


use rule report as study_report with:
    output:
        "results/{dataset}/studies/{study}/report.html",
    log:
        "work/{dataset}/selected/studies/{study}/report.log",


rule tabulate:
    """A study's table."""
    input:
        launch.comparison,
    output:
        multiext("results/{dataset}/studies/{study}/table", ".md", ".csv", ".tex"),
    params:
        command=jobs.command("tabulate"),
    log:
        "work/{dataset}/selected/studies/{study}/table.log",
    localrule: True
    conda:
        jobs.environment
    shell:
        RUN
