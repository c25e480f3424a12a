rule embed:
    """Run a backbone's text encoder on the words, and on captions that have no video."""
    input:
        changes,  # to the model in train.init_from
        backbone=step("text_encoder").spec,
        words=step("vocabulary").words,
        sentences=step("vocabulary").sentences,
    output:
        embeddings=directory("work/{dataset}/embed/{key}/embeddings.zarr"),
    log: "work/{dataset}/embed/{key}/embed.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("train.embed")


rule train:
    """Train one seed. With `warm_up`, an earlier job of this rule first trains on the captions alone."""
    input:
        changes,  # to the model in train.init_from, or damage to this one
        clips=step("split").clips,
        captions=step("split").captions,
        features=steps("extract|import_features").stored,
        backbones=steps("extract/weights", "base_model").spec,
        words=step("vocabulary").words,
        sentences=step("vocabulary").sentences,
        lists=step("lists").table,
        matrices=step("triplets").matrices,
        embeddings=step("embed").embeddings,
        warmed_up=step("train").model_folder,
    output:
        model_folder=directory("work/{dataset}/train/{key}/model"),
        history="work/{dataset}/train/{key}/training.json",
    log: "work/{dataset}/train/{key}/train.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("train.train")
