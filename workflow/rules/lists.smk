rule vocabulary:
    """Tokenise the training captions, and choose the words."""
    input:
        changes,  # to the `unpaired` captions
        clips=step("split").clips,
        captions=step("split").captions,
        catalogued=step("catalog").clips,  # these two are for `unpaired`: captions with no video
        usable=step("usable").clips,
    output:
        words="work/{dataset}/vocabulary/{key}/vocabulary.json",
        sentences="work/{dataset}/vocabulary/{key}/sentences.parquet",
    log: "work/{dataset}/vocabulary/{key}/vocabulary.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("lists.vocabulary")


rule lists:
    """Write the table of ranked lists, from the source that `lists.source` names."""
    input:
        clips=step("split").clips,
        sentences=step("vocabulary").sentences,
        warmed_up=step("train").model_folder,  # these three are for a source that ranks a model's captions
        features=steps("extract|import_features").stored,
        backbones=steps("extract/weights", "base_model").spec,
    output:
        table="work/{dataset}/lists/{key}/lists.parquet",
    log: "work/{dataset}/lists/{key}/lists.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("lists.lists")


rule triplets:
    """Make each list of K sentences a K x K matrix of which beats which: Eq. 7 of the LSTM-LS paper."""
    input:
        lists=step("lists").table,
    output:
        matrices=directory("work/{dataset}/triplets/{key}/triplets.zarr"),
    log: "work/{dataset}/triplets/{key}/triplets.log"
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("lists.triplets")
