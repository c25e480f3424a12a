"""Each training caption's ranking list."""

from lstm_ls.config.settings import Lists
from lstm_ls.lists.neighbours import nearest_sentences
from lstm_ls.planning.steps import Step
from lstm_ls.stages.job import Job
from lstm_ls.storage.arrays import write_arrays
from lstm_ls.storage.tables import read_table


def run(job: Job, settings: Lists, vocabulary: Step) -> None:
    sentences = read_table(vocabulary.outputs()[1], "sentences")
    members, distances = nearest_sentences(
        [list(words) for words in sentences["words"]],
        list(sentences["clip"]),
        settings,
        device=job.config.device,
        threads=job.threads,
    )
    write_arrays(job.outputs[0], "lists", {"members": members, "squared_distances": distances})
