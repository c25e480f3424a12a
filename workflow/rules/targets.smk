rule prefetch:
    """Download all weights and data, for compute nodes that are offline."""
    input:
        targets.prefetch,
    localrule: True


# A rule with wildcards cannot be a target, so each stage has a second name.
for stage in STAGES:

    rule:
        name:
            f"all_{stage}"
        input:
            targets.stage(stage),
        localrule: True
