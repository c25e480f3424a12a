rule publish:
    """Put the selected experiment's scores, predictions and model under results/."""
    input:
        launch.results,
    output:
        "results/{dataset}/metrics.json",
        "results/{dataset}/predictions.json",
        directory("results/{dataset}/model"),
    params:
        command=jobs.command("publish"),
    log:
        "work/{dataset}/selected/experiment.log",
    localrule: True
    conda:
        jobs.environment
    shell:
        RUN


use rule publish as publish_run with:
    output:
        "results/{dataset}/runs/{experiment}/metrics.json",
        "results/{dataset}/runs/{experiment}/predictions.json",
        directory("results/{dataset}/runs/{experiment}/model"),
    log:
        "work/{dataset}/selected/runs/{experiment}.log",


rule publish_captions:
    """Gather the shards' captions in one table."""
    input:
        launch.captions,
    output:
        "results/{dataset}/captions.csv",
    params:
        command=jobs.command("publish_captions"),
    log:
        "work/{dataset}/selected/captions.log",
    localrule: True
    conda:
        jobs.environment
    shell:
        RUN
