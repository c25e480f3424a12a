rule caption:
    """Caption a shard, with the first that there is of: the reviews' model, `model`, and `pretrained`."""
    input:
        changes,  # to the data set's `model`
        step("text_encoder").spec,  # which a reranker may need
        probed=step("scenes|probe").probed,
        features=steps("extract").stored,
        backbones=steps("extract/weights", "base_model").spec,
        finetuned=step("finetune").model_folder,
    output:
        rows="work/{dataset}/caption/{key}/{shard}.json",
    log: "work/{dataset}/caption/{key}/{shard}.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("caption.caption")


rule candidates:
    """Write candidates for the first scenes that a reviewer will see."""
    input:
        probed=steps("scenes|probe").probed,
        matched=steps("match").matched,
        shards=steps("caption").rows,
        backbones=steps("caption/extract/weights", "caption/base_model").spec,
        finetuned=step("caption/finetune").model_folder,
    output:
        prepared="work/{dataset}/candidates/{key}/candidates.json",
    log: "work/{dataset}/candidates/{key}/candidates.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("caption.candidates")
