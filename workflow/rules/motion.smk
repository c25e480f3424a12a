rule motion_probe:
    """Find the words of the training captions that depend on motion, and learn to predict them."""
    input:
        changes,  # damage to the probe
        clips=step("split").clips,
        captions=step("split").captions,
        features=steps("extract").stored,
        backbones=steps("extract/weights").spec,
    output:
        probe="work/{dataset}/motion_probe/{key}/motion.safetensors",
    log: "work/{dataset}/motion_probe/{key}/motion_probe.log"
    resources: **resources
    params: files=named_files
    conda: environment
    shell: call("motion.motion_probe")
