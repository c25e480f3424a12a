rule retrieve:
    """Find the training clips that are like each of the ranker's clips, for `similar` and `retrieved`."""
    input:
        clips=step("usable").clips,
        features=step("pool").pooled,
    output:
        similar="work/{dataset}/retrieve/{key}/similar.parquet",
    log: "work/{dataset}/retrieve/{key}/retrieve.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("rank.retrieve")


rule rank:
    """Learn to choose among candidate captions, from models that each left a fold out, or as given."""
    input:
        changes,  # damage to the ranker
        clips=step("usable").clips,
        features=step("retrieve/pool").pooled,
        similar=step("retrieve").similar,
        captions=step("catalog").captions,
        sentences=step("vocabulary").sentences,
        tower=step("tower").description,
        fold_models=steps("train").model_folder,
        fold_clips=steps("train/fold").clips,
        fold_features=steps("train/pool").pooled,
    output:
        ranker="work/{dataset}/rank/{key}/ranker.safetensors",
    log: "work/{dataset}/rank/{key}/rank.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("rank.rank")
