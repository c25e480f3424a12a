rule whisper:
    """Find or download Whisper, and convert it."""
    output:
        converted="work/{dataset}/whisper/{key}/whisper.json",
    log: "work/{dataset}/whisper/{key}/whisper.log"
    threads: workflow.cores
    priority: 100
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("scenes.whisper")


rule transcribe:
    """Transcribe the speech in each video, with each word's time."""
    input:
        changes,  # a video that failed is to be tried again
        converted=step("whisper").converted,
        probed=step("probe").probed,
    output:
        words="work/{dataset}/transcribe/{key}/{shard}.json",
    log: "work/{dataset}/transcribe/{key}/{shard}.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("scenes.transcribe")
