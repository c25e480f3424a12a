captioned = Inputs(launch, "publish_captions")
indexed = Inputs(launch, "index")


rule caption:
    """Caption a shard's scenes or clips."""
    input:
        changes,  # to the data set's `model`
        step("tower").description,
        assembled=step("assemble").model_folder,  # or that model
        probed=step("probe").probed,
        sources=steps("extract").stored,
    output:
        rows="work/{dataset}/caption/{key}/{shard}.json",
    log: "work/{dataset}/caption/{key}/{shard}.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("collection.caption")


rule publish_captions:
    """Gather every scene's caption and speech, for spreadsheets and for search, review and export."""
    input:
        captioned.changes,  # to the choice of model or shards, or to the reviews
        captioned.verdict,
        probed=captioned.steps("probe").probed,
        shards=captioned.steps("caption").rows,
        heard=captioned.steps("listen").words,
        clips=captioned.step("catalog").clips,
        captions=captioned.step("catalog").captions,
    output:
        table=update("results/{dataset}/captions.csv"),  # the job first looks for a person's edits
        scenes=update("results/{dataset}/scenes.sqlite"),
    log: "work/{dataset}/selected/captions.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("collection.publish_captions")


rule index:
    """Put every scene's picture in a FAISS index."""
    input:
        indexed.changes,  # to the choice of scenes or backbone
        backbone=indexed.step("tower").description,
        probed=indexed.steps("probe").probed,
        sources=indexed.steps("extract").stored,
    output:
        folder=update(directory("results/{dataset}/index")),
    log: "work/{dataset}/selected/index.log"
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("collection.index")
