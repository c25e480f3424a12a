learnt = Inputs(launch, "publish_review")


rule offer:
    """Write candidates for the first scenes that a reviewer will see."""
    input:
        probed=steps("probe").probed,
        shards=steps("caption").rows,
        assembled=step("assemble").model_folder,
    output:
        offered="work/{dataset}/offer/{key}/offered.json",
    log: "work/{dataset}/offer/{key}/offer.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("review.offer")


rule choices:
    """Make the reviewed scenes a training set. Its outputs stand in for those of catalog and usable."""
    input:
        changes,  # to the reviews
        probed=steps("probe").probed,
        sources=steps("extract").stored,
        catalogued=step("catalog").clips,
        written=step("catalog").captions,
    output:
        clips="work/{dataset}/choices/{key}/clips.parquet",
        captions="work/{dataset}/choices/{key}/captions.parquet",
    log: "work/{dataset}/choices/{key}/choices.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("review.choices")


rule rankings:
    """Make each decision a ranked list. Its outputs stand in for those of propose."""
    input:
        clips=step("choices").clips,
        sentences=step("vocabulary").sentences,
    output:
        lists=directory("work/{dataset}/rankings/{key}/lists.zarr"),
        candidates="work/{dataset}/rankings/{key}/candidates.parquet",
    log: "work/{dataset}/rankings/{key}/rankings.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("review.rankings")


rule assemble:
    """Make a model folder of the pretrained model."""
    input:
        changes,  # damage to that folder
        backbone=step("weights").description,
    output:
        model_folder=directory("work/{dataset}/assemble/{key}/model"),
    log: "work/{dataset}/assemble/{key}/assemble.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("review.assemble")


rule publish_review:
    """Publish the model that is in use, and the verdict on the last that was tried."""
    input:
        learnt.changes,  # to the settings
        learnt=learnt.step("learn").model_folder,
        judged=learnt.step("learn").verdict,
    output:
        verdict=update("results/{dataset}/reviewed/verdict.json"),
        model_folder=update(directory("results/{dataset}/reviewed/model")),
    log: "work/{dataset}/selected/review.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("review.publish_review")
