rule catalog:
    """Read the captions, and split the clips. Your own videos are decoded once, to find twins."""
    input:
        changes,  # to the caption files, or to your own videos
        download,
    output:
        clips="work/{dataset}/catalog/{key}/clips.parquet",
        captions="work/{dataset}/catalog/{key}/captions.parquet",
        notes="work/{dataset}/catalog/{key}/notes.json",
    log: "work/{dataset}/catalog/{key}/catalog.log"
    threads: 8
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("catalog.catalog")


rule check:
    """Stop if a captioned clip has no video that decodes."""
    input:
        changes,  # to the videos
        catalogued=step("catalog").clips,
        probed=steps("probe").probed,
    output:
        checked="work/{dataset}/check/{key}/clips.parquet",
    log: "work/{dataset}/check/{key}/check.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("catalog.check")


rule usable:
    """List the clips that have all their features. Later stages see only these."""
    input:
        catalogued=step("catalog").clips,
        notes=step("catalog").notes,
        checked=step("check").checked,
        features=steps("extract|import_features").stored,
    output:
        clips="work/{dataset}/usable/{key}/clips.parquet",
        left_out="work/{dataset}/usable/{key}/left_out.json",
    log: "work/{dataset}/usable/{key}/usable.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("catalog.usable")


rule split:
    """Choose the clips that a model is trained and tested on: all of them, a fold or a subset."""
    input:
        all_clips=step("usable|reviews|judged").clips,
        all_captions=step("catalog|reviews|judged").captions,
    output:
        clips="work/{dataset}/split/{key}/clips.parquet",
        captions="work/{dataset}/split/{key}/captions.parquet",
        summary="work/{dataset}/split/{key}/split.json",
    log: "work/{dataset}/split/{key}/split.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("catalog.split")
