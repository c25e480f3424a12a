rule sample:
    """Choose the clips or scenes that are captioned carefully, for a self-taught model to learn from."""
    input:
        changes,  # to the videos
        all_clips=step("split").clips,
        probed=steps("scenes").probed,
    output:
        clips="work/{dataset}/sample/{key}/clips.parquet",
    log: "work/{dataset}/sample/{key}/sample.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("teach.sample")


rule judged:
    """Make the sample's ranked candidates a data set, which is then split and trained on as any other is."""
    input:
        sampled=step("sample").clips,
        shards=steps("caption").rows,
    output:
        clips="work/{dataset}/judged/{key}/clips.parquet",
        captions="work/{dataset}/judged/{key}/captions.parquet",
    log: "work/{dataset}/judged/{key}/judged.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("teach.judged")
