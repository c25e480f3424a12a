rule caption:
    """Caption a shard, with the first that there is of: the reviews' model, `model`, and `pretrained`'s."""
    input:
        changes,  # to the data set's `model`
        probed=step("scenes|probe").probed,
        sampled=step("sample").clips,  # where only those are captioned, for a self-taught model
        features=steps("extract").stored,
        backbones=steps("extract/weights", "base_model", "text_encoder").spec,
        models=steps("train").model_folder,  # that self-taught model
        careful=step("caption").rows,  # and its sample's captions
        finetuned=step("finetune").model_folder,
    output:
        rows="work/{dataset}/caption/{key}/{shard}.json",
    log: "work/{dataset}/caption/{key}/{shard}.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("caption.caption")
