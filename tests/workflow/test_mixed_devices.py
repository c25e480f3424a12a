"""What a GPU computes is stored apart from what a CPU does. Here a job only believes that it has a GPU."""

from films import rows_of

TABLE, PREDICTIONS = "results/custom/captions.csv", "results/custom/predictions.json"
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
    project.configure(datasets={"custom": {"model": "model"}}).customise(GPU_FOR_THE_SECOND_SHARD)
    (project / "results/custom/model").rename(project / "model")
    (cpu,), before = project.find("cache/features/*"), project.read(PREDICTIONS)
    segments = sorted(cpu.iterdir())

    project.run("results/custom/metrics.json", TABLE, "--forcerun", "extract")
    motion, gpu = sorted(set(project.find("cache/features/*")) - {cpu})
    assert motion.name.startswith("motion-")  # which a CPU always computes
    assert sorted(cpu.iterdir()) == segments
    manifests = project.find("work/custom/extract/*/00?-of-002.json")
    stores = {(file.name[:3], project.read(file)["store"]) for file in manifests}
    assert stores == {("001", cpu.name), ("002", gpu.name), ("001", motion.name), ("002", motion.name)}
    assert len(project.find("cache/captions/*")) == 2
    assert "train" in project.finished() and project.read(PREDICTIONS) == before
    captions = {row["video"]: row["caption"] for row in rows_of(project)}
    assert [captions[f"{one['image_id']}.mov"] for one in before] == [one["caption"] for one in before]
    assert gpu.name not in project.command("clean", "--cache").stdout
