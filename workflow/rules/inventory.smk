rule inventory:
    """List a shard's video files."""
    input:
        changes,  # to the videos, or to the cuts that captions make in them
        download,
    output:
        videos="work/{dataset}/inventory/{key}/{shard}.json",
    log: "work/{dataset}/inventory/{key}/{shard}.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("inventory.inventory")


rule probe:
    """Hash each file, and decode its first frame."""
    input:
        changes,  # a file that failed is to be tried again
        videos=step("inventory").videos,
    output:
        probed="work/{dataset}/probe/{key}/{shard}.json",
    log: "work/{dataset}/probe/{key}/{shard}.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("inventory.probe")
