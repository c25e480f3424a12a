"""One whole run with nothing warm: from a read-only wheel, in a decimal-comma locale, on one core."""

import resource
import subprocess
import sys
import time

import pytest

METRICS = "results/custom/metrics.json"
COUNT_THREADS = """
    if stage:
        import atexit
        def count():
            from threadpoolctl import threadpool_info
            pools = [pool["num_threads"] for pool in threadpool_info()]
            pools += [sys.modules["torch"].get_num_threads()] if "torch" in sys.modules else []
            pools += [sys.modules["pyarrow"].cpu_count()] if "pyarrow" in sys.modules else []
            print(stage, max(pools, default=1), file=open("threads.txt", "a"))
        atexit.register(count)
    if "lstm_ls.video.child" in sys.orig_argv:
        print(os.getppid(), file=open("decoders.txt", "a"))
"""


@pytest.fixture(scope="module")
def run(trained, installed, mounting, tmp_path_factory):
    """The project, and the processor seconds that it took for each second."""
    folder = tmp_path_factory.mktemp("installed")
    project = trained.copy(folder / "mein Projekt").forget().configure(datasets={"custom": {"shards": 1}})
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", folder / "de_DE.UTF-8"], check=True)
    project.environment |= {"LOCPATH": str(folder), "LC_ALL": "de_DE.UTF-8", "LANG": "de_DE.UTF-8"}
    project.environment |= {"JAVA_TOOL_OPTIONS": "-Duser.language=de", "A": str(installed), "B": sys.prefix}
    # Without the tests' own limits on threads.
    project.environment |= {"PYTHONPATH": str(installed), "SNAKEMAKE_PROFILE": "none", "OMP_NUM_THREADS": "8"}
    assert project.call("locale", "decimal_point").stdout == ",\n"
    project.customise(COUNT_THREADS)
    mounts = 'mount --bind -o ro "$A" "$A"; mount --bind -o ro "$B" "$B"; test ! -w "$A"; test ! -w "$B"'
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    project.call(
        *mounting(mounts, installed / "bin/lstm-ls", "run", "--cores=1", "--set", "score.meteor=true")
    )
    after, seconds = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic() - started
    return project, (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / seconds


def test_it_gives_the_same_scores(run, trained, installed):
    project, _ = run
    assert " " in str(installed)
    assert str(installed / "lstm_ls/bundled/Snakefile") in project.log()
    scores = project.read(METRICS)["scores"]
    assert 1 < scores.pop("meteor") <= 100
    assert scores == pytest.approx(trained.read(METRICS)["scores"])


def test_one_core_is_all_that_it_takes(run):
    project, share = run
    assert share < 1.15  # not a test of speed: a slow or busy machine only lowers it
    threads = [line.split() for line in (project / "threads.txt").read_text().splitlines()]
    assert {"extract", "lists", "train"} <= {stage for stage, _ in threads}
    assert [stage for stage, count in threads if count != "1"] == []
    parents = (project / "decoders.txt").read_text().split()
    assert len(set(parents)) == len(parents) == 4  # for twins, probe, decode, and the report's pictures
