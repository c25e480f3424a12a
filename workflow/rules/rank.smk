rule retrieve:
    """Find each clip's most similar training clips, for a reranker that reads their captions."""
    input:
        clips=step("split").clips,
        features=steps("extract|import_features").stored,
        backbones=steps("extract/weights").spec,
    output:
        similar="work/{dataset}/retrieve/{key}/similar.parquet",
    log: "work/{dataset}/retrieve/{key}/retrieve.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("rank.retrieve")


rule rank:
    """Fit the reranker's weights on models that each left a fold out, or store the captions that it reads."""
    input:
        changes,  # damage to the reranker
        clips=step("split").clips,
        captions=step("split").captions,
        sentences=step("vocabulary").sentences,
        features=steps("extract|import_features").stored,
        backbones=steps("extract/weights", "base_model").spec,
        similar=step("retrieve").similar,
        text_backbone=step("text_encoder").spec,
        fold_models=steps("train").model_folder,
        fold_clips=steps("train/split").clips,
    output:
        reranker="work/{dataset}/rank/{key}/ranker.safetensors",
    log: "work/{dataset}/rank/{key}/rank.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("rank.rank")
