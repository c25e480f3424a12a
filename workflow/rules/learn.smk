rule learn:
    """Train on the decisions, if cross-validation shows a gain. The model in use stands in for assemble's."""
    input:
        changes,  # `lstm-ls revert`, a change to the data set's `model`, or damage to this one
        assembled=step("assemble").model_folder,  # or that model
        clips=step("choices").clips,
        captions=step("choices").captions,
        features=step("pool").pooled,
        backbones=steps("pool/extract/weights").description,
        words=step("vocabulary").words,
        sentences=step("vocabulary").sentences,
        lists=step("rankings").lists,
        matrices=step("triplets").matrices,
        candidates=step("rankings").candidates,
        embeddings=step("embed").embeddings,
    output:
        model_folder=directory("work/{dataset}/learn/{key}/model"),
        verdict="work/{dataset}/learn/{key}/verdict.json",
    log: "work/{dataset}/learn/{key}/learn.log"
    threads: 8
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("learn.learn")
