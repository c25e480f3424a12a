"""A new backend, and a new source of ranked lists, are each one file and one line in config/registry.py."""

import csv

import pytest

from lstm_ls.storage.arrays import read_arrays
from lstm_ls.storage.tables import read_table
from projects import CHECKOUT, COLOURS, Project, write_colour

BACKEND = 'BACKENDS["colour"] = BackendEntry("toy_backend:ColourBackend", "none", reads_features=False)'
LIST_SOURCE = 'LIST_SOURCES["longest"] = ListSourceEntry("toy_list_source:longest_first")'


def register(project, line):
    """Have each process of the project see this line at the end of config/registry.py."""
    project.customise(f"""
        sys.path.append({str(CHECKOUT / "tests")!r})
        from lstm_ls.config import registry
        exec({line!r}, vars(registry))
    """)
    return project


def test_a_backend_is_scored_and_its_published_folder_captions_a_file(project):
    register(project, BACKEND).configure(
        experiment="toy", experiments={"toy": {"model": {"decoder": "colour"}}}
    )
    assert project.jobs().keys() == {"check", "usable", "split", "generate", "score", "publish", "report"}
    predictions = project.read("results/custom/predictions.json")
    assert {one["image_id"]: one["caption"] for one in predictions} == {
        f"{colour}4 é": f"A {colour} wall in Paris." for colour in COLOURS
    }
    assert project.read("results/custom/metrics.json")["scores"]["bleu4"] == pytest.approx(100)
    said = project.command("caption", "--model", "results/custom/model", "clips/green1.webm").stdout
    assert said == "clips/green1.webm\tA green wall in Paris.\n"


def test_a_backend_captions_a_collection(tmp_path):
    for colour in ("blue", "red"):
        write_colour(tmp_path / f"videos/{colour}.mp4", colour)
    project = Project(tmp_path).configure(
        datasets={"archive": {"videos": "videos", "scenes": True, "shards": 1}},
        experiments={"pretrained": {"model": {"decoder": "colour"}}},
    )
    jobs = register(project, BACKEND).jobs()
    motion = ("weights", "decode", "extract")  # the backend itself needs no features
    assert jobs == dict.fromkeys(("inventory", "probe", "scenes", *motion, "caption", "publish_captions"), 1)
    assert [one.name.split("-")[0] for one in project.find("cache/features/*")] == ["motion"]
    with (project / "results/archive/captions.csv").open(encoding="utf-8-sig") as file:
        captions = {row["video"]: row["caption"] for row in csv.DictReader(file)}
    assert captions == {"blue.mp4": "A blue wall in Paris.", "red.mp4": "A red wall in Paris."}


def test_a_source_of_lists_trains_the_lstm(project):
    settings = {"lists": {"source": "longest"}, "train": {"listwise_weight": 1, "ranking": "logistic"}}
    register(project, LIST_SOURCE).configure(experiments={"siglip2": settings})
    for stage in ("lists", "triplets"):
        (project / f"work/custom/{stage}").rename(project / stage)  # those of the paper's lists
    before = [one["caption"] for one in project.read("results/custom/predictions.json")]
    jobs = project.jobs("results/custom/metrics.json")
    assert jobs.keys() == {"lists", "triplets", "train", "generate", "score", "publish"}

    table = read_table(*project.find("work/custom/lists/*/lists.parquet"), "lists")
    assert set(table["source"]) == {"longest"}
    matrices = read_arrays(*project.find("work/custom/triplets/*/triplets.zarr"), "triplets")["triplets"]
    assert matrices.tolist() == [[[0, -1], [1, 0]]] * 12  # a list for each training clip
    assert project.read("results/custom/metrics.json")["seeds"][0]["ordered_pairs"] == 1
    after = [one["caption"] for one in project.read("results/custom/predictions.json")]
    assert {caption.split()[0] for caption in before} == {"A", "There"}
    assert {caption.split()[0] for caption in after} == {"There"}
