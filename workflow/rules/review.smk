reviewed = Inputs(launch, "publish_review")


rule reviews:
    """Make the reviewed scenes a data set, which is then split and trained on as any other is."""
    input:
        changes,  # to the reviews or the videos
        probed=steps("scenes|probe").probed,
        matched=steps("match").matched,
        features=steps("extract").stored,
        catalogued=step("catalog").clips,
        written=step("catalog").captions,
    output:
        clips="work/{dataset}/reviews/{key}/clips.parquet",
        captions="work/{dataset}/reviews/{key}/captions.parquet",
    log: "work/{dataset}/reviews/{key}/reviews.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("review.reviews")


rule finetune:
    """Train on the reviews, and keep the new model if cross-validation shows that it is better."""
    input:
        changes,  # `lstm-ls revert`, a change to the data set's `model`, or damage to this one
        clips=step("split").clips,
        captions=step("split").captions,
        features=steps("extract").stored,
        backbones=steps("extract/weights", "base_model", "text_encoder").spec,
        words=step("vocabulary").words,
        sentences=step("vocabulary").sentences,
        lists=step("lists").table,
        matrices=step("triplets").matrices,
        embeddings=step("embed").embeddings,
        warmed_up=step("train").model_folder,  # a self-taught model
    output:
        model_folder=directory("work/{dataset}/finetune/{key}/model"),
        evaluation="work/{dataset}/finetune/{key}/verdict.json",
    log: "work/{dataset}/finetune/{key}/finetune.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("review.finetune")


rule publish_review:
    """Publish the model that is in use, and the held-out evaluation of the last that was tried."""
    input:
        reviewed.changes,  # to the settings
        finetuned=reviewed.step("finetune").model_folder,
        evaluated=reviewed.step("finetune").evaluation,
    output:
        evaluation=update("results/{dataset}/reviewed/verdict.json"),
        model_folder=update(directory("results/{dataset}/reviewed/model")),
    log: "work/{dataset}/selected/review.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("review.publish_review")
