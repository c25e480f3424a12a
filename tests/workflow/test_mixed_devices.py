"""What a GPU computes is stored apart from what a CPU does. Here a job only believes that it has a GPU."""

TABLE = "results/custom/captions.csv"
GPU_FOR_THE_SECOND_SHARD = """
    if stage in ("extract", "caption") and "wildcard:shard=002-of-002" in sys.orig_argv:
        import torch
        from lstm_ls.runtime import devices, gpus

        class Gpu(str):
            type = "cuda"

        gpus.is_offered = lambda: True
        devices.choose_device = lambda setting: Gpu("cpu") if setting == "auto" else torch.device("cpu")
"""


def test_shards_on_different_devices_have_their_own_caches_and_make_one_result(project):
    project.configure(datasets={"custom": {"model": "model"}})
    (project / "results/custom/model").rename(project / "model")
    project.run(TABLE)
    table, (cpu,) = (project / TABLE).read_bytes(), project.find("cache/features/*")
    segments = sorted(cpu.iterdir())
    assert len(project.find("cache/captions/*")) == 1

    project.customise(GPU_FOR_THE_SECOND_SHARD)
    project.run(TABLE, "--forcerun", "caption")
    assert len(project.find("cache/captions/*")) == 2

    project.run("all_pool", TABLE, "--forcerun", "extract")
    (gpu,) = set(project.find("cache/features/*")) - {cpu}
    assert sorted(cpu.iterdir()) == segments
    manifests = project.find("work/custom/extract/*/00?-of-002.json")
    assert {(file.name[:3], project.read(file)["store"]) for file in manifests} == {
        ("001", cpu.name),
        ("002", gpu.name),
    }
    assert (project / TABLE).read_bytes() == table
    assert gpu.name not in project.command("clean", "--cache").stdout
