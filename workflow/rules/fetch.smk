# It goes first and takes every core, so that missing weights stop a run before the large download.
rule weights:
    """Find or download a backbone's weights, and check them."""
    input:
        changes,  # to a local weight file
    output:
        spec="work/{dataset}/weights/{key}/backbone.json",
    log: "work/{dataset}/weights/{key}/weights.log"
    threads: workflow.cores
    priority: 100
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("fetch.weights")


rule base_model:
    """Find or download the transformers model that `model.name` names, and pin its files."""
    input:
        changes,  # to a local folder
    output:
        spec="work/{dataset}/base_model/{key}/base_model.json",
    log: "work/{dataset}/base_model/{key}/base_model.log"
    threads: workflow.cores
    priority: 100
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("fetch.base_model")


rule text_encoder:
    """Find or download a backbone's text encoder, and check it."""
    input:
        backbone=step("weights").spec,
    output:
        spec="work/{dataset}/text_encoder/{key}/backbone.json",
    log: "work/{dataset}/text_encoder/{key}/text_encoder.log"
    threads: workflow.cores
    priority: 100
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("fetch.text_encoder")


rule fetch:
    """Download MSVD, or render the demo, under the data set's root."""
    input:
        changes,  # the data is absent
    output:
        receipt="work/{dataset}/fetch/{key}/fetched.json",
    log: "work/{dataset}/fetch/{key}/fetch.log"
    localrule: True
    params: files=named_files
    conda: environment
    shell: call("fetch.fetch")
