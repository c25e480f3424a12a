"""Finding the reviewer's decisions for each video of a shard."""

from pathlib import Path

from lstm_ls.collection.decisions import reviews_file
from lstm_ls.collection.matching import DecisionMatcher
from lstm_ls.data.inventory import read_probed, write_matches
from lstm_ls.storage.cache import Cache
from lstm_ls.workflow.jobs import Files, Job
from lstm_ls.workflow.jobs.scenes import video_folder
from lstm_ls.workflow.planning.steps import STAGES


def match(job: Job, probed: Path, every_shard: Files, matched: Path) -> None:
    name, cache_dir = job.step.dataset, job.config.cache_dir
    cache = Cache(cache_dir, "fingerprints", STAGES["match"].version)
    matcher = DecisionMatcher(video_folder(job), reviews_file(name), cache, cache_dir)
    decisions = job.plan.decisions(name).values()
    write_matches(matched, matcher.match(read_probed(probed), read_probed(*every_shard), decisions))
