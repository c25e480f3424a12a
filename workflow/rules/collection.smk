captioned = Inputs(launch, "publish_captions")
indexed = Inputs(launch, "index")


rule publish_captions:
    """Gather every scene's caption, speech, movement and copies, for spreadsheets and for search, review and export."""
    input:
        captioned.changes,  # to the choice of model or shards, or to the reviews
        captioned.verdict,
        probed=captioned.steps("scenes|probe").probed,
        matched=captioned.steps("match").matched,
        features=captioned.steps("extract").stored,  # of motion and, with `search`, of the pictures
        shards=captioned.steps("caption").rows,
        transcripts=captioned.steps("transcribe").words,
        clips=captioned.step("catalog").clips,
        captions=captioned.step("catalog").captions,
    output:
        spreadsheet=update("results/{dataset}/captions.csv"),  # the job first looks for a person's edits
        table=update("results/{dataset}/scenes.sqlite"),
    log: "work/{dataset}/selected/captions.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("collection.publish_captions")


rule index:
    """Put every scene's picture in a FAISS index."""
    input:
        indexed.changes,  # to the choice of scenes or backbone
        backbone=indexed.step("text_encoder").spec,
        probed=indexed.steps("scenes|probe").probed,
        features=indexed.steps("extract").stored,
    output:
        folder=update(directory("results/{dataset}/index")),
    log: "work/{dataset}/selected/index.log"
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("collection.index")
