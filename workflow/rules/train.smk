rule embed:
    """Run a backbone's text tower on the words, and on captions that have no video."""
    input:
        changes,  # to the model in train.init_from
        tower=step("tower").description,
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
    """Train one seed. A warm-up is an earlier job of this rule."""
    input:
        changes,  # to the model in train.init_from, or damage to this one
        clips=step("usable").clips,
        captions=step("catalog").captions,
        features=step("pool").pooled,
        backbones=steps("pool/extract/weights").description,
        words=step("vocabulary").words,
        sentences=step("vocabulary").sentences,
        lists=step("neighbours").lists,
        matrices=step("triplets").matrices,
        candidates=step("propose").candidates,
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


rule adopt:
    """Make a model folder of a pretrained model as it comes. Its outputs stand in for those of train."""
    input:
        changes,  # damage to that folder
        step("usable").clips,
        backbone=step("pool/extract/weights").description,
        features=step("pool").pooled,
    output:
        model_folder=directory("work/{dataset}/adopt/{key}/model"),
        history="work/{dataset}/adopt/{key}/training.json",
    log: "work/{dataset}/adopt/{key}/adopt.log"
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("train.adopt")
