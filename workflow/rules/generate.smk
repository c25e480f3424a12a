rule generate:
    """Caption the clips that are scored."""
    input:
        clips=step("split").clips,
        features=steps("extract|import_features").stored,
        backbones=steps("extract/weights", "base_model", "text_encoder").spec,
        models=steps("train").model_folder,  # of the model, and of the others in a reranker's ensemble
        reranker=step("rank").reranker,
        probe=step("motion_probe").probe,
    output:
        predictions="work/{dataset}/generate/{key}/predictions.json",
        details="work/{dataset}/generate/{key}/details.json",
    log: "work/{dataset}/generate/{key}/generate.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("generate.generate")
