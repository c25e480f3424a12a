rule vocabulary:
    """Tokenise the training captions, and choose the words."""
    input:
        changes,  # to the `unpaired` captions
        captions=step("catalog").captions,
        clips=step("usable").clips,
        catalogued=step("catalog").clips,
        all_clips=step("**/usable").clips,
    output:
        words="work/{dataset}/vocabulary/{key}/vocabulary.json",
        sentences="work/{dataset}/vocabulary/{key}/sentences.parquet",
    log: "work/{dataset}/vocabulary/{key}/vocabulary.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("lists.vocabulary")


rule neighbours:
    """Find each training caption's K nearest sentences."""
    input:
        sentences=step("vocabulary").sentences,
    output:
        lists=directory("work/{dataset}/neighbours/{key}/lists.zarr"),
    log: "work/{dataset}/neighbours/{key}/neighbours.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("lists.neighbours")


rule propose:
    """List the warmed-up model's own captions for each training clip. These stand in for neighbours."""
    input:
        clips=step("usable").clips,
        features=step("pool").pooled,
        sentences=step("vocabulary").sentences,
        model_folder=step("train").model_folder,
    output:
        lists=directory("work/{dataset}/propose/{key}/lists.zarr"),
        candidates="work/{dataset}/propose/{key}/candidates.parquet",
    log: "work/{dataset}/propose/{key}/propose.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("lists.propose")


rule triplets:
    """Turn each list into the K x K matrix of Eq. 7."""
    input:
        lists=step("neighbours").lists,
        sentences=step("neighbours/vocabulary").sentences,
    output:
        matrices=directory("work/{dataset}/triplets/{key}/triplets.zarr"),
    log: "work/{dataset}/triplets/{key}/triplets.log"
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("lists.triplets")
